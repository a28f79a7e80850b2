"""What the agent does with a batch: decode, encode, store, publish, acknowledge."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

import redis
from aiokafka import AIOKafkaProducer, TopicPartition
from tenacity import RetryCallState, retry, retry_if_exception_type, wait_exponential

from model import times
from model.errors import UserError
from model.messages import LIVE
from model.stance import Reader, Reading
from replay.kafka import Kafka, Outgoing, send_all
from streamer.cluster.continuity import Continuity
from streamer.cluster.intake import Arrival, Intake, decode
from streamer.cluster.metrics import AgentMetrics
from streamer.cluster.vitals import Vitals
from streamer.engine.tracker import Batch, Tracker
from streamer.stores.redis import failure_of

# After this long without a record, the rest of a partition is transaction markers or lost state.
_SILENCE = 2 * times.SECOND
_AUDIT_SECONDS = 10

log = logging.getLogger(__name__)


class Membership(Protocol):
    """The agent's place in its consumer group."""

    def ends(self) -> Mapping[int, int | None]:
        """Return our partitions of `.posts`, each with its end offset if that is known yet."""

    async def acknowledge(self, offsets: Mapping[TopicPartition, int]) -> None: ...


@dataclass
class Encoded:
    intakes: dict[int, Intake] = field(default_factory=dict)
    readings: dict[int, list[Reading]] = field(default_factory=dict)


def _note_outage(attempt: RetryCallState) -> None:
    assert attempt.outcome is not None
    attempt.args[0].vitals.lose("Redis", failure_of(attempt.outcome.exception()))


_waiting_for_redis = retry(
    retry=retry_if_exception_type(redis.RedisError),
    wait=wait_exponential(multiplier=0.2, max=2),
    before_sleep=_note_outage,
)


@dataclass
class Pipeline:
    kafka: Kafka
    partitions: int
    reader: Reader
    tracker: Tracker
    producer: AIOKafkaProducer
    continuity: Continuity
    membership: Membership
    vitals: Vitals
    _last_heard: dict[int, int] = field(default_factory=dict)
    _owned: set[int] = field(default_factory=set)
    _reached: dict[int, dict[str, int]] = field(default_factory=dict)  # the state may not go back

    def __post_init__(self) -> None:
        self._metrics = AgentMetrics(self.vitals.registry)
        self._metrics.lag.set_function(self._lag)

    def _lag(self) -> int:
        posts, ends = self.kafka.topic("posts"), self.membership.ends()
        stored = {each: self._reached.get(each, {}).get(posts, 0) for each in ends}
        return sum(max(0, (end or 0) - stored[each]) for each, end in ends.items())

    def encode(self, arrivals: Sequence[Arrival]) -> Encoded:
        # 1. Decode.
        intakes = decode(arrivals, self.kafka.topic("findings"), self.partitions)
        # 2. Encode, all partitions at once.
        readings = iter(self.reader.read([p for intake in intakes.values() for p in intake.posts]))
        return Encoded(
            intakes, {each: [next(readings) for _ in intakes[each].posts] for each in intakes}
        )

    async def settle(self, batch: Encoded) -> None:
        """Finish a batch. Partitions with nothing in it still have their live clocks moved."""
        # 3. Store, and publish the checkpoints that were stored with the state.
        ends, reached = self.membership.ends(), dict[TopicPartition, int]()
        partitions = sorted(ends.keys() | batch.intakes.keys())
        rejections = sum(len(intake.rejections) for intake in batch.intakes.values())
        if rejections or max(partitions, default=0) >= self.partitions:
            await self._check_partitions()
        await self._take_over(partitions)
        for partition in partitions:
            intake = batch.intakes.get(partition, Intake())
            readings = batch.readings.get(partition, [])
            offsets = await self._advance(partition, intake, readings, ends.get(partition))
            self.vitals.regain("Redis")
            reached |= {TopicPartition(topic, partition): at for topic, at in offsets.items()}

        # 4. Publish what follows from the records alone, and so comes again if they do.
        stances, rejected = self.kafka.topic("stances"), self.kafka.topic("rejected")
        messages = []
        for partition, intake in batch.intakes.items():
            for reading in batch.readings[partition]:
                post = reading.counted
                messages.append(Outgoing(stances, post.thread_id, post.to_json()))
            for bad in intake.rejections:
                messages.append(Outgoing(rejected, None, bad.model_dump_json().encode()))
            if intake.rejections:
                count, first = len(intake.rejections), intake.rejections[0].reason
                log.warning("Sent %d to %s. The first: %s", count, rejected, first)
        await send_all(self.producer, messages)

        # 5. Acknowledge.
        await self.membership.acknowledge(reached)
        self._metrics.count(each for readings in batch.readings.values() for each in readings)
        self._metrics.rejected.inc(rejections)

    async def _check_partitions(self) -> None:
        """Once partitions are added, good posts seem to be on the wrong ones."""
        if (count := len(await self.kafka.places("posts"))) > self.partitions:
            raise UserError(
                f"{self.kafka.topic('posts')} went from {self.partitions} partitions to {count}, "
                "which splits its threads. Start afresh under another RUMORWATCH_NAMESPACE."
            )

    async def keep_auditing(self) -> None:
        """Apart from the batches, since none may come from topics that were made again."""
        while True:
            await asyncio.sleep(_AUDIT_SECONDS)
            with suppress(redis.RedisError):  # the next batch tells of that
                await self.continuity.audit(range(self.partitions))

    @_waiting_for_redis
    async def _take_over(self, partitions: list[int]) -> None:
        """The last owner of a partition may have stopped because its state was lost."""
        if new := [each for each in partitions if each not in self._owned]:
            await self.continuity.audit(new)
        self._owned = set(partitions)

    @_waiting_for_redis
    async def _advance(
        self, partition: int, intake: Intake, readings: list[Reading], end: int | None
    ) -> dict[str, int]:
        """Return the next offset of each topic that has moved."""
        stored = await asyncio.to_thread(self.tracker.offsets, partition)
        for topic, arrived in intake.offsets.items():
            place = TopicPartition(topic, partition)
            await self.continuity.check(place, stored.get(topic, 0), arrived)
        offsets = {topic: max(arrived) + 1 for topic, arrived in intake.offsets.items()}

        posts, now = self.kafka.topic("posts"), times.now()
        position = max(stored.get(posts, 0), offsets.get(posts, 0))
        if posts in offsets or end is None or position >= end:
            self._last_heard[partition] = now
        elif now - self._last_heard.setdefault(partition, now) > _SILENCE:
            self._last_heard[partition] = now
            if await self._nothing_left(TopicPartition(posts, partition), end):
                position = offsets[posts] = end
        live = now if end is not None and position >= end else intake.backlog_clock

        batch = Batch(readings, intake.findings, intake.ticks, {LIVE: live}, offsets)
        batch.anchors, batch.follows = intake.anchors, self._reach(partition, stored)
        topic = self.kafka.topic("checkpoints")
        due = self.tracker.advance(partition, batch)
        while checkpoints := await asyncio.to_thread(next, due, None):
            messages = (Outgoing(topic, each.thread_id, each.encoded) for each in checkpoints)
            await send_all(self.producer, messages)
        self._reach(partition, offsets)
        return offsets

    def _reach(self, partition: int, offsets: dict[str, int]) -> dict[str, int]:
        reached = self._reached.setdefault(partition, {})
        reached |= {topic: max(at, reached.get(topic, 0)) for topic, at in offsets.items()}
        return reached

    async def _nothing_left(self, place: TopicPartition, end: int) -> bool:
        """Find out why no record comes, though the state has not reached the partition's end."""
        await self.continuity.audit([place.partition])
        stored = await asyncio.to_thread(self.tracker.offsets, place.partition)
        return not await self.continuity.has_records(place, stored.get(place.topic, 0), end)
