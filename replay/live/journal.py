"""What a follower must not forget. The cursor is stored together with the posts up to it."""

import sqlite3
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from model import times
from model.errors import UserError
from model.messages import Post
from replay.formats.bluesky import PLATFORM, did_of
from replay.live.jetstream import Cursor

FORMAT = 1

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 0;
CREATE TABLE IF NOT EXISTS cursor (only PRIMARY KEY, url, seq, seen);
CREATE TABLE IF NOT EXISTS threads (id PRIMARY KEY, added, state, replies) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS posts (
    id UNIQUE, thread, added, state, deleted, had_keyword, quoted, body);
CREATE TABLE IF NOT EXISTS gone (id PRIMARY KEY, added) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS handles (did PRIMARY KEY, added, handle) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS pinned (name PRIMARY KEY, id) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS fetches (what PRIMARY KEY, added, due) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS due_posts ON posts (state) WHERE state = 1;
CREATE INDEX IF NOT EXISTS held_posts ON posts (thread) WHERE state = 0;
CREATE INDEX IF NOT EXISTS quotes ON posts (quoted) WHERE quoted IS NOT NULL;
CREATE INDEX IF NOT EXISTS posts_by_age ON posts (state, added);
CREATE INDEX IF NOT EXISTS threads_by_age ON threads (state, added);
CREATE INDEX IF NOT EXISTS gone_by_age ON gone (added);
CREATE INDEX IF NOT EXISTS handles_by_age ON handles (added);
CREATE INDEX IF NOT EXISTS due_fetches ON fetches (due);
PRAGMA user_version = {FORMAT};
"""
_LAST = "\U0010ffff"


class State(IntEnum):
    HELD = 0  # until its thread has enough replies
    DUE = 1
    SENT = 2


class Waiting(NamedTuple):
    id: str
    quoted: str | None
    body: bytes


class Journal:
    """It keeps the ids of sent posts, since a deletion names no thread, and the text of quoters."""

    def __init__(self, path: Path, url: str, keep: int) -> None:
        self._db, self._keep = sqlite3.connect(path, check_same_thread=False), keep
        if (found := self._one("PRAGMA user_version")) not in (0, FORMAT):
            raise UserError(f"{path} has format {found}, which needs a later rumorwatch.")
        self._db.executescript(_SCHEMA)
        self._has_removed = False
        stored = self._db.execute("SELECT url, seq, seen FROM cursor").fetchone()
        self.cursor = Cursor(*stored) if stored else Cursor(url)
        if self.cursor.url != url:
            self.cursor = Cursor(url, None, self.cursor.seen)

    def commit(self) -> None:
        """Call it only between events."""
        row = self.cursor.url, self.cursor.seq, self.cursor.seen
        self._db.execute("REPLACE INTO cursor VALUES (1, ?, ?, ?)", row)
        self._db.commit()
        if self._has_removed:  # the log holds every page as it was
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._has_removed = False

    def close(self) -> None:
        self._db.close()

    def expire(self) -> None:
        now = times.now()
        day_ago, long_ago = now - times.DAY, now - self._keep
        for table, condition, before in (
            ("posts", f"state = {State.HELD}", day_ago),
            ("posts", f"state = {State.SENT}", long_ago),
            ("threads", f"state = {State.HELD}", day_ago),
            ("threads", f"state = {State.DUE}", now - times.MAX_AGE),
            ("gone", "1", day_ago),
            ("handles", "1", day_ago),
            ("fetches", "1", day_ago),
        ):
            self._db.execute(f"DELETE FROM {table} WHERE {condition} AND added < ?", (before,))

    # Threads

    def thread_state(self, thread: str) -> State | None:
        state = self._one("SELECT state FROM threads WHERE id = ?", thread)
        return None if state is None else State(state)

    def hold(self, thread: str) -> None:
        row = thread, times.now(), State.HELD
        self._db.execute("INSERT OR IGNORE INTO threads VALUES (?, ?, ?, 0)", row)

    def count_reply(self, thread: str) -> int:
        query = "UPDATE threads SET replies = replies + 1 WHERE id = ? RETURNING replies"
        return int(self._one(query, thread))

    def release(self, thread: str) -> None:
        self._db.execute("REPLACE INTO threads VALUES (?, ?, 1, 0)", (thread, times.now()))
        self._db.execute("UPDATE posts SET state = 1 WHERE state = 0 AND thread = ?", (thread,))

    # Posts

    def knows(self, uri: str) -> bool:
        return bool(self._one("SELECT 1 FROM posts WHERE id = ?", uri))

    def had_keyword(self, uri: str) -> bool:
        return bool(self._one("SELECT had_keyword FROM posts WHERE id = ?", uri))

    def is_first(self, event: str) -> bool:
        row = event, times.now()
        return bool(self._db.execute("INSERT OR IGNORE INTO gone VALUES (?, ?)", row).rowcount)

    def is_gone(self, uri: str) -> bool:
        account = "/".join(uri.split("/")[:3]) + "/"
        return bool(self._one("SELECT 1 FROM gone WHERE id IN (?, ?)", uri, account))

    def add(self, post: Post, quoted: str | None, has_keyword: bool, state: State) -> bool:
        """Say whether it is new. An edit takes the place of what was there."""
        row = post.id, post.thread_id, times.now(), state, has_keyword, quoted, post.to_json()
        query = "INSERT OR IGNORE INTO posts VALUES (?, ?, ?, ?, 0, ?, ?, ?)"
        is_new = bool(self._db.execute(query, row).rowcount)
        if post.edited_at and not is_new:
            self._db.execute(
                "UPDATE posts SET state = min(state, 1), quoted = ?, body = ? "
                "WHERE id = ? AND thread = ? AND NOT deleted",
                (*row[5:], post.id, post.thread_id),
            )
        return is_new

    def remove(self, name: str) -> None:
        """Take back a post, or an account's posts if the name ends in a slash, and their quotes."""
        now, span = times.now(), (name, name + _LAST * name.endswith("/"))
        self._db.execute("REPLACE INTO gone VALUES (?, ?)", (name, now))
        if name.endswith("/"):
            self.forget_handle(did_of(name))
        query = "SELECT id, thread FROM posts WHERE id BETWEEN ? AND ? AND NOT deleted"
        for id_, thread in self._db.execute(query, span).fetchall():
            deletion = Post(id=id_, thread_id=thread, deleted=True, platform=PLATFORM)
            self._rewrite(deletion)
        query = "SELECT body FROM posts WHERE quoted BETWEEN ? AND ?"
        for (body,) in self._db.execute(query, span).fetchall():
            quoter = Post.model_validate_json(body)
            quoter.edited_at = times.from_micros(now)
            self._rewrite(quoter)

    def restore(self, account: str) -> None:
        self._db.execute("DELETE FROM gone WHERE id = ?", (account,))

    def due(self, limit: int) -> list[Waiting]:
        query = "SELECT id, quoted, body FROM posts INDEXED BY due_posts WHERE state = 1 LIMIT ?"
        return [Waiting(*row) for row in self._db.execute(query, (limit,))]

    def count_due(self) -> int:
        return int(self._one("SELECT count(*) FROM posts WHERE state = 1"))

    def mark_sent(self, posts: Iterable[Waiting]) -> None:
        """One that has changed in the meantime stays due."""
        self._db.executemany(
            "UPDATE posts SET state = 2, body = iif(quoted IS NULL, NULL, body) "
            "WHERE id = ? AND quoted IS ? AND body = ?",
            posts,
        )

    # Accounts

    def handle(self, did: str) -> str | None:
        """The DID itself stands for the handle of an account that has none."""
        return self._text("SELECT handle FROM handles WHERE did = ?", did)

    def set_handle(self, did: str, handle: str) -> None:
        self._db.execute("REPLACE INTO handles VALUES (?, ?, ?)", (did, times.now(), handle))

    def forget_handle(self, did: str) -> None:
        self._db.execute("DELETE FROM handles WHERE did = ?", (did,))

    def pinned(self, name: str) -> str | None:
        """Return the DID that a user's handle stood for, or the thread that their address did."""
        return self._text("SELECT id FROM pinned WHERE name = ?", name)

    def pin(self, name: str, id_: str) -> None:
        self._db.execute("REPLACE INTO pinned VALUES (?, ?)", (name, id_))

    # What is to be fetched: a post's replies, by its address, or an account's posts, by its DID

    def ask_for(self, what: str, delay: int = 0) -> None:
        self._db.execute(
            "INSERT INTO fetches VALUES (?1, ?2, ?2 + ?3) "
            "ON CONFLICT (what) DO UPDATE SET due = excluded.due",
            (what, times.now(), delay),
        )

    def next_fetch(self) -> str | None:
        return self._text("SELECT what FROM fetches WHERE due <= ? ORDER BY due", times.now())

    def drop_fetch(self, what: str, older_than: int = -times.DAY) -> None:
        query = "DELETE FROM fetches WHERE what = ? AND added <= ?"
        self._db.execute(query, (what, times.now() - older_than))

    def _rewrite(self, post: Post) -> None:
        self._has_removed = True
        self._db.execute(
            "UPDATE posts SET state = min(state, 1), deleted = ?, quoted = NULL, body = ? "
            "WHERE id = ?",
            (post.deleted, post.to_json(), post.id),
        )

    def _text(self, query: str, parameter: object) -> str | None:
        return None if (found := self._one(query, parameter)) is None else str(found)

    def _one(self, query: str, *parameters: object) -> Any:
        row = self._db.execute(query, parameters).fetchone()
        return row[0] if row else None
