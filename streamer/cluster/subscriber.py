"""Reading the verdict topic."""

import logging
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from functools import partial
from typing import TypeVar

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from model.errors import BadMessageError, UserError
from model.messages import Verdict, validate
from replay.kafka import Kafka

Parsed = TypeVar("Parsed")

log = logging.getLogger(__name__)


def parsed(parse: Callable[[bytes], Parsed], records: Iterable[ConsumerRecord]) -> list[Parsed]:
    messages = []
    for record in records:
        try:
            messages.append(parse(record.value or b""))
        except BadMessageError as error:
            log.warning("Skipped offset %d of %s: %s", record.offset, record.topic, error)
    return messages


async def fetch(consumer: AIOKafkaConsumer, milliseconds: int) -> list[ConsumerRecord]:
    fetched = await consumer.getmany(timeout_ms=milliseconds)
    return [record for records in fetched.values() for record in records]


async def so_far(consumer: AIOKafkaConsumer) -> AsyncIterator[list[ConsumerRecord]]:
    ends = await consumer.end_offsets(list(consumer.assignment()))
    while await _is_behind(consumer, ends):
        yield await fetch(consumer, 200)


async def subscribe(
    kafka: Kafka,
    wanted: Callable[[Verdict], bool],
    *,
    from_start: bool,
    group: str | None = None,
    idle_seconds: float = math.inf,
) -> AsyncGenerator[list[Verdict], None]:
    """Yield verdicts as they come, and an empty list on connecting and whenever none does.

    A group's place moves past a list when the next is asked for. It ends when it has caught up
    and nothing wanted has come for `idle_seconds`.
    """
    topic = kafka.topic("verdicts")
    await kafka.create_topics()
    # It joins no group, so that a restart waits for no rebalance. It only keeps offsets there.
    async with kafka.consumer(group_id=group and kafka.group(f"watch.{group}")) as consumer:
        places = await kafka.places("verdicts")
        consumer.assign(places)
        ends = await consumer.end_offsets(places)
        begins = await consumer.beginning_offsets(places) if from_start else ends
        kept = {place: await consumer.committed(place) if group else None for place in places}
        for place, offset in kept.items():
            consumer.seek(place, begins[place] if offset is None else offset)
        resumed = any(offset is not None for offset in kept.values())
        start = "where it stopped" if resumed else "the start" if from_start else "now"
        if group:
            await consumer.commit({p: await consumer.position(p) for p in places})
        log.info("Watching %s from %s", topic, start)
        yield []
        active = time.monotonic()
        while True:
            fetched = await consumer.getmany(timeout_ms=100)
            records = (record for each in fetched.values() for record in each)
            yield (verdicts := [*filter(wanted, parsed(partial(validate, Verdict), records))])
            if group and fetched:
                await consumer.commit({p: each[-1].offset + 1 for p, each in fetched.items()})
            if verdicts or await _is_behind(consumer, ends):
                active = time.monotonic()
            elif time.monotonic() - active >= idle_seconds:
                if await kafka.answers():
                    return
                raise UserError(f"Kafka at {kafka.address} has gone, so verdicts may be missing.")


async def _is_behind(consumer: AIOKafkaConsumer, ends: dict[TopicPartition, int]) -> bool:
    return any([await consumer.position(place) < end for place, end in ends.items()])
