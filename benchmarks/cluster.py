"""A private broker, and one way to feed and time any pipeline on it."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition
from msgspec import json
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from benchmarks.samples import Thread, in_time_order, size
from model.messages import Tick
from model.times import from_micros, to_micros
from replay.pacing import paced
from streamer.cluster.connect import kafka_of
from streamer.local.services import free_port, start_kafka, start_redis
from streamer.local.supervisor import Supervisor
from streamer.settings import Settings

Start = Callable[[Supervisor, Settings], None]

# Enough to reach every partition, so that all of a pipeline is known to be at work.
WARM_UP_POSTS = 500
_POLL_SECONDS = 0.02
_SYSLOG_CRITICAL = 2
_PATIENCE_SECONDS = 120  # without a new verdict


@contextmanager
def private_services(settings: Settings) -> Iterator[Settings]:
    """Yield the settings of a Kafka and a Redis that are gone afterwards."""
    with TemporaryDirectory() as name, Supervisor() as services:
        home = Path(name)
        redis = start_redis(services, home, free_port())
        kafka = start_kafka(services, home, settings.cache_dir, free_port())
        yield settings.model_copy(update={"kafka": kafka, "redis": redis, "home": home})


@dataclass
class Rig:
    """The two ends of a running pipeline. They use librdkafka, which takes little from it."""

    settings: Settings
    supervisor: Supervisor
    producer: Producer
    consumer: Consumer

    def send(self, thread_id: str, post: bytes) -> None:
        self.producer.produce(f"{self.settings.namespace}.posts", post, thread_id)

    def tick(self, feed: str, clock: int) -> None:
        tick = Tick(feed=feed, tick=from_micros(clock)).model_dump_json()
        for partition in range(self.settings.partitions):
            self.producer.produce(f"{self.settings.namespace}.posts", tick, partition=partition)
        self.producer.poll(0)

    def posts_per_second(self, threads: Sequence[Thread], feed: str) -> float:
        """Publish as `replay` does, and time from the first post to the last verdict."""
        posts = (post.model_copy(update={"feed": feed}) for post in in_time_order(threads))
        steps = [
            ([(post.thread_id, post.to_json()) for post in step.posts], step.clock)
            for step in paced((to_micros(post.created_at), post) for post in posts)
        ]
        expected = self.published() + len(threads) * len(self.settings.checkpoints)
        start = time.perf_counter()
        for messages, clock in steps:
            for message in messages:
                self.send(*message)
            self.tick(feed, clock)
            self.producer.flush()
        self.wait_for(expected)
        return size(threads) / (time.perf_counter() - start)

    # A new partition takes a moment to get its leader.
    @retry(
        retry=retry_if_exception_type(KafkaException),
        wait=wait_fixed(_POLL_SECONDS),
        stop=stop_after_delay(_PATIENCE_SECONDS),
        reraise=True,
    )
    def published(self, topic: str = "verdicts") -> int:
        return sum(self.consumer.get_watermark_offsets(place)[1] for place in self._places(topic))

    def wait_for(self, verdicts: int) -> None:
        seen, since = 0, time.monotonic()
        while (count := self.published()) < verdicts:
            self.supervisor.check()
            if count > seen:
                seen, since = count, time.monotonic()
            elif time.monotonic() - since > _PATIENCE_SECONDS:
                raise SystemExit(f"the pipeline stalled at {count:,} of {verdicts:,} verdicts")
            time.sleep(_POLL_SECONDS)

    def verdicts(self, feed: str) -> Iterator[tuple[dict[str, Any], float]]:
        """Yield a feed's verdicts so far, each with the time at which the broker took it."""
        left = self.published()
        self.consumer.assign(self._places("verdicts"))
        while left:
            for record in self.consumer.consume(min(left, 10_000), timeout=1):
                left -= 1
                if (verdict := json.decode(record.value()))["feed"] == feed:
                    yield verdict, record.timestamp()[1] / 1000
        self.consumer.unassign()

    def _places(self, topic: str) -> list[TopicPartition]:
        name = f"{self.settings.namespace}.{topic}"
        return [TopicPartition(name, n, OFFSET_BEGINNING) for n in range(self.settings.partitions)]


@contextmanager
def empty(services: Settings) -> Iterator[Rig]:
    """Yield new topics, state and caches, with no pipeline on them yet."""
    name = uuid4().hex[:8]
    settings = services.model_copy(update={"namespace": name, "home": services.home / name})
    asyncio.run(kafka_of(settings).create_topics())
    # A producer cannot be closed, and would log the broker's end as an error.
    broker = {"bootstrap.servers": settings.kafka, "log_level": _SYSLOG_CRITICAL}
    sending = {"partitioner": "murmur2_random", "enable.idempotence": True, "linger.ms": 1}
    reading = {"group.id": name, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
    with Supervisor() as supervisor, closing(Consumer(broker | reading)) as consumer:
        yield Rig(settings, supervisor, Producer(broker | sending), consumer)


@contextmanager
def running(start: Start, services: Settings, warm_up: Sequence[Thread]) -> Iterator[Rig]:
    """Start a pipeline afresh, and yield once it has given verdicts."""
    with empty(services) as rig:
        start(rig.supervisor, rig.settings)
        rig.posts_per_second(warm_up, "warm-up")
        yield rig
