"""What the cluster's processes share: finding Kafka, waiting for it, and stopping."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from replay.access import Access, OutageError
from replay.kafka import Kafka
from streamer.settings import Settings

# How long a dead process keeps its partitions from the others.
SESSION_SECONDS = 10
_RETRY_SECONDS = 1

log = logging.getLogger(__name__)


def kafka_of(settings: Settings) -> Kafka:
    access = Access(
        settings.kafka_protocol or "PLAINTEXT",
        settings.kafka_mechanism,
        settings.kafka_user,
        settings.kafka_password,
        settings.kafka_ca,
        settings.kafka_cert,
        settings.kafka_key,
    )
    return Kafka(
        settings.kafka_address,
        settings.namespace,
        settings.partitions,
        settings.replication,
        access,
    )


def stop_signal() -> asyncio.Event:
    """Return an event that is set when the process is asked to stop."""
    event = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, event.set)
    return event


async def until_one_ends(*work: Coroutine[Any, Any, object]) -> None:
    """Run all until one returns or raises, and then cancel the others."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=SESSION_SECONDS)
    for task in done:
        task.result()


async def through_outages(kafka: Kafka, work: Callable[[], Awaitable[None]]) -> None:
    """Begin the work again whenever Kafka fails it. It must be safe to repeat."""
    told = ""
    while True:
        try:
            with kafka.explained():
                return await work()
        except OutageError as error:
            if str(error) != told:
                told = str(error)
                log.warning("Trying again: %s", error)
            await asyncio.sleep(_RETRY_SECONDS)
