"""The matcher as a task in a worker: accepted posts and resolutions in, findings out.

A statement or a resolution may bear on a thread of any partition, so one worker reads them all.
Kafka chooses which, and the others stand by.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from aiokafka import ConsumerRecord, TopicPartition

from model.errors import BadMessageError
from model.messages import Finding, Post, validate
from model.resolutions import Act, parse_act
from replay.kafka import Kafka, Outgoing, send_all
from streamer.cluster.connect import SESSION_SECONDS, through_outages, until_one_ends
from streamer.cluster.intake import rejection
from streamer.cluster.subscriber import fetch, so_far

if TYPE_CHECKING:
    from streamer.matcher.matcher import Matcher

_IDLE_MILLISECONDS = 200
_READING_SECONDS = 1  # at most, between two steps of matching

log = logging.getLogger(__name__)


async def run_matcher(kafka: Kafka, new_matcher: "Callable[[], Matcher]") -> None:
    # One thread, so that a step that outlives its task ends before the next task's first.
    with ThreadPoolExecutor(1, thread_name_prefix="matcher") as thread:
        await through_outages(kafka, lambda: _stand_by(kafka, new_matcher, thread))


async def _stand_by(kafka: Kafka, new_matcher: "Callable[[], Matcher]", thread: Executor) -> None:
    seat = TopicPartition(kafka.topic("resolutions"), 0)
    group = {"group_id": kafka.group("matcher"), "session_timeout_ms": SESSION_SECONDS * 1000}
    async with kafka.consumer(**group) as member:
        member.subscribe([seat.topic])

        async def until_seated(seated: bool) -> None:
            while (seat in member.assignment()) != seated:
                await member.getmany(timeout_ms=_IDLE_MILLISECONDS)

        while True:
            await until_seated(True)
            await until_one_ends(until_seated(False), _match(kafka, new_matcher, thread))


async def _match(kafka: Kafka, new_matcher: "Callable[[], Matcher]", thread: Executor) -> None:
    run = asyncio.get_running_loop().run_in_executor
    matcher = await run(thread, new_matcher)
    async with kafka.consumer(kafka.topic("findings")) as published:
        async for records in so_far(published):
            await run(thread, matcher.remember, _findings(records))

    topic, resolutions = kafka.topic("findings"), kafka.topic("resolutions")
    rejected: list[Outgoing] = []

    def take(records: Sequence[ConsumerRecord]) -> None:
        messages: list[Post | Act] = []
        for record in records:
            try:
                if record.topic == resolutions:
                    messages.append(parse_act(record.value or b""))
                else:
                    messages.append(validate(Post, record.value or b""))
            except BadMessageError as error:
                value = rejection(record, error).model_dump_json().encode()
                rejected.append(Outgoing(kafka.topic("rejected"), None, value))
        matcher.take(messages)

    reading = kafka.consumer(kafka.topic("stances"), resolutions)
    async with kafka.producer() as producer, reading as posts:
        # All of the past comes first, or a statement that was deleted would be found again.
        async for records in so_far(posts):
            await run(thread, take, records)
        log.info("Matcher: publishing %s", topic)
        while True:
            findings = await run(thread, matcher.step)
            messages = (
                Outgoing(topic, each.thread_id, each.model_dump_json().encode())
                for each in findings or ()
            )
            await send_all(producer, [*messages, *rejected])
            rejected.clear()
            deadline = time.monotonic() + _READING_SECONDS
            wait = _IDLE_MILLISECONDS if findings is None else 0
            while time.monotonic() < deadline and (records := await fetch(posts, wait)):
                await run(thread, take, records)
                wait = 0


def _findings(records: Sequence[ConsumerRecord]) -> list[Finding]:
    findings = []
    for record in records:
        with suppress(BadMessageError):  # reporting those is the agent's job
            findings.append(validate(Finding, record.value or b""))
    return findings
