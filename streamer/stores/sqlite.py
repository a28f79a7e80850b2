"""The store of embedded mode."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from model import times
from streamer.engine.store import KEEP, Changes, ConflictError, Field, Group

# A write-ahead log, or free pages, would keep a deleted post's text.
_SCHEMA = """
PRAGMA journal_mode = TRUNCATE;
PRAGMA secure_delete = ON;
PRAGMA user_version = 1;
CREATE TABLE IF NOT EXISTS heads (part INTEGER PRIMARY KEY, head BLOB, outbox BLOB);
CREATE TABLE IF NOT EXISTS threads (
    part INTEGER, thread BLOB, expires INTEGER, PRIMARY KEY (part, thread)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS threads_by_expiry ON threads (part, expires);
CREATE TABLE IF NOT EXISTS fields (
    part INTEGER, thread BLOB, name BLOB, value BLOB, PRIMARY KEY (part, thread, name));
CREATE TABLE IF NOT EXISTS members (
    part INTEGER, thread BLOB, name BLOB, member BLOB,
    PRIMARY KEY (part, thread, name, member)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS due (
    part INTEGER, feed TEXT, id TEXT, at INTEGER, PRIMARY KEY (part, feed, id)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS due_by_time ON due (part, feed, at);
"""
_THREAD = "part = ? AND thread = ?"


class SqliteStore:
    def __init__(self, path: Path | None = None) -> None:
        """Without a path, the state is in a temporary file that goes with the process."""
        self._db = sqlite3.connect(path or "", isolation_level=None)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def head(self, partition: int) -> bytes | None:
        return self._value("SELECT head FROM heads WHERE part = ?", partition)

    def outbox(self, partition: int) -> bytes:
        return self._value("SELECT outbox FROM heads WHERE part = ?", partition) or b""

    def get(self, partition: int, fields: Sequence[Field]) -> list[bytes | None]:
        query = f"SELECT value FROM fields WHERE {_THREAD} AND name = ?"
        return [self._value(query, partition, *field) for field in fields]

    def get_all(self, partition: int, threads: Sequence[bytes]) -> list[dict[bytes, bytes]]:
        query = f"SELECT name, value FROM fields WHERE {_THREAD}"
        return [dict(self._db.execute(query, (partition, thread))) for thread in threads]

    def members(
        self, partition: int, groups: Sequence[tuple[Group, int | None]]
    ) -> list[list[bytes]]:
        query = f"SELECT member FROM members WHERE {_THREAD} AND name = ? ORDER BY member LIMIT ?"
        return [
            [member for (member,) in self._db.execute(query, (partition, *group, limit or -1))]
            for group, limit in groups
        ]

    def due(self, partition: int, feed: str, until: int, limit: int) -> list[str]:
        query = "SELECT id FROM due WHERE part = ? AND feed = ? AND at <= ? ORDER BY at, id LIMIT ?"
        return [thread for (thread,) in self._db.execute(query, (partition, feed, until, limit))]

    def commit(self, partition: int, expected_head: bytes | None, changes: Changes) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if self.head(partition) != expected_head:
                raise ConflictError
            self._write(partition, changes)

    def _write(self, part: int, changes: Changes) -> None:
        run, run_many, now = self._db.execute, self._db.executemany, times.now()
        run("REPLACE INTO heads VALUES (?, ?, ?)", (part, changes.head, changes.outbox))

        changed = {field.thread for field in changes.fields}
        expired = run("SELECT thread FROM threads WHERE part = ? AND expires < ?", (part, now))
        erased = changes.erased | {thread for (thread,) in expired} - changed
        for table in ("threads", "fields", "members"):
            run_many(f"DELETE FROM {table} WHERE {_THREAD}", ((part, thread) for thread in erased))

        run_many("REPLACE INTO threads VALUES (?, ?, ?)", ((part, t, now + KEEP) for t in changed))
        run_many(
            "REPLACE INTO fields VALUES (?, ?, ?, ?)",
            ((part, *field, value) for field, value in changes.fields.items()),
        )
        for adding, statement in (
            (True, "REPLACE INTO members VALUES (?, ?, ?, ?)"),
            (False, f"DELETE FROM members WHERE {_THREAD} AND name = ? AND member = ?"),
        ):
            run_many(
                statement,
                (
                    (part, *group, member)
                    for group, members in changes.members.items()
                    for member, present in members.items()
                    if present is adding
                ),
            )
        due = changes.due.items()
        run_many(
            "REPLACE INTO due VALUES (?, ?, ?, ?)",
            ((part, *key, at) for key, at in due if at is not None),
        )
        run_many(
            "DELETE FROM due WHERE part = ? AND feed = ? AND id = ?",
            ((part, *key) for key, at in due if at is None),
        )

    def _value(self, query: str, *parameters: object) -> bytes | None:
        row = self._db.execute(query, parameters).fetchone()
        return row[0] if row else None
