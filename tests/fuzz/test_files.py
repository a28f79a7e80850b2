"""Files of posts: their bytes, their records, and the posts that come of them."""

import bz2
import csv
import gzip
import io
import lzma
import tarfile
import zipfile
from contextlib import closing
from datetime import datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from model.errors import UserError
from replay.dialect import Dialect
from replay.ordering import Spool
from replay.reading import read_entries
from replay.report import Report
from tests.fuzz.damage import corrupted, fuzz, mutated, written
from tests.fuzz.promises import assert_engine_takes, assert_posts_round_trip
from tests.fuzz.records import BY_PLATFORM, LISTING, POST, POSTS, ROWS, TWEET, TWEET_REPLY

LINES = b"\n".join(map(written, POSTS))
SOUND = written(POST | {"id": "sound", "thread_id": "sound"})


def read(content, **dialect):
    """Return the posts, or None if the file is refused as a whole."""
    report = Report()
    with TemporaryDirectory() as folder:
        (path := Path(folder, "posts")).write_bytes(content)
        try:
            entries = read_entries(str(path), Dialect(**dialect), report, gold_stance=True)
            spool = Spool(entries, report)
        except UserError:
            return None
    with closing(spool):
        posts = list(spool.as_given())
        assert len(posts) == report.read == len([*spool.by_time()]) == len([*spool.by_thread()])
        assert all(post in posts for post in spool.standing())
    assert str(report).encode()
    assert_posts_round_trip(posts)
    return posts


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()[:2048]


def in_zstd(content):
    with TemporaryDirectory() as folder:
        with xopen(path := Path(folder, "a.zst"), "wb", threads=0) as stream:
            stream.write(content)
        return path.read_bytes()


def table(names, rows, delimiter=","):
    writer = csv.DictWriter(text := io.StringIO(), names, delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode(errors="surrogatepass")


@cache
def workbook_parts():
    book = openpyxl.Workbook()
    book.active.append(["id", "created_at", "text"])
    book.active.append([1, datetime.fromisoformat("2015-01-07 11:12"), 1.5])
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "docProps" not in name}


@pytest.mark.parametrize("platform", BY_PLATFORM)
def test_records_that_are_damaged_here_are_sound_to_begin_with(platform, caplog):
    assert read(b"\n".join(map(written, BY_PLATFORM[platform])))
    assert not caplog.records


@pytest.mark.parametrize("platform", BY_PLATFORM)
@fuzz
@given(data=st.data())
def test_damaged_record_costs_no_other_and_the_engine_takes_the_rest(platform, data):
    records = data.draw(st.lists(mutated(BY_PLATFORM[platform]), min_size=3, max_size=8))
    posts = read(b"\n".join([SOUND, *map(written, records), SOUND]), date_order="dmy")
    assert "sound" in {verdict.thread_id for verdict in assert_engine_takes(posts)}


@fuzz
@given(
    st.lists(mutated([each for records in BY_PLATFORM.values() for each in records]), min_size=2),
    st.sampled_from([None, 1]),
    st.sampled_from([None, *BY_PLATFORM]),
)
def test_array_of_any_records_is_read_as_any_format(records, indent, told):
    assert read(written(records, indent=indent), date_order="dmy", **{"from": told}) is not None


@fuzz
@given(st.sampled_from(ROWS), st.sampled_from(",;\t"), st.data())
def test_table_with_damaged_cells_is_read(row, delimiter, data):
    rows = data.draw(st.lists(mutated([row]), min_size=3, max_size=8))
    assert read(table([*row], [row, *rows], delimiter), date_order="dmy") is not None


CONTENTS = {
    "lines": LINES,
    "array": written(POSTS, indent=1),
    "table": table([*ROWS[0]], ROWS[:1] * 3),
    "utf-16": table([*ROWS[0]], ROWS[:1] * 3).decode().encode("utf-16"),
    "gzip": gzip.compress(LINES, mtime=0),
    "bzip2": bz2.compress(LINES),
    "xz": lzma.compress(LINES),
    "zstd": in_zstd(LINES),
    "zip": zipped({"é.jsonl": LINES}),
    "zip in gzip": gzip.compress(zipped({"a.jsonl": LINES}), mtime=0),
    "tar": tarred({"a.jsonl": LINES}),
    "workbook": zipped(workbook_parts()),
}


@pytest.mark.parametrize("kind", CONTENTS)
@fuzz
@given(data=st.data())
def test_file_with_damaged_bytes_gives_sound_posts_or_is_refused(kind, data):
    posts = read(data.draw(corrupted(st.just(CONTENTS[kind]))))
    assert len(posts or ()) <= len(POSTS)


@fuzz
@given(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml"]), st.data())
def test_workbook_with_a_damaged_part_gives_sound_posts_or_is_refused(name, data):
    parts = workbook_parts()
    cells = st.sampled_from([b"NaN", b"inf", b"1e308", b"-1", b"3000000", b"1e18"])
    with_cell = st.builds(parts[name].replace, st.sampled_from([b"1.5", b"42011"]), cells)
    assert len(read(zipped(parts | {name: data.draw(corrupted(with_cell) | with_cell)})) or ()) <= 1


LAYOUT = {
    "1/source-tweets/1.json": TWEET,
    "1/reactions/2.json": TWEET_REPLY,
    "1/structure.json": {"1": {"2": []}},
    "1/annotation.json": {"is_rumour": "rumour"},
    "a/replies/2.json": LISTING,
    "key.json": {"subtaskaenglish": {"2": "deny"}},
}


@fuzz
@given(mutated([LAYOUT]))
def test_layout_with_damaged_files_costs_no_other_file(files):
    packed = zipped({name: written(record) for name, record in files.items()} | {"b.jsonl": SOUND})
    assert "sound" in {post.id for post in read(packed, date_order="dmy")}
