import bz2
import gzip
import io
import json
import lzma
import tarfile

import pytest

from model.errors import UserError
from replay.ordering import Spool
from tests.replay.conftest import zipped


def line(post_id, minute=0, **fields):
    record = {"id": post_id, "created_at": f"2015-01-07T11:{minute:02}:00Z", "text": "café\u2028😀"}
    return json.dumps(record | fields, ensure_ascii=False)


CLEAN = f"{line('s')}\n{line('a', 1, parent_id='s')}\n"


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
        json.dumps([*map(json.loads, CLEAN.split("\n")[:2])]),
        json.dumps({"posts": [*map(json.loads, CLEAN.split("\n")[:2])]}, indent=2).encode("utf-16"),
        "".join(json.dumps(json.loads(each), indent=1) for each in CLEAN.split("\n")[:2]),
        gzip.compress(CLEAN.encode()),
        bz2.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode()),
        zipped({"a/posts.jsonl.gz": gzip.compress(CLEAN.encode()), "__MACOSX/._x.json": "?"}),
        CLEAN.replace('"parent_id": "s"', '"parent_id": " s "'),
    ],
    ids=lambda _: "",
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
        (b"[", "not JSON"),
        ('{"text": "café"}'.encode("cp1252"), "it is in another encoding"),
        (b'{"id": "x", "created_at": 1420628400}', "text: Field required"),
        (b"x" * 40_000_000, "over the limit of 32 MiB"),
        (b'{"a":' * 5000, "not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_line_is_named_and_counted_and_the_rest_are_read(read, caplog, bad, reason):
    posts, report = read(line("s").encode() + b"\n" + bad + b"\n" + line("t").encode())
    assert [post.id for post in posts] == ["s", "t"]
    assert f"posts, line 2: {reason}" in caplog.text
    assert str(report).startswith("2 posts read, 0 skipped, 1 rejected (")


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
    assert "unknown fields ignored: 'parnet'" in str(read(line("a", parnet="s"))[1])


def test_folder_is_read_without_its_hidden_files_and_other_tables(read, tmp_path):
    (day := tmp_path / "day").mkdir()
    with pytest.raises(UserError, match="holds no JSON"):
        read(tmp_path)
    (day / "a.JSONL").write_text(line("s"))
    (day / "._a.jsonl").write_text(line("litter"))
    (day / "labels.csv").write_text("thread_id,label\ns,true")
    (day / "notes.md").write_text("Notes")
    posts, report = read(tmp_path)
    assert [post.id for post in posts] == ["s"]
    assert (report.skipped.total(), report.rejected) == (2, 0)


@pytest.mark.parametrize("pack", [gzip.compress, lambda raw: b"[" + raw.replace(b"\n", b",")])
def test_file_that_is_cut_short_gives_what_it_holds_and_says_so(read, pack):
    whole = pack("".join(line(str(n)) + "\n" for n in range(50_000)).encode())
    posts, report = read(whole[: len(whole) // 2])
    assert 20_000 < len(posts) < 30_000
    assert report.rejected == 1


def test_array_that_nests_without_end_is_rejected_and_brackets_in_text_do_not_count(read, caplog):
    texts = [line(str(n), text='\\" [{ ' * 9000 + "\\") for n in range(3)]
    posts, report = read(f"[{','.join(texts)},{' ' * 200_000}{'[' * 3000}")
    assert (len(posts), report.rejected) == (3, 1)
    assert "after 3 items (over the limit of 400 levels of nesting)" in caplog.text


@pytest.mark.parametrize(("mark", "offset"), [(b"PK\1\2", 6), (b"PK\5\6", 17)])
def test_zip_with_a_damaged_index_is_rejected(read, caplog, mark, offset):
    packed = bytearray(zipped({"a.jsonl": CLEAN}))
    packed[packed.index(mark) + offset] = 0xFF
    posts, report = read(bytes(packed))
    assert (posts, report.rejected) == ([], 1)
    assert "the rest of the archive is unread" in caplog.text


def test_file_whose_name_is_not_utf8_is_read(read):
    packed, member = io.BytesIO(), tarfile.TarInfo("café.jsonl")
    member.size = len(CLEAN.encode())
    with tarfile.open(None, "w", packed, format=tarfile.GNU_FORMAT, encoding="cp1252") as tar:
        tar.addfile(member, io.BytesIO(CLEAN.encode()))
    assert [post.id for post in read(packed.getvalue())[0]] == ["s", "a"]


def test_exact_copy_is_skipped_and_counted(read):
    posts, report = read(CLEAN + CLEAN)
    assert (len(posts), report.skipped["copies"]) == (2, 2)


def test_deletion_that_was_converted_alone_finds_its_reply(read):
    posts, _ = read(CLEAN + '{"id": "a", "thread_id": "a", "deleted": true}', Spool.standing)
    assert [post.id for post in posts] == ["s"]


@pytest.mark.parametrize("lines", [2, 300, 1000])
def test_small_file_that_is_cut_short_is_not_taken_for_another_format(read, caplog, lines):
    whole = gzip.compress("".join(line(str(n)) + "\n" for n in range(lines)).encode())
    posts, report = read(whole[: 2 * len(whole) // 3])
    assert len(posts) >= lines // 4
    assert (report.rejected, report.skipped.total()) == (1, 0)
    assert "cut short" in caplog.text
