"""What the large models made of each text, so that none is read twice. It holds no text."""

import hashlib
import sqlite3
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic_core import to_json

from model import times

Item = TypeVar("Item", bound=Hashable)

_FORMAT = 1  # any change to what is kept for a text needs a new one
_KEEP = times.MAX_AGE + times.DAY
_CHUNK = 256  # stored at a time, so that an interrupted run loses little
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS memo (key BLOB PRIMARY KEY, made INTEGER, value BLOB);
CREATE INDEX IF NOT EXISTS by_age ON memo (made);
"""


class Memo:
    def __init__(self, folder: Path | None = None) -> None:
        """Without a folder, it is in a temporary file that goes with the process."""
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"matching-{_FORMAT}.sqlite" if folder else ""
        self._db = sqlite3.connect(path, timeout=60, check_same_thread=False)
        self._db.executescript(_SCHEMA)

    def recall(
        self, kind: str, items: Sequence[Item], work_out: Callable[[list[Item]], Sequence[bytes]]
    ) -> list[bytes]:
        keys = {item: hashlib.sha256(to_json([kind, item])).digest()[:16] for item in items}
        query = "SELECT key, value FROM memo WHERE key = ?"
        known = dict(row for key in keys.values() for row in self._db.execute(query, (key,)))
        missing = sorted((i for i in keys if keys[i] not in known), key=lambda i: len(str(i)))
        for start in range(0, len(missing), _CHUNK):
            chunk, now = missing[start : start + _CHUNK], times.now()
            fresh = dict(zip(map(keys.__getitem__, chunk), work_out(chunk), strict=True))
            with self._db:
                self._db.execute("DELETE FROM memo WHERE made < ?", (now - _KEEP,))
                self._db.executemany(f"REPLACE INTO memo VALUES (?, {now}, ?)", fresh.items())
            known |= fresh
        return [known[keys[item]] for item in items]
