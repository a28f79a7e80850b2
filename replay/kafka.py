"""Connections to Kafka that fail with a message a user can act on."""

import asyncio
import logging
import random
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.partitioner import murmur2
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from model.errors import UserError
from replay.access import Access, OutageError
from replay.topics import Topic, Topics

_FORBIDDEN = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
)
_GROUPS_NOT_READY = (
    errors.GroupCoordinatorNotAvailableError,
    errors.GroupLoadInProgressError,
    errors.NotCoordinatorForGroupError,
)
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
# A group's leader that missed the topics' metadata, in an outage, gives out no partition until it
# asks again. By default that is five minutes later.
GROUP_METADATA_MS = 3000
_CONNECT_SECONDS = 10
_FAREWELL_SECONDS = 4

# Its warnings come once a retry, and ours name the remedy.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


class Outgoing(NamedTuple):
    topic: str
    key: str | None
    value: bytes
    partition: int | None = None


@lru_cache(2**14)  # the hash is in pure Python, and a thread's records come close together
def partition_of(thread_id: str, partitions: int) -> int:
    """Return where Kafka's Java client and aiokafka put a record with this key."""
    return int(murmur2(thread_id.encode()) & 0x7FFFFFFF) % partitions


def _place(key: bytes | None, partitions: list[int], available: list[int]) -> int:
    if key is None:
        return random.choice(available or partitions)
    return partition_of(key.decode(), len(partitions))


@dataclass(frozen=True)
class Kafka:
    address: str
    namespace: str
    partitions: int  # for topics that do not exist yet
    replication: int | None = None  # likewise
    access: Access = field(default_factory=Access)

    def topic(self, name: Topic) -> str:
        return f"{self.namespace}.{name}"

    def group(self, role: str) -> str:
        return f"{self.namespace}.{role}"

    @property
    def topics(self) -> Topics:
        return Topics(self.namespace, self.partitions, self.replication)

    async def create_topics(self) -> int:
        """Create those that are missing, and return how many partitions each has."""
        async with self.admin() as admin:
            return await self.topics.create(admin)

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

    async def has_members(self, group: str) -> bool:
        async with self.admin() as admin:
            (answer,) = await admin.describe_consumer_groups([group])
        return any(each["members"] for each in answer.to_object()["groups"])

    async def delete_topics(self) -> None:
        async with self.admin() as admin:
            await admin.delete_topics([*self.topics.names])

    @asynccontextmanager
    async def producer(self) -> AsyncIterator[AIOKafkaProducer]:
        producer = AIOKafkaProducer(
            **self._reach, enable_idempotence=True, max_batch_size=2**18, partitioner=_place
        )
        async with self._connected(producer.start, producer.stop):
            yield producer

    @asynccontextmanager
    async def consumer(self, *topics: str, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
        if options.get("group_id"):
            options["metadata_max_age_ms"] = GROUP_METADATA_MS
        consumer = AIOKafkaConsumer(
            *topics,
            **self._reach,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            # A partition that was left out of a fetch, for having records unread, waits this long.
            fetch_max_wait_ms=100,
            **options,
        )
        async with self._connected(consumer.start, consumer.stop):
            yield consumer

    @asynccontextmanager
    async def admin(self) -> AsyncIterator[AIOKafkaAdminClient]:
        admin = AIOKafkaAdminClient(**self._reach)
        async with self._connected(admin.start, admin.close):
            yield admin

    @property
    def _reach(self) -> dict[str, Any]:
        return {"bootstrap_servers": self.address, **self.access.options}

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn aiokafka's errors into ours."""
        try:
            yield
        except _FORBIDDEN as error:
            raise UserError(
                f"Kafka at {self.address} forbids us: {error}. "
                "`rumorwatch topics` prints the rights that are needed."
            ) from None
        except _TOO_LARGE:
            raise UserError(
                f"Kafka at {self.address} refuses a record as too large. "
                "The topics' max.message.bytes must be at least its default of 1 MiB."
            ) from None
        except (errors.KafkaError, TimeoutError) as error:
            raise OutageError(
                f"Kafka at {self.address} failed: {str(error) or 'no answer'}. "
                "Check the broker and its topics."
            ) from None

    @asynccontextmanager
    async def _connected(self, start: Any, stop: Any) -> AsyncIterator[None]:
        try:
            with self.explained():
                try:
                    await asyncio.wait_for(start(), _CONNECT_SECONDS)
                except _FORBIDDEN:
                    raise
                except (errors.KafkaError, TimeoutError):
                    raise await self.access.why_not(self.address) from None
                yield
        finally:
            # Without a broker, aiokafka's farewells hang or raise, and would hide the real error.
            stopping = asyncio.ensure_future(stop())
            stopping.add_done_callback(lambda task: task.cancelled() or task.exception())
            await asyncio.wait([stopping], timeout=_FAREWELL_SECONDS)


# A broker that has just started answers for a while before it knows its groups.
@retry(
    retry=retry_if_exception_type(_GROUPS_NOT_READY),
    wait=wait_fixed(0.2),
    stop=stop_after_delay(_CONNECT_SECONDS),
    reraise=True,
)
async def committed_offsets(
    admin: AIOKafkaAdminClient, group: str, places: list[TopicPartition]
) -> dict[TopicPartition, int]:
    offsets = await admin.list_consumer_group_offsets(group, partitions=places)
    if not offsets:  # aiokafka drops the error of a broker that is still loading its groups
        raise errors.GroupLoadInProgressError
    return {place: max(0, offsets[place].offset) for place in places}


async def send_all(producer: AIOKafkaProducer, messages: Iterable[Outgoing]) -> None:
    """Return once the brokers have acknowledged every message."""
    receipts = [
        await producer.send(topic, value, key.encode() if key else None, partition)
        for topic, key, value, partition in messages
    ]
    await asyncio.gather(*receipts)
