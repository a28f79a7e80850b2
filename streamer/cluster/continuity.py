"""Checking that the stored state has missed no record, and belongs with these topics."""

import asyncio
import logging
from collections.abc import Sequence

from aiokafka import AIOKafkaConsumer, TopicPartition

from model.errors import UserError
from replay.kafka import Kafka, committed_offsets
from streamer.engine.state import PartitionHead
from streamer.engine.tracker import Tracker

_SKEW_MILLISECONDS = 1000  # between the clocks of brokers that lead a partition in turn

log = logging.getLogger(__name__)


class Continuity:
    """Offsets skip for good reasons too: transaction markers, and retention. So it asks Kafka."""

    def __init__(self, kafka: Kafka, probe: AIOKafkaConsumer, tracker: Tracker) -> None:
        self._kafka, self._probe, self._tracker = kafka, probe, tracker
        self._probing = asyncio.Lock()
        self._mourned: dict[TopicPartition, int] = {}

    async def audit(self, partitions: Sequence[int]) -> None:
        """Raise if either Redis or Kafka has lost what the other remembers."""
        topics = self._kafka.topic("posts"), self._kafka.topic("findings")
        places = [TopicPartition(topic, each) for each in partitions for topic in topics]
        # In this order, so that another agent's progress cannot pass for a loss.
        async with self._kafka.admin() as admin:
            committed = await committed_offsets(admin, self._kafka.group("agent"), places)
        heads = {each: await asyncio.to_thread(self._tracker.head, each) for each in partitions}
        await self._check_same_topics({place: heads[place.partition] for place in places})
        for place in places:
            stored = heads[place.partition].offsets.get(place.topic, 0)
            await self.check(place, stored, [committed[place]])

    async def _check_same_topics(self, heads: dict[TopicPartition, PartitionHead]) -> None:
        """A topic that was made again is shorter, or has later records at the same offsets."""
        ends = await self._probe.end_offsets([*heads])
        anchors = {p: head.anchors[p.topic] for p, head in heads.items() if p.topic in head.anchors}
        since = {place: stamp + _SKEW_MILLISECONDS for place, (_, stamp) in anchors.items()}
        later = await self._probe.offsets_for_times(since) if since else {}
        for place, head in heads.items():
            is_other = (first := later.get(place)) and first.offset <= anchors[place][0]
            if is_other or head.offsets.get(place.topic, 0) > ends[place]:
                raise UserError(
                    f"the state in Redis has read records that {place.topic} lacks, so Kafka was "
                    "wiped or is another cluster. Start afresh under another RUMORWATCH_NAMESPACE."
                )

    async def check(self, place: TopicPartition, expected: int, offsets: Sequence[int]) -> None:
        """Raise if a record lies between what the state has read and what has now arrived."""
        for offset in offsets:
            if offset > expected and await self.has_records(place, expected, offset):
                raise UserError(
                    f"the state in Redis lacks offsets {expected} to {offset - 1} of {place.topic} "
                    f"partition {place.partition}, so its counts would be wrong. If Redis was "
                    "wiped or rolled back, stop the agents and workers, and run "
                    "`rumorwatch rebuild`."
                )
            expected = max(expected, offset + 1)

    async def has_records(self, place: TopicPartition, start: int, end: int) -> bool:
        oldest = (await self._probe.beginning_offsets([place]))[place]
        if oldest > max(start, self._mourned.get(place, 0)):
            self._mourned[place] = oldest
            log.warning(
                "Offsets %d to %d of %s partition %d passed their retention unread, and are lost.",
                *(start, oldest - 1, *place),
            )
        async with self._probing:
            self._probe.assign([place])
            try:
                self._probe.seek(place, max(start, oldest))
                while await self._probe.position(place) < end:
                    fetched = await self._probe.getmany(timeout_ms=100, max_records=1)
                    if records := fetched.get(place):
                        return bool(records[0].offset < end)
                return False
            finally:
                self._probe.unsubscribe()
