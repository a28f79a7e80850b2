"""Giving posts their threads and putting them in order, on disk so that any amount fits."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import chain

from model.messages import Post
from model.times import to_micros
from replay.formats.items import Account, Renamed
from replay.reading import Entry, Read
from replay.report import Report
from replay.runs import in_runs

_LINES = 64
_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -65536;
CREATE TABLE posts (id, thread, parent, at, edited, deleted, carried, place, body);
CREATE TABLE renamed (id PRIMARY KEY, original);
CREATE TABLE accounts (prefix PRIMARY KEY, removed, since);
"""
# sqlite3 looks for an adapter for each None or bool, which takes longer than the insert.
_INSERT = """
INSERT INTO posts VALUES (
    ?, nullif(?, ''), nullif(?, ''), nullif(?, ''), nullif(?, ''), ?, ?, ?, CAST(? AS TEXT))
"""
_ACCOUNT = """
INSERT INTO accounts VALUES (?, ?, ?) ON CONFLICT (prefix)
DO UPDATE SET removed = excluded.removed, since = excluded.since WHERE excluded.since >= since
"""
_RENAME = """
UPDATE posts SET {0} = original FROM renamed WHERE renamed.id = posts.{0}
"""
_REPEATS = """
DELETE FROM posts WHERE rowid IN (
    SELECT rowid FROM (
        SELECT rowid, carried,
            row_number() OVER (PARTITION BY id, edited, deleted ORDER BY carried, rowid) AS version,
            row_number() OVER (PARTITION BY id, body ORDER BY carried, rowid) AS copy
        FROM posts WHERE id IN (SELECT id FROM posts GROUP BY id HAVING count(*) > 1)
    ) WHERE carried = :carried AND iif(carried, version, copy) > 1
)
"""
_FOLLOW_PARENTS = """
CREATE INDEX unplaced ON posts (parent, id, thread) WHERE thread IS NULL;

-- Databases mark a source so.
UPDATE posts SET parent = NULL
WHERE parent IN ('0', '-1') AND NOT EXISTS (SELECT 1 FROM posts AS p WHERE p.id = posts.parent);

-- Whoever wrote a deletion down may not have known its thread.
UPDATE posts SET thread = NULL WHERE deleted AND thread = id AND at IS NULL
    AND NOT EXISTS (SELECT 1 FROM posts AS p WHERE id = posts.id AND thread = id AND NOT deleted);

-- An edit or a deletion may leave both out. Anything else without a parent is a source.
UPDATE posts SET (thread, parent) = (
    SELECT thread, parent FROM posts AS twin
    WHERE twin.id = posts.id AND coalesce(twin.thread, twin.parent) IS NOT NULL
    ORDER BY thread DESC, parent LIMIT 1
) WHERE thread IS NULL AND parent IS NULL;
UPDATE posts SET thread = id WHERE thread IS NULL AND parent IS NULL;

-- A parent that never came is taken for the source.
CREATE TABLE placed (id PRIMARY KEY, thread) WITHOUT ROWID;
WITH RECURSIVE chain (id, thread) AS (
    SELECT child.parent, coalesce(min(above.thread), child.parent)
    FROM (SELECT parent FROM posts WHERE thread IS NULL GROUP BY parent) AS child
    LEFT JOIN posts AS above ON above.id = child.parent
    GROUP BY child.parent HAVING count(above.thread) OR NOT count(above.id)
    UNION
    SELECT posts.id, chain.thread FROM chain
    JOIN posts ON posts.parent = chain.id AND posts.thread IS NULL
)
INSERT INTO placed SELECT id, min(thread) FROM chain GROUP BY id;
DROP INDEX unplaced;
UPDATE posts SET thread = (SELECT thread FROM placed WHERE id = posts.id) WHERE thread IS NULL;

INSERT INTO posts (id, thread, deleted, body)
SELECT DISTINCT id, thread, 1,
    json_object('feed', json_extract(body, '$.feed'), 'deleted', json('true'))
FROM accounts JOIN posts ON id > prefix AND id < prefix || char(0x10FFFF) WHERE removed;

-- Edits and deletions apply back to the start, so they travel with the post that they change.
UPDATE posts SET at = coalesce(
    (SELECT min(at) FROM posts AS twin WHERE twin.id = posts.id AND twin.thread = posts.thread), 0
) WHERE deleted OR id IN (SELECT id FROM posts GROUP BY id HAVING count(*) > 1);
"""
# The order of the engine's `Version`, as far as it bears on a stance.
_STANDING = """
NOT deleted AND rowid IN (
    SELECT first_value(rowid) OVER (
        PARTITION BY thread, id
        ORDER BY deleted DESC, edited DESC, json_extract(body, '$.text') DESC,
            nullif(parent, thread) DESC, json_extract(body, '$.stance') DESC
    ) FROM posts
)
"""
_SHARED_IDS = """
SELECT count(*) FROM (
    SELECT 1 FROM posts WHERE edited IS NULL AND NOT deleted
        AND id IN (SELECT id FROM posts GROUP BY id HAVING count(*) > 1)
    GROUP BY id, thread HAVING min(at) < max(at)
)
"""
_BODY = "json_patch(body, json_object('id', id, 'thread_id', thread, 'parent_id', parent))"
_ORPHANS = """
SELECT count(DISTINCT id) FROM posts AS reply
WHERE id != thread
    AND NOT EXISTS (SELECT 1 FROM posts WHERE id = reply.thread AND thread = reply.thread)
"""


class Spool:
    """Posts held in a temporary file. With a `feed`, all of them come out in that feed."""

    def __init__(self, entries: Iterable[Read], report: Report, feed: str | None = None) -> None:
        self._feed = feed
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._db.executemany(_INSERT, in_runs(self._rows(in_runs(entries))))
        if self._db.execute("SELECT 1 FROM renamed").fetchone():
            for column in ("id", "thread", "parent"):
                self._db.execute(_RENAME.format(column))
            self._db.execute("UPDATE posts SET parent = NULL WHERE parent = id")
        self._db.execute("CREATE INDEX by_id ON posts (id, thread)")
        self._db.execute(_REPEATS, {"carried": True})
        report.skipped["copies"] += self._db.execute(_REPEATS, {"carried": False}).rowcount
        (report.shared_ids,) = self._db.execute(_SHARED_IDS).fetchone()
        self._db.executescript(_FOLLOW_PARENTS)
        for (place,) in self._db.execute("SELECT place FROM posts WHERE thread IS NULL").fetchall():
            report.reject(place, "parent_id leads round in a circle. Give thread_id.")
        self._db.execute("DELETE FROM posts WHERE thread IS NULL")
        (report.read,) = self._db.execute("SELECT count(*) FROM posts").fetchone()
        (report.orphans,) = self._db.execute(_ORPHANS).fetchone()

    def _rows(self, entries: Iterable[Read]) -> Iterator[tuple[object, ...]]:
        for entry in entries:
            if isinstance(entry, Renamed):
                self._db.execute("REPLACE INTO renamed VALUES (?, ?)", entry)
            elif isinstance(entry, Account):
                self._db.execute(_ACCOUNT, entry)
            else:
                yield _row(entry)

    def close(self) -> None:
        self._db.close()

    def as_given(self) -> Iterator[Post]:
        return (post for _, post in self._posts("rowid"))

    def as_lines(self) -> Iterator[bytes]:
        """Yield JSON Lines, many at a time: `as_given`, but in their own feeds and unparsed."""
        query = f"SELECT CAST({_BODY} || char(10) AS BLOB) FROM posts ORDER BY rowid"
        cursor = self._db.execute(query)
        while rows := cursor.fetchmany(_LINES):
            yield b"".join(chain.from_iterable(rows))

    def standing(self) -> Iterator[Post]:
        """Yield the version that counts of each post that is not deleted, in the order given."""
        return (post for _, post in self._posts("rowid", _STANDING))

    def by_thread(self) -> Iterator[Post]:
        order = "min(at) OVER (PARTITION BY thread), thread, at, rowid"
        return (post for _, post in self._posts(order))

    def by_time(self) -> Iterator[tuple[int, Post]]:
        return self._posts("at, deleted DESC, rowid")

    def _posts(self, order: str, condition: str = "1") -> Iterator[tuple[int, Post]]:
        query = f"SELECT at, {_BODY} FROM posts WHERE {condition} ORDER BY {order}"
        for at, body in self._db.execute(query):
            post = Post.model_validate_json(body)
            if self._feed:
                post.feed = self._feed
            yield at, post


def _row(entry: Entry) -> tuple[object, ...]:
    post, place, has_thread, carried = entry
    return (
        post.id,
        post.thread_id if has_thread else "",
        post.parent_id or "",
        to_micros(post.created_at) if post.created_at else "",
        to_micros(post.edited_at) if post.edited_at else "",
        int(post.deleted),
        int(carried),
        place,
        post.to_json(),
    )
