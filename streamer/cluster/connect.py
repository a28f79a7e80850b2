"""What the cluster's processes share: finding Kafka, showing signs of life, and stopping."""

import asyncio
import logging
import signal
import time
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from replay.kafka import Kafka
from streamer.settings import Settings

# How long a dead process keeps its partitions from the others.
SESSION_SECONDS = 10
_PULSE_SECONDS = 5

log = logging.getLogger(__name__)


def kafka_of(settings: Settings) -> Kafka:
    return Kafka(settings.kafka_address, settings.namespace, settings.partitions)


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


class Pulse:
    """Notices a broker that has gone. To a consumer, that looks just like a quiet topic."""

    def __init__(self, kafka: Kafka, heartbeat: Path | None = None) -> None:
        self._kafka = kafka
        self._heartbeat = heartbeat
        self._answers = True
        self._next_check = 0.0

    async def beat(self) -> None:
        """Call this from a process's main loop. It touches the heartbeat if all is well."""
        if time.monotonic() >= self._next_check:
            answered, self._answers = self._answers, await self._kafka.answers()
            self._next_check = time.monotonic() + _PULSE_SECONDS
            if answered and not self._answers:
                log.warning("Kafka at %s does not answer. Waiting for it.", self._kafka.address)
            elif self._answers and not answered:
                log.info("Kafka at %s is back.", self._kafka.address)
        if self._answers and self._heartbeat:
            self._heartbeat.touch()
