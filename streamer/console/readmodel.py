"""Keeping the read model in step with the messages. Their order and repeats change nothing."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from pydantic_core import to_json

from model import times
from model.messages import Finding, Post, StancedPost, Verdict
from model.times import to_micros
from streamer.console.alerts import AlertRule
from streamer.console.database import Database
from streamer.console.filters import searchable

_MOMENT = {"as_of", "checkpoint_minutes", "revision"}
_REJECTIONS_KEPT = 1000
_PRUNED_AT_ONCE = 500

_TAKE_VERDICT = """
REPLACE INTO verdicts (thread, as_of, revision, moment, digest)
SELECT :n, :as_of, :revision, :moment, :digest WHERE NOT EXISTS (
    SELECT 1 FROM verdicts WHERE thread = :n AND as_of = :as_of AND revision >= :revision)
"""
_TAKE_POST = """
INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    at = min(at, excluded.at),
    stance = iif(excluded.version > version, excluded.stance, stance),
    body = iif(excluded.version > version, excluded.body, body),
    version = max(version, excluded.version)
"""

OfThread = TypeVar("OfThread", Post, Verdict, Finding)


class Position(NamedTuple):
    next: int
    stamp: int | None
    alerts_from: int


class Rejected(NamedTuple):
    place: str
    reason: str
    excerpt: str


@dataclass
class News:
    """One transaction."""

    verdicts: Sequence[Verdict] = ()
    posts: Sequence[Post] = ()  # each with its stance, or a deletion
    findings: Sequence[Finding] = ()
    rejections: Sequence[Rejected] = ()
    positions: Mapping[tuple[str, int], Position] = field(default_factory=dict)
    heard: int = field(default_factory=times.now)
    may_alert: bool = True


@dataclass
class _Thread:
    n: int
    deleted: bool
    urgent: bool
    as_of: int | None
    revision: int | None
    label: str | None


class ReadModel:
    def __init__(self, database: Database, rule: AlertRule | None = None) -> None:
        self._database, self._rule = database, rule

    def take(self, news: News) -> None:
        with self._database.writing() as db:
            for key, posts in _by_thread(news.posts).items():
                _take_posts(db, _open(db, key, news.heard), posts)
            for key, verdicts in _by_thread(news.verdicts).items():
                self._take_verdicts(db, _open(db, key, news.heard), verdicts, news)
            for key, findings in _by_thread(news.findings).items():
                if not (thread := _open(db, key, news.heard)).deleted:
                    rows = ((thread.n, each.id, each.model_dump_json()) for each in findings)
                    db.executemany("REPLACE INTO findings VALUES (?, ?, ?)", rows)
            db.executemany(
                "INSERT INTO rejections VALUES (NULL, ?, ?, ?, ?)",
                ((news.heard, *each) for each in news.rejections),
            )
            db.execute(
                "DELETE FROM rejections WHERE n <= (SELECT max(n) FROM rejections) - ?",
                (_REJECTIONS_KEPT,),
            )
            _move(db, news.positions)

    def positions(self) -> dict[tuple[str, int], Position]:
        rows = self._database.rows("SELECT * FROM positions")
        return {(topic, part): Position(*position) for topic, part, *position in rows}

    def start_again(self, positions: Mapping[tuple[str, int], Position]) -> None:
        """Forget all that the topics can give again."""
        with self._database.writing() as db:
            for table in ("verdicts", "posts", "threads", "feeds", "rejections", "positions"):
                db.execute(f"DELETE FROM {table}")
            db.execute("DELETE FROM sqlite_sequence WHERE name = 'rejections'")
            db.execute("UPDATE about SET epoch = lower(hex(randomblob(4)))")
            _move(db, positions)

    def prune(self, before: int) -> bool:
        """Drop some of what has had no news since then, and say whether there is more."""
        with self._database.writing() as db:
            dropped = db.execute(
                "DELETE FROM threads WHERE n IN (SELECT n FROM threads WHERE heard < ? LIMIT ?)",
                (before, _PRUNED_AT_ONCE),
            ).rowcount
            for table in ("rejections", "alerts"):
                db.execute(f"DELETE FROM {table} WHERE heard < ?", (before,))
            db.execute(
                "DELETE FROM feeds WHERE heard < ? AND NOT EXISTS "
                "(SELECT 1 FROM threads WHERE feed = name AND priority NOT NULL)",
                (before,),
            )
        self._database.flush()
        return dropped == _PRUNED_AT_ONCE

    def _take_verdicts(
        self, db: sqlite3.Connection, thread: _Thread, verdicts: list[Verdict], news: News
    ) -> None:
        current = None
        for verdict in verdicts:
            if verdict.deleted:
                _end(db, thread)
            if thread.deleted == verdict.deleted and _store(db, thread, verdict):
                if verdict.revision:
                    _reword_alerts(db, verdict)
                moment = to_micros(verdict.as_of), verdict.revision
                if thread.as_of is None or moment > (thread.as_of, thread.revision or 0):
                    self._alert(db, thread, verdict, news)
                    (thread.as_of, thread.revision), current = moment, verdict
                    thread.label = verdict.label
        db.execute(
            "DELETE FROM bodies WHERE thread = :n "
            "AND digest NOT IN (SELECT digest FROM verdicts WHERE thread = :n)",
            {"n": thread.n},
        )
        if current and not thread.deleted:
            _make_current(db, thread, current, news.heard)

    def _alert(self, db: sqlite3.Connection, thread: _Thread, verdict: Verdict, news: News) -> None:
        if self._rule and not verdict.deleted:
            as_of = to_micros(verdict.as_of)
            alerts, thread.urgent = self._rule.apply(verdict, thread.label, thread.urgent)
            db.executemany(
                "INSERT INTO alerts (feed, id, as_of, heard, body) VALUES (?, ?, ?, ?, ?)",
                (
                    (verdict.feed, verdict.thread_id, as_of, news.heard, alert.model_dump_json())
                    for alert in alerts
                    if news.may_alert
                ),
            )


def _by_thread(messages: Iterable[OfThread]) -> dict[tuple[str, str], list[OfThread]]:
    groups = defaultdict(list)
    for message in messages:
        groups[message.feed, message.thread_id].append(message)
    return groups


def _open(db: sqlite3.Connection, key: tuple[str, str], heard: int) -> _Thread:
    query = """
        INSERT INTO threads (feed, id, heard) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET heard = max(heard + 1, excluded.heard)
        RETURNING n, deleted, urgent, as_of, revision, label
    """
    return _Thread(*db.execute(query, (*key, heard)).fetchone())


def _move(db: sqlite3.Connection, positions: Mapping[tuple[str, int], Position]) -> None:
    rows = ((*place, *position) for place, position in positions.items())
    db.executemany("REPLACE INTO positions VALUES (?, ?, ?, ?, ?)", rows)


def _store(db: sqlite3.Connection, thread: _Thread, verdict: Verdict) -> bool:
    """Say whether it was news."""
    body = verdict.model_dump_json(exclude=_MOMENT)
    digest = hashlib.blake2b(body.encode(), digest_size=12).digest()
    row = {
        "n": thread.n,
        "as_of": to_micros(verdict.as_of),
        "revision": verdict.revision,
        "moment": verdict.model_dump_json(include=_MOMENT),
        "digest": digest,
    }
    db.execute("INSERT OR IGNORE INTO bodies VALUES (?, ?, ?)", (thread.n, digest, body))
    return bool(db.execute(_TAKE_VERDICT, row).rowcount)


def _reword_alerts(db: sqlite3.Connection, verdict: Verdict) -> None:
    """An alert that still waits must not send text that has since been edited or deleted."""
    db.execute(
        "UPDATE alerts SET body = json_set(body, '$.verdict.source', json(?), "
        "'$.verdict.reasons', json(?)) WHERE id = ? AND feed = ? AND as_of = ?",
        (
            *(to_json(part).decode() for part in (verdict.source, verdict.reasons)),
            *(verdict.thread_id, verdict.feed, to_micros(verdict.as_of)),
        ),
    )


def _make_current(db: sqlite3.Connection, thread: _Thread, verdict: Verdict, heard: int) -> None:
    source = verdict.source
    db.execute(
        "UPDATE threads SET urgent = :urgent, as_of = :as_of, revision = :revision, "
        "label = :label, priority = :priority, platform = :platform, created = :created, "
        "words = :words WHERE n = :n",
        vars(thread)
        | {
            "priority": verdict.priority,
            "platform": source.platform,
            "created": to_micros(source.created_at),
            "words": searchable(f"{source.text} @{source.author or ''} {verdict.thread_id}"),
        },
    )
    db.execute(
        "INSERT INTO feeds VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
        "SET clock = max(clock, excluded.clock), heard = max(heard, excluded.heard)",
        (verdict.feed, thread.as_of, heard),
    )
    db.execute("UPDATE about SET model = ?", (verdict.model,))


def _take_posts(db: sqlite3.Connection, thread: _Thread, posts: list[Post]) -> None:
    if any(post.is_source and post.deleted for post in posts):
        _end(db, thread)
    kept = (p for p in posts if p.deleted or (isinstance(p, StancedPost) and not thread.deleted))
    db.executemany(_TAKE_POST, (_post_row(thread.n, post) for post in kept))


def _post_row(n: int, post: Post) -> tuple[object, ...]:
    if post.deleted:
        ids = Post(id=post.id, thread_id=post.thread_id, feed=post.feed, deleted=True)
        return n, post.id, not post.is_source, None, None, b"\xff", ids.to_json().decode()
    assert post.created_at
    # As bytes it sorts like the engine's `Version`, and under a deletion's.
    edited = to_micros(post.edited_at) + times.END_OF_TIME if post.edited_at else 0
    parent = "" if post.parent_id == post.thread_id else post.parent_id or ""
    version = edited.to_bytes(8) + f"{post.text}\0{parent}\0{post.stance}".encode()
    at = to_micros(post.created_at)
    return n, post.id, not post.is_source, at, post.stance, version, post.to_json().decode()


def _end(db: sqlite3.Connection, thread: _Thread) -> None:
    """Drop every text of a thread whose source is deleted."""
    if not thread.deleted:
        thread.deleted, values = True, (thread.n,)
        for table in ("verdicts", "bodies", "findings"):
            db.execute(f"DELETE FROM {table} WHERE thread = ?", values)
        db.execute("DELETE FROM posts WHERE thread = ? AND stance NOT NULL", values)
        db.execute(
            "DELETE FROM alerts WHERE (id, feed) = (SELECT id, feed FROM threads WHERE n = ?)",
            values,
        )
        db.execute(
            "UPDATE threads SET deleted = 1, priority = NULL, words = NULL WHERE n = ?", values
        )
