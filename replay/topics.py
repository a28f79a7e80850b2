"""The topics of a namespace: how each must be set up, making them, and checking those made."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from model.errors import UserError
from model.times import DAY, MAX_AGE

Topic = Literal[
    "posts", "stances", "checkpoints", "verdicts", "resolutions", "findings", "rejected"
]
TOPICS: tuple[Topic, ...] = get_args(Topic)

_APPEARING_SECONDS = 30


def _required(name: Topic) -> dict[str, str]:
    """Return the settings without which records would be lost."""
    return {
        # Compaction would keep only each thread's last record.
        "cleanup.policy": "delete",
        # Retention and the live feed's clock both follow this time, so no producer may set it.
        "message.timestamp.type": "LogAppendTime",
    } | ({"retention.ms": "-1", "retention.bytes": "-1"} if name == "resolutions" else {})


def _config(name: Topic) -> dict[str, str]:
    # Kafka deletes whole segments, so one that spans a week would keep text for two.
    ageing = {"retention.ms": str(MAX_AGE // 1000), "segment.ms": str(DAY // 1000)}
    return _required(name) | ({} if name == "resolutions" else ageing)


@dataclass(frozen=True)
class Topics:
    namespace: str
    partitions: int
    replication: int | None

    @property
    def names(self) -> dict[str, Topic]:
        return {f"{self.namespace}.{name}": name for name in TOPICS}

    def commands(self, server: str) -> Iterator[str]:
        """Yield the commands with which an administrator can make them."""
        copies = f" --replication-factor {self.replication}" if self.replication else ""
        for topic, name in self.names.items():
            config = "".join(f" --config {key}={value}" for key, value in _config(name).items())
            yield (
                f"kafka-topics.sh {server} --create --if-not-exists --topic {topic} "
                f"--partitions {self.partitions}{copies}{config}"
            )

    async def counts(self, admin: AIOKafkaAdminClient) -> dict[str, int]:
        """Return how many partitions each has, of those that exist."""
        # Asking for one by name would have some brokers create it, with their own defaults.
        found = {each["topic"]: len(each["partitions"]) for each in await admin.describe_topics()}
        return {topic: found[topic] for topic in self.names if found.get(topic)}

    async def create(self, admin: AIOKafkaAdminClient) -> int:
        """Create those that are missing, check all, and return their number of partitions."""
        counts = await self.counts(admin)
        if missing := [topic for topic in self.names if topic not in counts]:
            await self._create(admin, missing, next(iter(counts.values()), self.partitions))
            async with asyncio.timeout(_APPEARING_SECONDS):
                while len(counts := await self.counts(admin)) < len(TOPICS):
                    await asyncio.sleep(0.05)
        return await self.check(admin, counts)

    async def check(self, admin: AIOKafkaAdminClient, counts: dict[str, int]) -> int:
        (first, count), *_ = counts.items()
        for topic, other in counts.items():
            if other != count:
                raise UserError(
                    f"{first} has {count} partitions and {topic} has {other}. All the topics must "
                    "keep the same number of partitions. Start afresh under another "
                    "RUMORWATCH_NAMESPACE."
                )
        asked = [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in counts]
        (answer,) = await admin.describe_configs(asked)
        # A topic whose settings we may not read has no entries.
        for *_, topic, entries in answer.resources:
            required = _required(self.names[topic])
            for key, value, *_ in entries:
                if value != required.get(key, value):
                    raise UserError(
                        f"{topic} has {key}={value}, which can lose records. Mend it with "
                        f"`kafka-configs.sh --alter --topic {topic} "
                        f"--add-config {key}={required[key]}`."
                    )
        return count

    async def check_may_create(self, admin: AIOKafkaAdminClient, topics: list[str]) -> None:
        await self._create(admin, topics, self.partitions, validate_only=True)

    async def _create(
        self, admin: AIOKafkaAdminClient, topics: list[str], partitions: int, **options: bool
    ) -> None:
        new = [NewTopic(t, partitions, 1, topic_configs=_config(self.names[t])) for t in topics]
        for each in new:
            # -1 is the broker's default, which the constructor refuses.
            each.replication_factor = self.replication or -1
        for topic, code, *detail in (await admin.create_topics(new, **options)).topic_errors:
            if code not in (0, TopicAlreadyExistsError.errno):
                cause = ((detail and detail[0]) or for_code(code).__name__).rstrip(".")
                raise UserError(
                    f"cannot create the topic {topic}: {cause}. "
                    "`rumorwatch topics` prints the commands with which an administrator can."
                )
