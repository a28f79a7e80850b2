"""The store of embedded mode."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from model import times
from model.errors import UserError
from streamer.engine.store import KEEP, Changes, ConflictError, Field, Page

# A write-ahead log, or free pages, would keep a deleted post's text.
_SCHEMA = """
PRAGMA journal_mode = TRUNCATE;
PRAGMA secure_delete = ON;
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
CREATE TABLE IF NOT EXISTS queues (
    part INTEGER, feed TEXT, expires INTEGER, PRIMARY KEY (part, feed)) WITHOUT ROWID;
"""
_THREAD = "part = ? AND thread = ?"
# So that the first batch after a long stop does not wait for all that has expired meanwhile.
_EXPIRED_AT_ONCE = 4096
# A limit on a file's size, or a quota, is reported as an I/O error.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def disk_errors(folder: Path | None) -> Iterator[None]:
    """Say what to do when the disk fails a SQLite file in that folder, or a temporary one."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        place = folder or "the temporary folder (TMPDIR)"
        if code in _NO_ROOM:
            raise UserError(
                f"cannot write in {place}: {error}. Free some space there, and run the command "
                "again. Nothing that was stored is lost."
            ) from None
        if code in _DAMAGED:
            raise UserError(
                f"the state in {place} is damaged: {error}. Move it away to start afresh."
            ) from None
        raise


class SqliteStore:
    def __init__(self, path: Path | None = None) -> None:
        """Without a path, the state is in a temporary file that goes with the process."""
        self._folder = path and path.parent
        with disk_errors(self._folder):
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

    def members(self, partition: int, pages: Sequence[Page]) -> list[list[bytes]]:
        query = (
            f"SELECT member FROM members WHERE {_THREAD} AND name = ? AND member > ? "
            "ORDER BY member LIMIT ?"
        )
        return [
            self._column(query, partition, *group, after, limit) for group, limit, after in pages
        ]

    def due(self, partition: int, feed: str, until: int, limit: int) -> list[str]:
        query = "SELECT id FROM due WHERE part = ? AND feed = ? AND at <= ? ORDER BY at, id LIMIT ?"
        return self._column(query, partition, feed, until, limit)

    def commit(self, partition: int, expected_head: bytes | None, changes: Changes) -> None:
        with disk_errors(self._folder), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if self.head(partition) != expected_head:
                raise ConflictError
            self._write(partition, changes)

    def expire(self, partition: int) -> None:
        expired, now = "WHERE part = ? AND expires < ? LIMIT ?", times.now()
        values = partition, now, _EXPIRED_AT_ONCE
        with disk_errors(self._folder), self._db:
            self._db.execute("BEGIN")
            self._erase(partition, self._column(f"SELECT thread FROM threads {expired}", *values))
            for feed in self._column(f"SELECT feed FROM queues {expired}", *values):
                for table in ("queues", "due"):
                    query = f"DELETE FROM {table} WHERE part = ? AND feed = ?"
                    self._db.execute(query, (partition, feed))

    def _erase(self, part: int, threads: Collection[bytes]) -> None:
        for table in ("threads", "fields", "members") if threads else ():
            query = f"DELETE FROM {table} WHERE {_THREAD}"
            self._db.executemany(query, ((part, thread) for thread in threads))

    def _write(self, part: int, changes: Changes) -> None:
        run, run_many, now = self._db.execute, self._db.executemany, times.now()
        run("REPLACE INTO heads VALUES (?, ?, ?)", (part, changes.head, changes.outbox))

        self._erase(part, changes.erased)

        changed = {field.thread for field in changes.fields}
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
        due, feeds = changes.due.items(), {feed for feed, _ in changes.due}
        run_many("REPLACE INTO queues VALUES (?, ?, ?)", ((part, f, now + KEEP) for f in feeds))
        run_many(
            "REPLACE INTO due VALUES (?, ?, ?, ?)",
            ((part, *key, at) for key, at in due if at is not None),
        )
        run_many(
            "DELETE FROM due WHERE part = ? AND feed = ? AND id = ?",
            ((part, *key) for key, at in due if at is None),
        )

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self._db.execute(query, parameters)]

    def _value(self, query: str, *parameters: object) -> bytes | None:
        row = self._db.execute(query, parameters).fetchone()
        return row[0] if row else None
