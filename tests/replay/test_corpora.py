import io
import json
import tarfile
import threading
from collections import Counter
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from model.errors import UserError
from replay.corpora import CORPORA
from replay.datasets import Library
from streamer.settings import Settings
from tests.helpers import START

FILE = "pheme-veracity.tar.xz"


def tweet(number, parent=None):
    return {
        "id": number,
        "created_at": f"Wed Jan 07 11:0{number - 1}:00 +0000 2015",
        "text": "fish &amp; chips",
        "in_reply_to_status_id": parent,
        "user": {"screen_name": "made_up"},
    }


@pytest.fixture
def served(tmp_path):
    """A made-up PHEME with the official one's quirks, on a loopback server."""
    files = {
        "annotation.json": {"misinformation": "0", "true": "1"},
        "structure.json": {"1": {"2": {"3": []}}},
        "source-tweets/1.json": tweet(1),
        "reactions/1.json": tweet(1),
        "reactions/2.json": tweet(2, 1),
        "reactions/3.json": tweet(3, 1),
        "reactions/4.json": tweet(4, 3),
        "reactions/._4.json": "litter",
    }
    with tarfile.open(tmp_path / "official.tar.bz2", "w:gz") as tar:
        for name, content in files.items():
            raw = json.dumps(content).encode()
            member = tarfile.TarInfo(f"all/flood-all-rnr-threads/rumours/1/{name}")
            member.size = len(raw)
            tar.addfile(member, io.BytesIO(raw))
    (tmp_path / "page.html").write_text("<h1>Please sign in</h1>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()

        def corpus(name, posts=4):
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            return replace(CORPORA["pheme"], files={FILE: url}, threads=1, posts=posts)

        yield corpus
        server.shutdown()


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "data", tmp_path / "cache")


def test_corpus_is_downloaded_on_first_need(served, library, monkeypatch):
    monkeypatch.setitem(CORPORA, "pheme", served("official.tar.bz2"))
    (thread,) = library.threads("pheme")
    assert (thread.event, thread.veracity) == ("flood", "true")
    assert [post.parent_id for post in thread.posts] == [None, "1", "2", "3"]
    assert (thread.posts[0].text, thread.posts[0].created_at) == ("fish & chips", START)
    assert [path.name for path in (library.data_dir / "pheme").iterdir()] == [FILE]


def test_failed_download_says_where_to_put_a_copy(served, library):
    with pytest.raises(UserError, match=f"HTTP 404.*save it as .*data/pheme/{FILE}"):
        library.prepare(served("gone"))
    assert list((library.data_dir / "pheme").iterdir()) == []


@pytest.mark.parametrize(
    ("name", "posts", "reason"),
    [("page.html", 4, "is damaged"), ("official.tar.bz2", 5, "4 posts, not 1 and 5")],
)
def test_download_is_checked_by_its_contents(served, library, name, posts, reason):
    with pytest.raises(UserError, match=reason):
        library.prepare(served(name, posts))


def test_unknown_part_lists_the_parts(library):
    with pytest.raises(UserError, match="Use train, dev, test"):
        next(library.threads("rumoureval2017:tset"))


@pytest.mark.corpora
@pytest.mark.parametrize(
    ("source", "false", "true", "unverified"),
    [
        ("rumoureval2017:train", 50, 127, 95),
        ("rumoureval2017:dev", 12, 10, 3),
        ("rumoureval2017:test", 12, 8, 8),
        ("rumoureval2019:test", 40, 31, 10),
        ("pheme", 638, 1067, 697),
        ("pheme:ferguson", 8, 10, 266),
    ],
)
def test_veracities_are_those_of_the_papers_tables(source, false, true, unverified):
    counts = Counter(thread.veracity for thread in Settings().library.threads(source))
    assert (counts["false"], counts["true"], counts["unverified"]) == (false, true, unverified)


@pytest.mark.corpora
def test_stances_are_those_of_table_one():
    threads = Settings().library.threads("rumoureval2017")
    counts = Counter(post.stance for thread in threads for post in thread.posts)
    assert counts == {"support": 1004, "deny": 415, "query": 464, "comment": 3685}
