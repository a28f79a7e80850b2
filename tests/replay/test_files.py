import json
from contextlib import closing

import pytest

from model.errors import UserError
from replay.files import read_entries
from replay.ordering import Spool
from replay.report import Report


def line(post_id, minute=0, **fields):
    record = {"id": post_id, "created_at": f"2015-01-07T11:{minute:02}:00Z", "text": "café\u2028😀"}
    return json.dumps(record | fields, ensure_ascii=False)


CLEAN = f"{line('s')}\n{line('a', 1, parent_id='s')}\n"


@pytest.fixture
def read(tmp_path):
    def read(content, order=Spool.as_given):
        path, report = tmp_path / "posts.jsonl", Report()
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with closing(Spool(read_entries(str(path), report), report)) as spool:
            return list(order(spool)), report

    return read


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n \n\n"),
        CLEAN.replace("\n", "\n\ufeff"),
        CLEAN.rstrip(),
        CLEAN.replace('"parent_id": "s"', '"parent_id": " s "'),
    ],
)
def test_file_as_people_save_it_reads_as_a_clean_one(read, saved):
    posts, report = read(saved)
    assert [(p.id, p.thread_id, p.text) for p in posts] == [(i, "s", "café\u2028😀") for i in "sa"]
    assert (report.read, report.rejected) == (2, 0)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b'{"id": "x", ', "not JSON"),
        (b"7", "not a JSON object"),
        (b"[", "a JSON array"),
        ('{"text": "café"}'.encode("cp1252"), "not UTF-8"),
        (b'{"id": "x", "created_at": 1420628400}', "text: Field required"),
        (b"x" * 2_000_000, "over the limit of 512 KiB"),
        (b'{"a":' * 5000, "not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_line_is_named_and_counted_and_the_rest_are_read(read, caplog, bad, reason):
    posts, report = read(line("s").encode() + b"\n" + bad + b"\n" + line("t").encode())
    assert [post.id for post in posts] == ["s", "t"]
    assert f"posts.jsonl, line 2: {reason}" in caplog.text
    assert str(report) == "2 posts read, 1 line rejected"


def test_thread_follows_from_parents_in_any_order(read):
    lines = [
        line("c", parent_id="b"),
        '{"id": "b", "deleted": true}',
        line("b", parent_id="a"),
        line("a", parent_id="gone", thread_id="s"),
        line("s"),
        line("y", parent_id="x"),
        line("x", parent_id="never"),
    ]
    posts, report = read("\n".join(lines))
    assert [post.thread_id for post in posts] == ["s"] * 5 + ["never"] * 2
    assert "2 replies whose source never came" in str(report)


def test_circle_of_parents_is_rejected_by_line(read, caplog):
    posts, report = read("\n".join([line("a", parent_id="b"), line("b", parent_id="a"), line("s")]))
    assert ([post.id for post in posts], report.rejected) == (["s"], 2)
    assert "line 1: parent_id leads round in a circle" in caplog.text


def test_long_chain_without_thread_ids_is_followed(read):
    chain = [line(str(n), parent_id=str(n - 1)) for n in range(20_000, 0, -1)]
    posts, _ = read("\n".join([*chain, line("0")]))
    assert {post.thread_id for post in posts} == {"0"}


def test_time_order_puts_a_deletion_with_the_post_that_it_deletes(read):
    lines = [line("a", 5, parent_id="s"), line("a", 50, deleted=True), line("b", 9), line("s", 1)]
    timed, _ = read("\n".join(lines), Spool.by_time)
    assert [(p.id, p.deleted) for _, p in timed] == [("s", 0), ("a", 1), ("a", 0), ("b", 0)]


def test_standing_posts_are_the_last_edits_of_those_not_deleted(read):
    edit = line("a", 9, text="edited", edited_at="2015-01-07T12:00:00Z")
    lines = [line("s", parent_id="s"), edit, line("a", parent_id="s"), line("b"), line("s")]
    posts, _ = read("\n".join([*lines, line("b", deleted=True)]), Spool.standing)
    assert sorted((p.id, p.parent_id, p.text[:3]) for p in posts) == [
        ("a", "s", "edi"),
        ("s", None, "caf"),
    ]


def test_misspelt_field_is_reported(read):
    assert "unknown fields ignored: 'parent'" in str(read(line("a", parent="s"))[1])


def test_folder_is_read_without_its_hidden_files(tmp_path):
    (tmp_path / "day").mkdir()
    with pytest.raises(UserError, match=r"holds no \.jsonl"):
        list(read_entries(str(tmp_path), Report()))
    (tmp_path / "day" / "a.JSONL").write_text(line("s"))
    (tmp_path / "day" / "._a.jsonl").write_text(line("litter"))
    assert [entry.post.id for entry in read_entries(str(tmp_path), Report())] == ["s"]
