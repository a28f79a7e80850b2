"""Checking that the stored state has missed no record."""

from collections.abc import Mapping, Sequence

from aiokafka import AIOKafkaConsumer, TopicPartition

from model.errors import UserError


class Continuity:
    """Offsets skip for good reasons too: transaction markers, and retention. So it asks Kafka."""

    def __init__(self, probe: AIOKafkaConsumer) -> None:
        self._probe = probe

    async def check_not_ahead(self, partition: int, stored: Mapping[str, int]) -> None:
        """Raise if the state has read records that Kafka does not have."""
        for topic, offset in stored.items():
            place = TopicPartition(topic, partition)
            if offset > (await self._probe.end_offsets([place]))[place]:
                raise UserError(
                    f"the state in Redis has read further than {topic} goes, so Kafka was wiped "
                    "or is another cluster. Start afresh under another RUMORWATCH_NAMESPACE."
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
        self._probe.assign([place])
        try:
            self._probe.seek(place, start)  # past retention, this moves on to the earliest record
            while await self._probe.position(place) < end:
                if records := (await self._probe.getmany(timeout_ms=100, max_records=1)).get(place):
                    return bool(records[0].offset < end)
            return False
        finally:
            self._probe.unsubscribe()
