"""The matcher as a task in a worker: accepted posts in, findings out.

A statement may bear on a thread of any partition, so one worker reads them all. Kafka chooses
which, and the others stand by.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from aiokafka import AIOKafkaConsumer, TopicPartition

from model.errors import BadMessageError
from model.messages import Finding, Message, Post, validate
from replay.kafka import Kafka, Outgoing, send_all
from streamer.cluster.connect import SESSION_SECONDS, until_one_ends

if TYPE_CHECKING:
    from streamer.matcher.matcher import Matcher

_IDLE_MILLISECONDS = 200
_READING_SECONDS = 1  # at most, between two steps of matching

log = logging.getLogger(__name__)


async def run_matcher(kafka: Kafka, new_matcher: "Callable[[], Matcher]") -> None:
    seat = TopicPartition(kafka.topic("resolutions"), 0)
    group = {"group_id": kafka.group("matcher"), "session_timeout_ms": SESSION_SECONDS * 1000}
    async with kafka.consumer(**group) as member:
        member.subscribe([seat.topic])

        async def until_seated(seated: bool) -> None:
            while (seat in member.assignment()) != seated:
                await member.getmany(timeout_ms=_IDLE_MILLISECONDS)

        # One thread, so that a step that outlives its task ends before the next task's first.
        with ThreadPoolExecutor(1, thread_name_prefix="matcher") as thread:
            while True:
                await until_seated(True)
                await until_one_ends(until_seated(False), _match(kafka, new_matcher, thread))


async def _match(kafka: Kafka, new_matcher: "Callable[[], Matcher]", thread: Executor) -> None:
    run = asyncio.get_running_loop().run_in_executor
    matcher = await run(thread, new_matcher)
    async with kafka.consumer(kafka.topic("findings")) as published:
        async for values in _so_far(published):
            await run(thread, matcher.remember, _parsed(Finding, values))

    def take(values: Sequence[bytes]) -> None:
        matcher.take(_parsed(Post, values))

    topic = kafka.topic("findings")
    async with kafka.producer() as producer, kafka.consumer(kafka.topic("stances")) as posts:
        # All of the past comes first, or a statement that was deleted would be found again.
        async for values in _so_far(posts):
            await run(thread, take, values)
        log.info("Matcher: publishing %s", topic)
        while True:
            findings = await run(thread, matcher.step)
            messages = (
                Outgoing(topic, each.thread_id, each.model_dump_json().encode())
                for each in findings or ()
            )
            await send_all(producer, messages)
            deadline = time.monotonic() + _READING_SECONDS
            wait = _IDLE_MILLISECONDS if findings is None else 0
            while time.monotonic() < deadline and (values := await _fetch(posts, wait)):
                await run(thread, take, values)
                wait = 0


async def _so_far(consumer: AIOKafkaConsumer) -> AsyncIterator[list[bytes]]:
    ends = await consumer.end_offsets(list(consumer.assignment()))
    while any([await consumer.position(place) < end for place, end in ends.items()]):
        yield await _fetch(consumer, _IDLE_MILLISECONDS)


async def _fetch(consumer: AIOKafkaConsumer, milliseconds: int) -> list[bytes]:
    fetched = await consumer.getmany(timeout_ms=milliseconds)
    return [record.value or b"" for records in fetched.values() for record in records]


def _parsed(kind: type[Message], values: Sequence[bytes]) -> list[Message]:
    messages = []
    for value in values:
        with suppress(BadMessageError):  # reporting bad records is the agent's job
            messages.append(validate(kind, value))
    return messages
