"""Every version of every resolution and mark. Nothing here expires."""

from collections.abc import Sequence
from pathlib import Path

from model import times
from model.errors import BadMessageError
from model.resolutions import Act, Resolution, parse_act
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
        # Those of a file stay in the file, so that a line which is changed there leaves no twin.
        self.from_file: Sequence[Act] = ()

    def add(self, resolutions: Sequence[Act]) -> None:
        rows = [(r.feed, r.id, r.thread_id, times.now(), r.to_json().decode()) for r in resolutions]
        with self.database.writing() as db:
            db.executemany("INSERT OR IGNORE INTO versions VALUES (NULL, ?, ?, ?, ?, ?)", rows)

    def history(self, feed: str | None = None, thread_id: str | None = None) -> list[Act]:
        """Each resolution's versions are together, and the last of them stands."""
        query = "SELECT body FROM versions WHERE feed = coalesce(:feed, feed)"
        if thread_id:
            query = """
                SELECT body FROM versions WHERE (feed, id) IN (
                    SELECT feed, id FROM versions WHERE feed = :feed AND thread = :thread)
            """
        rows = self.database.rows(query, {"feed": feed, "thread": thread_id})
        versions = [parse_act(body.encode()) for (body,) in rows]
        versions += [
            each
            for each in self.from_file
            if feed in (None, each.feed) and thread_id in (None, each.thread_id)
        ]
        return sorted(versions, key=lambda each: (each.feed, each.id, each.rank))

    def resolutions(self, feed: str | None, thread_id: str | None = None) -> list[Resolution]:
        return [each for each in self.history(feed, thread_id) if isinstance(each, Resolution)]

    def check_would_stand(self, new: Resolution) -> None:
        """Raises `BadMessageError` if a version that is stored would outrank this one."""
        query = "SELECT body FROM versions WHERE feed = ? AND id = ?"
        for (body,) in self.database.rows(query, (new.feed, new.id)):
            if (old := parse_act(body.encode())).rank > new.rank:
                cause = "was withdrawn for good" if old.withdrawn else "has a later resolved_at"
                raise BadMessageError(f"id: that resolution {cause}. Use a new id.")
