"""The topics of a namespace, and connections that fail with a message a user can act on."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code
from aiokafka.partitioner import murmur2

from model.errors import UserError
from model.times import MAX_AGE

Topic = Literal[
    "posts", "stances", "checkpoints", "verdicts", "resolutions", "findings", "rejected"
]
TOPICS: tuple[Topic, ...] = get_args(Topic)

_CONNECT_SECONDS = 10

# Its warnings come once a retry, and ours name the remedy.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


class Outgoing(NamedTuple):
    topic: str
    key: str | None
    value: bytes
    partition: int | None = None


def partition_of(thread_id: str, partitions: int) -> int:
    """Return where Kafka's Java client and aiokafka put a record with this key."""
    return int(murmur2(thread_id.encode()) & 0x7FFFFFFF) % partitions


@dataclass(frozen=True)
class Kafka:
    address: str
    namespace: str
    partitions: int  # for topics that do not exist yet

    def topic(self, name: Topic) -> str:
        return f"{self.namespace}.{name}"

    def group(self, role: str) -> str:
        return f"{self.namespace}.{role}"

    async def create_topics(self) -> int:
        """Create those that are missing, and return how many partitions `.posts` has."""
        async with self.admin() as admin:
            existing = await admin.list_topics()
            count = self.partitions
            if self.topic("posts") in existing:
                (posts,) = await admin.describe_topics([self.topic("posts")])
                count = len(posts["partitions"])
            missing = [name for name in TOPICS if self.topic(name) not in existing]
            if missing:
                await self._create(admin, [self._new_topic(name, count) for name in missing])
            async with asyncio.timeout(3 * _CONNECT_SECONDS):
                # A new topic takes a moment to reach the brokers' metadata.
                while True:
                    topics = await admin.describe_topics([self.topic(name) for name in TOPICS])
                    if all(topic["partitions"] for topic in topics):
                        break
                    await asyncio.sleep(0.05)
        counts = {topic["topic"]: len(topic["partitions"]) for topic in topics}
        if counts[self.topic("posts")] != counts[self.topic("findings")]:
            raise UserError(
                f"{self.topic('posts')} and {self.topic('findings')} must have the same number "
                "of partitions. Start afresh under another RUMORWATCH_NAMESPACE."
            )
        return counts[self.topic("posts")]

    async def places(self, name: Topic) -> list[TopicPartition]:
        async with self.admin() as admin:
            (topic,) = await admin.describe_topics([self.topic(name)])
        return [TopicPartition(self.topic(name), each["partition"]) for each in topic["partitions"]]

    async def answers(self) -> bool:
        try:
            async with self.admin():
                return True
        except UserError:
            return False

    async def committed(self, group: str, place: TopicPartition) -> int:
        """Return the offset from which a consumer group would go on."""
        async with self.admin() as admin:
            offsets = await admin.list_consumer_group_offsets(group, partitions=[place])
        return max(0, int(offsets[place].offset))

    async def has_members(self, group: str) -> bool:
        async with self.admin() as admin:
            (answer,) = await admin.describe_consumer_groups([group])
        return any(each["members"] for each in answer.to_object()["groups"])

    async def delete_topics(self) -> None:
        async with self.admin() as admin:
            await admin.delete_topics([self.topic(name) for name in TOPICS])

    @asynccontextmanager
    async def producer(self) -> AsyncIterator[AIOKafkaProducer]:
        producer = AIOKafkaProducer(
            bootstrap_servers=self.address, enable_idempotence=True, max_batch_size=256 * 1024
        )
        async with self._connected(producer.start, producer.stop):
            yield producer

    @asynccontextmanager
    async def consumer(self, *topics: str, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
        consumer = AIOKafkaConsumer(
            *topics,
            bootstrap_servers=self.address,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            **options,
        )
        async with self._connected(consumer.start, consumer.stop):
            yield consumer

    @asynccontextmanager
    async def admin(self) -> AsyncIterator[AIOKafkaAdminClient]:
        admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
        async with self._connected(admin.start, admin.close):
            yield admin

    @asynccontextmanager
    async def _connected(self, start: Any, stop: Any) -> AsyncIterator[None]:
        try:
            try:
                await asyncio.wait_for(start(), _CONNECT_SECONDS)
            except (KafkaError, TimeoutError):
                raise UserError(
                    f"no Kafka at {self.address}. "
                    "Start one with `rumorwatch services`, or set RUMORWATCH_KAFKA."
                ) from None
            try:
                yield
            except KafkaError as error:
                raise UserError(
                    f"Kafka at {self.address} failed: {error}. Check the broker, then run again."
                ) from None
        finally:
            # Without a broker, aiokafka's farewells hang or raise, and would hide the real error.
            stopping = asyncio.ensure_future(stop())
            stopping.add_done_callback(lambda task: task.cancelled() or task.exception())
            await asyncio.wait([stopping], timeout=_CONNECT_SECONDS)

    def _new_topic(self, name: Topic, partitions: int) -> NewTopic:
        config = {
            "retention.ms": "-1" if name == "resolutions" else str(MAX_AGE // 1000),
            # Retention and the live feed's clock both follow this time, so no producer may set it.
            "message.timestamp.type": "LogAppendTime",
        }
        topic = NewTopic(self.topic(name), partitions, 1, topic_configs=config)
        topic.replication_factor = -1  # the broker's default, which the constructor refuses
        return topic

    async def _create(self, admin: AIOKafkaAdminClient, topics: list[NewTopic]) -> None:
        for name, code, *detail in (await admin.create_topics(topics)).topic_errors:
            if code not in (0, TopicAlreadyExistsError.errno):
                cause = (detail and detail[0]) or for_code(code).__name__
                raise UserError(f"cannot create the topic {name}: {cause}")


async def send_all(producer: AIOKafkaProducer, messages: Iterable[Outgoing]) -> None:
    """Return once the brokers have acknowledged every message."""
    receipts = [
        await producer.send(topic, value, key.encode() if key else None, partition)
        for topic, key, value, partition in messages
    ]
    await asyncio.gather(*receipts)
