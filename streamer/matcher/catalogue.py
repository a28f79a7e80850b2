"""The sources, statements and findings that the matcher knows, in a temporary file.

Nothing here needs to outlast the process: it all follows from the posts and published findings.
"""

import sqlite3
from collections.abc import Iterable, Sequence

from msgspec import Struct, msgpack

from model import times
from model.matching.authorities import Authority
from model.matching.said import REACH, Said
from model.messages import Finding, Post
from streamer.engine.state import Version
from streamer.engine.store import KEEP

_SCHEMA = """
CREATE TABLE posts (
    feed, thread, id, heard, at, standing,
    is_source, is_statement, is_unmatched, is_unsearched, PRIMARY KEY (feed, id, thread));
CREATE INDEX posts_by_age ON posts (heard);
CREATE INDEX sources ON posts (feed, at) WHERE is_source;
CREATE INDEX statements ON posts (feed, at) WHERE is_statement;
CREATE INDEX unmatched ON posts (at) WHERE is_unmatched;
CREATE INDEX unsearched ON posts (at) WHERE is_unsearched;
CREATE TABLE findings (feed, thread, id, heard, revision, body, PRIMARY KEY (feed, thread, id));
CREATE INDEX findings_by_age ON findings (heard);
CREATE INDEX findings_by_statement ON findings (feed, id);
"""
_POST = "feed = ? AND thread = ? AND id = ?"


class _Standing(Struct, array_like=True):
    version: Version
    authority: Authority | None
    url: str | None


_decode = msgpack.Decoder(_Standing).decode


class Catalogue:
    """A source is unmatched until its findings are worked out, and a statement is unsearched
    until the sources that it may bear on are marked unmatched."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def tidy(self) -> None:
        with self._db:
            for table in ("posts", "findings"):
                self._db.execute(f"DELETE FROM {table} WHERE heard < ?", (times.now() - KEEP,))

    def add(self, post: Post, authority: Authority | None) -> None:
        """Keep the version that the engine would, whatever the order."""
        key = post.feed, post.thread_id, post.id
        old = self._db.execute(f"SELECT at, standing FROM posts WHERE {_POST}", key).fetchone()
        at = standing = None
        if not post.deleted and (old is None or old[1]):
            assert post.created_at
            new, at = (
                _Standing(Version.of(post), authority, post.url),
                times.to_micros(post.created_at),
            )
            if old:
                new, at = max(_decode(old[1]), new, key=lambda s: s.version), min(at, old[0])
            standing, authority = msgpack.encode(new), new.authority
        if (at, standing) != old:
            source, statement = bool(standing and post.is_source), bool(standing and authority)
            row = *key, times.now(), at, standing, source, statement, source, statement
            self._db.execute("REPLACE INTO posts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            self.set_unmatched(post.feed, self.citing(post.feed, post.id), True)

    def citing(self, feed: str, id_: str) -> list[str]:
        query = "SELECT thread FROM findings WHERE feed = ? AND id = ?"
        return [thread for (thread,) in self._db.execute(query, (feed, id_))]

    def knows(self, feed: str, post_id: str) -> bool:
        return self._has("posts", feed, post_id)

    def is_cited(self, post: Post) -> bool:
        return self._has("findings", post.feed, post.id)

    def unmatched(self, limit: int) -> list[Said]:
        """Return sources of one feed, the latest first."""
        return _of_one_feed(self._said("is_unmatched ORDER BY at DESC LIMIT ?", limit))

    def set_unmatched(self, feed: str, threads: Iterable[str], unmatched: bool) -> None:
        self._db.executemany(
            f"UPDATE posts SET is_unmatched = ? WHERE {_POST} AND is_source",
            ((unmatched, feed, thread, thread) for thread in threads),
        )

    def take_unsearched(self, limit: int) -> list[Said]:
        """Return statements of one feed, which from now on count as searched."""
        statements = _of_one_feed(self._said("is_unsearched ORDER BY at DESC LIMIT ?", limit))
        self._db.executemany(
            f"UPDATE posts SET is_unsearched = 0 WHERE {_POST}",
            ((each.feed, each.thread_id, each.id) for each in statements),
        )
        return statements

    def statements_near(self, sources: Sequence[Said]) -> list[Said]:
        return self._said("is_statement AND feed = ? AND at BETWEEN ? AND ?", *reach_of(sources))

    def matched_within(
        self, reach: tuple[str, int, int], after: Said | None, limit: int
    ) -> list[Said]:
        """Return the next page of the sources in reach that are not waiting to be matched."""
        feed, first, last = reach
        return self._said(
            "is_source AND NOT is_unmatched AND feed = ? AND (at, id) > (?, ?) AND at <= ? "
            "ORDER BY at, id LIMIT ?",
            *(feed, *((after.at, after.id) if after else (first, "")), last, limit),
        )

    def findings(self, source: Said) -> dict[str, Finding]:
        query = "SELECT id, body FROM findings WHERE feed = ? AND thread = ?"
        rows = self._db.execute(query, (source.feed, source.thread_id))
        return {id_: Finding.model_validate_json(body) for id_, body in rows}

    def stranded(self) -> list[Finding]:
        """Return the findings whose source has expired here, and whose statement is no more."""
        query = """
            SELECT body FROM findings AS f WHERE NOT json_extract(body, '$.withdrawn')
            AND json_extract(body, '$.basis') = 'authority'
            AND (SELECT max(is_statement) FROM posts WHERE feed = f.feed AND id = f.id) = 0
            AND NOT EXISTS (SELECT 1 FROM posts WHERE feed = f.feed AND id = f.thread AND is_source)
        """
        return [Finding.model_validate_json(body) for (body,) in self._db.execute(query)]

    def record(self, findings: Iterable[Finding]) -> None:
        self._db.executemany(
            "INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET (heard, revision, body) = (excluded.heard, excluded.revision, excluded.body) "
            "WHERE excluded.revision >= revision",
            (
                (f.feed, f.thread_id, f.id, times.now(), f.revision, f.model_dump_json())
                for f in findings
            ),
        )

    def _has(self, table: str, feed: str, id_: str) -> bool:
        query = f"SELECT 1 FROM {table} WHERE feed = ? AND id = ?"
        return self._db.execute(query, (feed, id_)).fetchone() is not None

    def _said(self, condition: str, *parameters: object) -> list[Said]:
        query = f"SELECT feed, thread, id, at, standing FROM posts WHERE {condition}"
        said = []
        for feed, thread, id_, at, raw in self._db.execute(query, parameters):
            post = _decode(raw)
            answers = id_ != thread and not post.version.parent_id
            said.append(
                Said(feed, thread, id_, at, post.version.text, post.url, post.authority, answers)
            )
        return said


def _of_one_feed(said: list[Said]) -> list[Said]:
    """Keep those near the first, so that what is in reach of them all stays small."""
    return [each for each in said if each.feed == said[0].feed and each.at >= said[0].at - REACH]


def reach_of(said: Sequence[Said]) -> tuple[str, int, int]:
    moments = [each.at for each in said]
    return said[0].feed, min(moments) - REACH, max(moments) + REACH
