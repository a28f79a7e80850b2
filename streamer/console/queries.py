"""What the pages and the HTTP interface ask of the read model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from pydantic_core import to_json

from model import times
from model.messages import LIVE, Finding, Post, Stance, StancedPost, Veracity, Verdict
from streamer.console.database import Database
from streamer.console.filters import Filter

_CHUNK = 500
_REPLIES = "FROM posts WHERE thread = :n AND is_reply AND stance NOT NULL"

AnyPost = TypeVar("AnyPost", bound=Post)


class Found(NamedTuple):
    n: int
    feed: str
    heard: int  # changes with anything about the thread
    deleted: bool


class Feed(NamedTuple):
    name: str
    threads: int
    reached: int  # the latest `as_of`
    heard: int

    @property
    def clock(self) -> int:
        return times.now() if self.name == LIVE else self.reached


class Queries:
    """A thread goes by its number `n`."""

    def __init__(self, database: Database) -> None:
        self._database, self._rows, self._value = database, database.rows, database.value

    @property
    def version(self) -> int:
        return self._database.version

    def count(self, wanted: Filter) -> int:
        where, values = wanted.where()
        # Reading the table in its own order is faster than through an index that lacks a column.
        table = "threads NOT INDEXED" if wanted.narrows else "threads"
        return int(self._value(f"SELECT count(*) FROM {table} WHERE {where}", values))

    def page(self, wanted: Filter, limit: int, offset: int = 0) -> tuple[int, list[int]]:
        """Return how many threads match, and some of them."""
        total = self.count(wanted)
        # A few matches are sooner sorted than found along the order's index.
        query, values = _in_order(wanted, sort=total < 10 * _CHUNK)
        span = {"limit": limit, "offset": offset}
        rows = self._rows(f"{query} LIMIT :limit OFFSET :offset", values | span) if total else []
        return total, [n for (n,) in rows]

    def current(self, threads: Sequence[int]) -> dict[int, Verdict]:
        """Those that have been deleted or pruned are left out."""
        query = """
            SELECT n, verdict FROM json_each(?) AS asked CROSS JOIN threads ON n = asked.value
            CROSS JOIN whole ON thread = n AND whole.as_of = threads.as_of
            WHERE NOT deleted ORDER BY asked.key
        """
        rows = self._rows(query, (to_json(threads).decode(),))
        return {n: Verdict.model_validate_json(verdict) for n, verdict in rows}

    def everything(self, wanted: Filter) -> Iterator[list[Verdict]]:
        # All of them are sooner sorted than fetched one by one along the order's index.
        threads = [n for (n,) in self._rows(*_in_order(wanted, sort=True))]
        for start in range(0, len(threads), _CHUNK):
            yield list(self.current(threads[start : start + _CHUNK]).values())

    def sources(self, feed: str, limit: int) -> list[tuple[str, str, int, float, int, str | None]]:
        """Return the latest threads: id, text, time, priority, replies and label."""
        query = """
            SELECT id, json_extract(body, '$.source.text'), created, priority,
                json_extract(body, '$.replies'), label
            FROM threads
            CROSS JOIN verdicts ON verdicts.thread = n AND verdicts.as_of = threads.as_of
            CROSS JOIN bodies ON bodies.thread = n AND bodies.digest = verdicts.digest
            WHERE +feed = ? AND priority NOT NULL AND NOT json_extract(body, '$.by_authority')
            ORDER BY created DESC LIMIT ?
        """
        return self._rows(query, (feed, limit))

    def find(self, thread_id: str, feed: str | None) -> Found | None:
        """Without a feed, it is the live thread of this id, or else the latest replay's."""
        rows = self._rows(
            "SELECT n, feed, heard, deleted FROM threads WHERE id = ? AND feed = coalesce(?, feed) "
            "AND (deleted OR priority NOT NULL) ORDER BY feed = ? DESC, n DESC LIMIT 1",
            (thread_id, feed or None, LIVE),
        )
        return Found(*rows[0]) if rows else None

    def history(self, n: int) -> list[Verdict]:
        rows = self._rows("SELECT verdict FROM whole WHERE thread = ? ORDER BY as_of", (n,))
        return [Verdict.model_validate_json(verdict) for (verdict,) in rows]

    def trend(self, n: int, veracity: Veracity) -> list[float]:
        query = """
            SELECT json_extract(body, '$.probabilities.' || ?)
            FROM verdicts JOIN bodies USING (thread, digest) WHERE thread = ? ORDER BY as_of
        """
        return [probability for (probability,) in self._rows(query, (veracity, n))]

    def replies_since(self, n: int, verdict: Verdict) -> int:
        values = {"n": n, "as_of": times.to_micros(verdict.as_of)}
        return int(self._value(f"SELECT count(*) {_REPLIES} AND at > :as_of", values))

    def reply_counts(self, n: int) -> dict[Stance, int]:
        return dict(self._rows(f"SELECT stance, count(*) {_REPLIES} GROUP BY stance", {"n": n}))

    def replies(
        self, n: int, stance: Stance | None, limit: int, offset: int = 0
    ) -> list[StancedPost]:
        """The earliest come first."""
        rows = self._rows(
            f"SELECT at, body {_REPLIES} AND stance = coalesce(:stance, stance) "
            "ORDER BY at, id LIMIT :limit OFFSET :offset",
            {"n": n, "stance": stance, "limit": limit, "offset": offset},
        )
        return [_dated(StancedPost.model_validate_json(body), at) for at, body in rows]

    def all_posts(self) -> Iterator[list[Post]]:
        query, last = "SELECT rowid, at, body FROM posts WHERE rowid > ? ORDER BY rowid LIMIT ?", 0
        while rows := self._rows(query, (last, _CHUNK)):
            yield [_dated(Post.model_validate_json(body), at) for _, at, body in rows]
            last = rows[-1][0]

    def all_findings(self) -> list[Finding]:
        rows = self._rows("SELECT body FROM findings")
        return [Finding.model_validate_json(body) for (body,) in rows]

    def log_end(self) -> tuple[str, int]:
        """Return the epoch, and the number of the last verdict that was stored."""
        return self._value("SELECT epoch FROM about"), self._ever("verdicts")

    def log(self, after: int, limit: int) -> list[tuple[int, str, str, str]]:
        """Return verdicts in the order that they came: number, feed, thread and JSON."""
        query = """
            SELECT seq, feed, id, verdict FROM whole CROSS JOIN threads ON n = thread
            WHERE seq > ? ORDER BY seq LIMIT ?
        """
        return self._rows(query, (after, limit))

    def feeds(self) -> list[Feed]:
        """The live feed comes first, and then the latest."""
        query = """
            SELECT name, (SELECT count(*) FROM threads WHERE feed = name AND priority NOT NULL),
            clock, heard FROM feeds ORDER BY name = ? DESC, rowid DESC
        """
        return [Feed(*row) for row in self._rows(query, (LIVE,))]

    def platforms(self) -> list[str]:
        query = """
            SELECT DISTINCT platform FROM (
                SELECT DISTINCT feed, platform FROM threads WHERE priority NOT NULL
            ) WHERE platform NOT NULL ORDER BY platform LIMIT 100
        """
        return [platform for (platform,) in self._rows(query)]

    def model(self) -> str | None:
        """The one that gave the latest verdict."""
        name: str | None = self._value("SELECT model FROM about")
        return name

    def rejections(self, limit: int) -> tuple[int, list[tuple[int, str, str, str]]]:
        """Return how many there have been, and the latest: time, place, reason and excerpt."""
        rows = self._rows("SELECT * FROM rejections ORDER BY n DESC LIMIT ?", (limit,))
        return self._ever("rejections"), [row[1:] for row in rows]

    def waiting_alerts(self) -> int:
        return int(self._value("SELECT count(*) FROM alerts"))

    def _ever(self, table: str) -> int:
        return int(self._value("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)) or 0)


def _in_order(wanted: Filter, sort: bool) -> tuple[str, dict[str, object]]:
    where, values = wanted.where()
    table = "threads NOT INDEXED" if sort else "threads"
    return f"SELECT n FROM {table} WHERE {where} ORDER BY {wanted.order_by}", values


def _dated(post: AnyPost, at: int | None) -> AnyPost:
    """An edit does not move a post from the earliest time that any version gave."""
    if at is not None:
        post.created_at = times.from_micros(at)
    return post
