"""Giving posts their threads and putting them in order, on disk so that any amount fits."""

import sqlite3
from collections.abc import Iterable, Iterator

from model.messages import Post
from model.times import to_micros
from replay.files import Entry
from replay.report import Report

_FOLLOW_PARENTS = """
CREATE INDEX by_id ON posts (id, thread);
CREATE INDEX unplaced ON posts (parent) WHERE thread IS NULL;

-- An edit or a deletion may leave both out. Anything else without a parent is a source.
UPDATE posts SET (thread, parent) = (
    SELECT thread, parent FROM posts AS twin
    WHERE twin.id = posts.id AND coalesce(twin.thread, twin.parent) IS NOT NULL
    ORDER BY thread DESC, parent LIMIT 1
) WHERE thread IS NULL AND parent IS NULL;
UPDATE posts SET thread = id WHERE thread IS NULL AND parent IS NULL;

-- A parent that never came is taken for the source.
CREATE TABLE placed AS
WITH RECURSIVE chain (id, thread) AS (
    SELECT DISTINCT
        parent, coalesce((SELECT min(thread) FROM posts WHERE id = child.parent), parent)
    FROM posts AS child
    WHERE thread IS NULL AND (
        EXISTS (SELECT 1 FROM posts WHERE id = child.parent AND thread IS NOT NULL)
        OR NOT EXISTS (SELECT 1 FROM posts WHERE id = child.parent))
    UNION
    SELECT posts.id, chain.thread FROM chain
    JOIN posts ON posts.parent = chain.id AND posts.thread IS NULL
)
SELECT id, min(thread) AS thread FROM chain GROUP BY id;
CREATE INDEX placed_by_id ON placed (id);
UPDATE posts SET thread = (SELECT thread FROM placed WHERE id = posts.id) WHERE thread IS NULL;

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
        ORDER BY deleted DESC, edited DESC, json_extract(CAST(body AS TEXT), '$.text') DESC,
            nullif(parent, thread) DESC, json_extract(CAST(body AS TEXT), '$.stance') DESC
    ) FROM posts
)
"""
_ORPHANS = """
SELECT count(*) FROM posts AS reply
WHERE NOT EXISTS (SELECT 1 FROM posts WHERE id = reply.thread AND thread = reply.thread)
"""


class Spool:
    """Posts held in a temporary file. With a `feed`, all of them come out in that feed."""

    def __init__(self, entries: Iterable[Entry], report: Report, feed: str | None = None) -> None:
        self._feed = feed
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute(
            "CREATE TABLE posts (id, thread, parent, at, edited, deleted, place, body)"
        )
        self._db.executemany(
            "INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", map(_row, entries)
        )
        self._db.executescript(_FOLLOW_PARENTS)
        for (place,) in self._db.execute("SELECT place FROM posts WHERE thread IS NULL").fetchall():
            report.reject(place, "parent_id leads round in a circle. Give thread_id.")
        self._db.execute("DELETE FROM posts WHERE thread IS NULL")
        (report.read,) = self._db.execute("SELECT count(*) FROM posts").fetchone()
        (report.orphans,) = self._db.execute(_ORPHANS).fetchone()

    def close(self) -> None:
        self._db.close()

    def as_given(self) -> Iterator[Post]:
        return (post for _, post in self._posts("rowid"))

    def standing(self) -> Iterator[Post]:
        """Yield the version that counts of each post that is not deleted, in the order given."""
        return (post for _, post in self._posts("rowid", _STANDING))

    def by_thread(self) -> Iterator[Post]:
        order = "min(at) OVER (PARTITION BY thread), thread, at, rowid"
        return (post for _, post in self._posts(order))

    def by_time(self) -> Iterator[tuple[int, Post]]:
        return self._posts("at, deleted DESC, rowid")

    def _posts(self, order: str, condition: str = "1") -> Iterator[tuple[int, Post]]:
        query = f"SELECT at, thread, parent, body FROM posts WHERE {condition} ORDER BY {order}"
        for at, thread, parent, body in self._db.execute(query):
            post = Post.model_validate_json(body)
            post.thread_id, post.parent_id = thread, parent
            if self._feed:
                post.feed = self._feed
            yield at, post


def _row(entry: Entry) -> tuple[object, ...]:
    post = entry.post
    thread = post.thread_id if entry.has_thread else None
    at, edited = (time and to_micros(time) for time in (post.created_at, post.edited_at))
    return post.id, thread, post.parent_id, at, edited, post.deleted, entry.place, post.to_json()
