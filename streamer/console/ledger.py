"""Every version of every resolution. Nothing here expires."""

from collections.abc import Sequence
from pathlib import Path

from model import times
from model.resolutions import Resolution
from streamer.console.database import Database

_SCHEMA = """
CREATE TABLE versions (
    n INTEGER PRIMARY KEY, feed TEXT, id TEXT, thread TEXT, heard INTEGER, body TEXT,
    UNIQUE (feed, id, body));
CREATE INDEX by_thread ON versions (feed, thread);
"""


class Ledger:
    def __init__(self, path: Path) -> None:
        self.database = Database(path, _SCHEMA)

    def add(self, resolutions: Sequence[Resolution]) -> None:
        rows = [(r.feed, r.id, r.thread_id, times.now(), r.to_json().decode()) for r in resolutions]
        with self.database.writing() as db:
            db.executemany("INSERT OR IGNORE INTO versions VALUES (NULL, ?, ?, ?, ?, ?)", rows)

    def history(self, feed: str | None = None, thread_id: str | None = None) -> list[Resolution]:
        """Each resolution's versions are together, and the last of them stands."""
        query = "SELECT body FROM versions WHERE feed = coalesce(:feed, feed)"
        if thread_id:
            query = """
                SELECT body FROM versions WHERE (feed, id) IN (
                    SELECT feed, id FROM versions WHERE feed = :feed AND thread = :thread)
            """
        rows = self.database.rows(query, {"feed": feed, "thread": thread_id})
        versions = [Resolution.model_validate_json(body) for (body,) in rows]
        return sorted(versions, key=lambda each: (each.feed, each.id, each.rank))

    def is_withdrawn(self, feed: str, resolution_id: str) -> bool:
        query = (
            "SELECT 1 FROM versions WHERE feed = ? AND id = ? AND json_extract(body, '$.withdrawn')"
        )
        return bool(self.database.value(query, (feed, resolution_id)))


def standing(history: Sequence[Resolution]) -> list[Resolution]:
    last = {(each.feed, each.id): each for each in history}
    return [each for each in last.values() if not each.withdrawn]
