"""What the cluster's processes share: finding Kafka, showing signs of life, and stopping."""

import asyncio
import signal
from pathlib import Path

from replay.kafka import Kafka
from streamer.settings import Settings

# How long a dead process keeps its partitions from the others.
SESSION_SECONDS = 10


def kafka_of(settings: Settings) -> Kafka:
    return Kafka(settings.kafka_address, settings.namespace, settings.partitions)


def stop_signal() -> asyncio.Event:
    """Return an event that is set when the process is asked to stop."""
    event = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, event.set)
    return event


def beat(heartbeat: Path | None) -> None:
    if heartbeat:
        heartbeat.touch()
