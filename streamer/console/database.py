"""A SQLite file of the console's: one writer at a time, and any number of readers beside it."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from model.errors import UserError

FORMAT = 1


class Database:
    def __init__(self, path: Path, schema: str | None = None) -> None:
        """Unless another schema is given, it is the read model."""
        self._path = path
        self._lock = threading.Lock()
        self._readers: SimpleQueue[sqlite3.Connection] = SimpleQueue()
        self.version = 0  # rises with each change, so that a reader knows when to look again
        try:
            self._writer = self._connect()
            (found,) = self._writer.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            raise UserError(f"cannot open {path}: {error}. Move it away to start afresh.") from None
        if found not in (0, FORMAT):
            raise UserError(f"{path} was written by a newer rumorwatch. Upgrade this one.")
        # Without secure_delete, a deleted post's text would stay in the file's free pages.
        self._writer.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
        )
        if not found:
            schema = schema or Path(__file__).with_name("schema.sql").read_text()
            self._writer.executescript(f"BEGIN; {schema} PRAGMA user_version = {FORMAT}; COMMIT;")

    def close(self) -> None:
        while not self._readers.empty():
            self._readers.get().close()
        self._writer.close()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            before = self._writer.total_changes
            with self._writer:
                yield self._writer
            self.version += self._writer.total_changes != before

    def flush(self) -> None:
        """Empty the write-ahead log, in which deleted text would otherwise linger."""
        with self._lock:
            self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def rows(self, query: str, values: Sequence[object] | Mapping[str, object] = ()) -> list[Any]:
        try:
            reader = self._readers.get_nowait()
        except Empty:
            reader = self._connect()
        try:
            return reader.execute(query, values).fetchall()
        finally:
            self._readers.put(reader)

    def value(self, query: str, values: Sequence[object] | Mapping[str, object] = ()) -> Any:
        rows = self.rows(query, values)
        return rows[0][0] if rows else None

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, check_same_thread=False)
