"""The Faust agent: the only writer of thread state."""

import asyncio
import logging
import threading
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import faust
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from model.bundle import Bundle
from model.devices import choose_device
from replay.access import Access
from replay.kafka import Kafka
from replay.pacing import BATCH
from streamer.cluster.connect import (
    SESSION_SECONDS,
    kafka_of,
    stop_signal,
    through_outages,
    until_one_ends,
)
from streamer.cluster.continuity import Continuity
from streamer.cluster.intake import Arrival
from streamer.cluster.pipeline import Encoded, Pipeline
from streamer.cluster.vitals import Vitals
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
            broker_credentials=_credentials(kafka.access),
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
        """It goes past Faust, which crashes if a commit fails. That only has records read again."""
        if not offsets or self._app.rebalancing:
            return
        thread = self._app.consumer._thread
        consumer = thread._ensure_consumer()

        async def commit() -> None:
            ours = {place: at for place, at in offsets.items() if place in consumer.assignment()}
            with suppress(KafkaError):
                await consumer.commit(ours)

        await thread.call_thread(commit)


def _credentials(access: Access) -> Any:
    if access.user:
        return faust.SASLCredentials(
            username=access.user,
            password=access.password,
            ssl_context=access.tls,
            mechanism=access.mechanism,
        )
    return access.tls and faust.SSLCredentials(access.tls)


def _set_level(level: int, *loggers: str) -> None:
    for name in loggers:
        logging.getLogger(name).setLevel(level)


async def run_agent(settings: Settings, vitals: Vitals) -> None:
    bundle, kafka = Bundle.open(settings.model), kafka_of(settings)
    device = choose_device(settings.device)
    partitions = await kafka.create_topics()
    with (
        closing(RedisStore(settings.redis_url, settings.namespace)) as store,
        TemporaryDirectory() as datadir,
    ):
        reader = bundle.reader(device)
        grid = Grid(settings.checkpoints, bundle.manifest.head.depth_levels, reader.width)
        tracker = Tracker(store, grid, reader.identity, partitions)
        async with kafka.producer() as producer, kafka.consumer() as probe:
            continuity = Continuity(probe)
            for partition in range(partitions):
                await continuity.check_not_ahead(partition, tracker.offsets(partition))
            group = FaustGroup(kafka, datadir)
            pipeline = Pipeline(
                kafka, partitions, reader, tracker, producer, continuity, group, vitals
            )
            log.info(
                "Agent: reading %s with %s on %s", kafka.topic("posts"), reader.identity, device
            )
            await _serve(group, pipeline, vitals)


async def _serve(group: FaustGroup, pipeline: Pipeline, vitals: Vitals) -> None:
    """Encode one batch while the last is stored."""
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
            await through_outages(pipeline.kafka, partial(pipeline.settle, batch))
            vitals.turn()

    await until_one_ends(
        stop_signal().wait(), encode(), settle(), group.run(), vitals.watch_kafka()
    )
