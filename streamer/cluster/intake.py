"""Decoding one partition's records into posts, ticks, findings and rejections."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from model.errors import BadMessageError
from model.messages import (
    EXCERPT_BYTES,
    LIVE,
    Finding,
    Post,
    Rejection,
    Tick,
    check_live_age,
    parse_object,
    validate,
)
from model.times import END_OF_TIME, now, to_micros
from replay.kafka import partition_of


class Record(Protocol):
    topic: str
    partition: int
    offset: int
    value: bytes | None


@dataclass
class Arrival:
    """A record, and when the broker took it."""

    topic: str
    partition: int
    offset: int
    value: bytes | None
    stamp: int  # in milliseconds, by the broker's clock

    @classmethod
    def of(cls, record: Any, per_second: int = 1000) -> Self:
        """aiokafka counts a record's time in milliseconds, and Faust in seconds."""
        stamp = round(record.timestamp * 1000 / per_second)
        return cls(record.topic, record.partition, record.offset, record.value, stamp)


def rejection(record: Record, error: BadMessageError) -> Rejection:
    return Rejection(
        topic=record.topic,
        partition=record.partition,
        offset=record.offset,
        reason=str(error),
        excerpt=(record.value or b"")[:EXCERPT_BYTES].decode(errors="replace"),
    )


@dataclass
class Intake:
    posts: list[Post] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    ticks: dict[str, int] = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)
    offsets: dict[str, list[int]] = field(default_factory=dict)
    anchors: dict[str, tuple[int, int]] = field(default_factory=dict)  # as the state keeps them
    # The live feed's clock while there is more to read.
    backlog_clock: int = -END_OF_TIME


def decode(arrivals: Iterable[Arrival], findings_topic: str, partitions: int) -> dict[int, Intake]:
    """Sort records by partition and kind. A bad one becomes a rejection, and stops nothing."""
    intakes: dict[int, Intake] = {}
    for arrival in arrivals:
        intake = intakes.setdefault(arrival.partition, Intake())
        intake.offsets.setdefault(arrival.topic, []).append(arrival.offset)
        offset, stamp = intake.anchors.get(arrival.topic, (0, 0))
        intake.anchors[arrival.topic] = max(offset, arrival.offset), max(stamp, arrival.stamp)
        try:
            message = _parse(arrival.value, is_finding=arrival.topic == findings_topic)
            if isinstance(message, Tick):
                tick = max(to_micros(message.tick), intake.ticks.get(message.feed, -END_OF_TIME))
                intake.ticks[message.feed] = tick
                continue
            _check_partition(message.thread_id, arrival.partition, partitions)
            if isinstance(message, Finding):
                intake.findings.append(message)
                continue
            if message.feed == LIVE and message.created_at:
                created = to_micros(message.created_at)
                received = min(arrival.stamp * 1000, now())
                check_live_age(message, received)
                # More may follow with the same time, and a post's own time alone is not trusted.
                reached = min(created, received) - 1
                intake.backlog_clock = max(intake.backlog_clock, reached)
            intake.posts.append(message)
        except BadMessageError as error:
            intake.rejections.append(rejection(arrival, error))
    return intakes


def _parse(value: bytes | None, *, is_finding: bool) -> Post | Tick | Finding:
    if not value:
        raise BadMessageError('no value. To retract a post, send it with "deleted": true.')
    record = parse_object(value)
    if is_finding:
        return validate(Finding, record)
    if "tick" not in record or "id" in record:
        return validate(Post, record)
    tick = validate(Tick, record)
    if tick.feed == LIVE:
        raise BadMessageError("the live feed follows the wall clock, and takes no ticks")
    return tick


def _check_partition(thread_id: str, partition: int, partitions: int) -> None:
    if (expected := partition_of(thread_id, partitions)) != partition:
        raise BadMessageError(
            f"its thread belongs on partition {expected}. Key each record by thread_id, "
            "and in librdkafka producers set partitioner=murmur2_random."
        )
