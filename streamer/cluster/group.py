"""The agent's place in its consumer group, held by Faust."""

import asyncio
import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import faust
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from mode.threads import ServiceThread, WorkerThread

from replay.access import Access
from replay.kafka import GROUP_METADATA_MS, Kafka
from replay.pacing import BATCH
from streamer.cluster.connect import SESSION_SECONDS
from streamer.cluster.intake import Arrival

_PAUSE_SECONDS = 0.025


class _DaemonThread(WorkerThread):
    """In a rebalance, leaving can outlast the main loop. Faust's thread would then never end."""

    def __init__(self, service: ServiceThread) -> None:
        super().__init__(service)
        self.daemon = True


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
            consumer_metadata_max_age_ms=GROUP_METADATA_MS,
            stream_buffer_maxsize=2 * BATCH,
            stream_recovery_delay=0,
        )
        self._arrivals: asyncio.Queue[Arrival] = asyncio.Queue(maxsize=BATCH)
        topics = self._app.topic(self._posts, kafka.topic("findings"), acks=False, allow_empty=True)
        self._app.agent(topics, name="track", concurrency=1)(self._gather)

    async def _gather(self, stream: Any) -> None:
        # Iterating the stream itself costs a turn of the event loop for each record.
        channel = stream.channel
        self._hasten(channel.queue)
        self._pace()
        while True:
            event = await channel.get()
            await self._arrivals.put(Arrival.of(event.message, 1))

    def _hasten(self, queue: Any) -> None:
        """Faust races each delivery against a rebalance, in new tasks. Few can block at all."""
        consumer, flow = self._app.consumer, self._app.flow_control
        race = type(consumer).wait_first

        async def wait_first(*work: Any, **options: Any) -> Any:
            if len(work) != 2 or options or queue.full() or not flow.is_active():
                return await race(consumer, *work, **options)
            delivery, rebalance = work
            rebalance.close()
            return await delivery

        consumer.wait_first = wait_first

    def _pace(self) -> None:
        """While a few records wait for the encoder, to fetch each new one at once is a waste."""
        consumer = self._app.consumer
        fetch = consumer._wait_next_records

        async def paced(timeout: float) -> Any:
            if 0 < self._arrivals.qsize() < BATCH // 4:
                await asyncio.sleep(_PAUSE_SECONDS)
            return await fetch(timeout)

        consumer._wait_next_records = paced

    async def take(self) -> list[Arrival]:
        """Wait for one record, and return all that are there."""
        first = await self._arrivals.get()
        return [first, *(self._arrivals.get_nowait() for _ in range(self._arrivals.qsize()))]

    async def run(self) -> None:
        """Consume until cancelled, and raise if Faust crashes."""
        _set_level(logging.ERROR, "faust", "mode")
        thread = self._app.consumer._thread
        thread.Worker = _DaemonThread
        try:
            await self._app.start()
            await self._app.wait_for_stopped()
            raise self._app.crash_reason or RuntimeError("Faust stopped")
        finally:
            # Without a broker, stopping prints tracebacks that would bury the reason for it.
            _set_level(logging.CRITICAL, "faust", "mode", "asyncio")
            threading.excepthook = lambda _: None
            # Faust does not stop a thread that has yet to run.
            while thread._thread_started.is_set() and not thread.started:
                await asyncio.sleep(_PAUSE_SECONDS)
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
            if ours:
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
