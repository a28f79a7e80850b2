"""The Faust agent: the only writer of thread state."""

import asyncio
import logging
import threading
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import faust
from aiokafka import TopicPartition
from faust.types import TP

from model.bundle import Bundle
from model.devices import choose_device
from replay.kafka import Kafka
from replay.pacing import BATCH
from streamer.cluster.connect import SESSION_SECONDS, Pulse, kafka_of, stop_signal, until_one_ends
from streamer.cluster.continuity import Continuity
from streamer.cluster.intake import Arrival
from streamer.cluster.pipeline import Encoded, Pipeline
from streamer.engine.ledger import Grid
from streamer.engine.tracker import Tracker
from streamer.settings import Settings
from streamer.stores.redis import RedisStore

_GATHER_SECONDS = 0.02  # how long a post may wait for others to share its batch
_IDLE_SECONDS = 0.1  # how often the live clock moves when nothing arrives

log = logging.getLogger(__name__)


class FaustGroup:
    """Reads the topics with Faust, and commits only the offsets that it is told to.

    Faust's own acknowledgements are off: in a rebalance it acknowledges events that it skips.
    """

    def __init__(self, kafka: Kafka, datadir: str) -> None:
        self._posts = kafka.topic("posts")
        self._app: Any = faust.App(
            kafka.group("agent"),
            broker=[f"kafka://{broker}" for broker in kafka.address.split(",")],
            datadir=datadir,
            key_serializer="raw",
            value_serializer="raw",
            web_enabled=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            broker_session_timeout=SESSION_SECONDS,
            broker_heartbeat_interval=1,
            stream_buffer_maxsize=2 * BATCH,
            stream_recovery_delay=0,
        )
        self._arrivals: asyncio.Queue[list[Arrival]] = asyncio.Queue(maxsize=1)
        topics = self._app.topic(self._posts, kafka.topic("findings"), acks=False, allow_empty=True)
        self._app.agent(topics, name="track", concurrency=1)(self._gather)

    async def _gather(self, stream: Any) -> None:
        async for events in stream.noack_take(BATCH, within=_GATHER_SECONDS):
            await self._arrivals.put([Arrival.of(event.message, 1) for event in events])

    async def take(self) -> list[Arrival]:
        return await self._arrivals.get()

    async def run(self) -> None:
        """Consume until cancelled, and raise if Faust crashes."""
        _set_level(logging.ERROR, "faust", "mode")
        try:
            await self._app.start()
            await self._app.wait_for_stopped()
            raise self._app.crash_reason or RuntimeError("Faust stopped")
        finally:
            # Without a broker, stopping prints tracebacks that would bury the reason for it.
            _set_level(logging.CRITICAL, "faust", "mode", "asyncio")
            threading.excepthook = lambda _: None
            await self._app.stop()

    def ends(self) -> dict[int, int | None]:
        if self._app.rebalancing or not self._app.consumer.started:
            return {}
        consumer = self._app.consumer
        ours = [place for place in consumer.assignment() if place.topic == self._posts]
        return {place.partition: consumer.highwater(place) for place in ours}

    async def acknowledge(self, offsets: Mapping[TopicPartition, int]) -> None:
        # In a rebalance the commit would fail. The next owner reads the records again instead.
        if offsets and not self._app.rebalancing:
            await self._app.consumer._commit({TP(*place): at for place, at in offsets.items()})


def _set_level(level: int, *loggers: str) -> None:
    for name in loggers:
        logging.getLogger(name).setLevel(level)


async def run_agent(settings: Settings, heartbeat: Path | None) -> None:
    bundle, kafka = Bundle.open(settings.model), kafka_of(settings)
    device = choose_device(settings.device)
    partitions = await kafka.create_topics()
    with (
        closing(RedisStore(settings.redis_url, settings.namespace)) as store,
        TemporaryDirectory() as datadir,
    ):
        reader = bundle.reader(device)
        grid = Grid(settings.checkpoints, bundle.manifest.head.depth_levels, reader.width)
        tracker = Tracker(store, grid, reader.identity)
        async with kafka.producer() as producer, kafka.consumer() as probe:
            continuity = Continuity(probe)
            for partition in range(partitions):
                await continuity.check_not_ahead(partition, tracker.offsets(partition))
            group = FaustGroup(kafka, datadir)
            pipeline = Pipeline(kafka, partitions, reader, tracker, producer, continuity, group)
            log.info(
                "Agent: reading %s with %s on %s", kafka.topic("posts"), reader.identity, device
            )
            await _serve(group, pipeline, Pulse(kafka, heartbeat))


async def _serve(group: FaustGroup, pipeline: Pipeline, pulse: Pulse) -> None:
    """Encode one batch while the last is stored. Any failure ends the process."""
    encoded: asyncio.Queue[Encoded] = asyncio.Queue(maxsize=1)

    async def encode() -> None:
        while True:
            await encoded.put(await asyncio.to_thread(pipeline.encode, await group.take()))

    async def settle() -> None:
        while True:
            try:
                async with asyncio.timeout(_IDLE_SECONDS):
                    batch = await encoded.get()
            except TimeoutError:
                batch = Encoded()
            await pipeline.settle(batch)
            await pulse.beat()

    await until_one_ends(stop_signal().wait(), encode(), settle(), group.run())
