"""Reading the verdict topic."""

import logging
import math
import time
from collections.abc import AsyncGenerator, Callable

from aiokafka import TopicPartition

from model.errors import BadMessageError, UserError
from model.messages import Verdict, validate
from replay.kafka import Kafka
from streamer.cluster.connect import Pulse

log = logging.getLogger(__name__)


async def subscribe(
    kafka: Kafka,
    wanted: Callable[[Verdict], bool],
    *,
    from_start: bool,
    idle_seconds: float = math.inf,
) -> AsyncGenerator[list[Verdict], None]:
    """Yield verdicts as they come, and an empty list on connecting and whenever none does.

    Ends when it has caught up and nothing wanted has come for `idle_seconds`.
    """
    await kafka.create_topics()
    topic = kafka.topic("verdicts")
    async with kafka.consumer(topic) as consumer:
        places: list[TopicPartition] = list(consumer.assignment())
        ends = await consumer.end_offsets(places)
        if not from_start:
            for place, end in ends.items():
                consumer.seek(place, end)
        log.info("Watching %s from %s", topic, "the start" if from_start else "now")
        yield []
        active, pulse = time.monotonic(), Pulse(kafka)
        while True:
            fetched = await consumer.getmany(timeout_ms=100)
            verdicts = []
            for record in (record for records in fetched.values() for record in records):
                try:
                    verdict = validate(Verdict, record.value or b"")
                except BadMessageError as error:
                    log.warning("Offset %d of %s is no verdict: %s", record.offset, topic, error)
                    continue
                if wanted(verdict):
                    verdicts.append(verdict)
            yield verdicts
            if verdicts or any([await consumer.position(place) < ends[place] for place in places]):
                active = time.monotonic()
            elif time.monotonic() - active >= idle_seconds:
                if await kafka.answers():
                    return
                raise UserError(f"Kafka at {kafka.address} has gone, so verdicts may be missing.")
            await pulse.beat()
