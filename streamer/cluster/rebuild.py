"""Making the state in Redis again from the topics, with any model or checkpoints."""

import logging
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import closing
from functools import partial

from aiokafka import AIOKafkaProducer, ConsumerRecord, TopicPartition

from model import times
from model.bundle import Bundle
from model.devices import choose_device
from model.errors import UserError
from model.messages import LIVE, validate
from model.stance import Reader
from model.summary import Checkpoint
from replay.kafka import Kafka, Outgoing, partition_of, send_all
from replay.report import counted
from replay.topics import Topic
from streamer.cluster.connect import SESSION_SECONDS, kafka_of
from streamer.cluster.intake import Arrival, decode
from streamer.cluster.subscriber import parsed, so_far
from streamer.engine.ledger import Grid
from streamer.engine.tracker import Batch, Tracker
from streamer.settings import Settings
from streamer.stores.redis import RedisStore, redis_errors

log = logging.getLogger(__name__)


async def rebuild(settings: Settings) -> None:
    bundle, kafka = Bundle.open(settings.model), kafka_of(settings)
    partitions = await kafka.create_topics()
    for role in ("agent", "worker"):
        if await kafka.has_members(kafka.group(role)):
            raise UserError(
                f"a rebuild needs every {role} stopped. "
                f"One that was killed counts for {SESSION_SECONDS} seconds more."
            )
    await _check_partitions(kafka, partitions)
    reader = bundle.reader(choose_device(settings.device))
    grid = Grid(settings.checkpoints, bundle.manifest.head.depth_levels, reader.width)
    with closing(RedisStore(settings.redis_url, settings.namespace)) as store, redis_errors():
        store.drop_namespace()
        async with kafka.producer() as producer:
            tracker = Tracker(store, grid, reader.identity, partitions)
            await _Rebuild(kafka, partitions, reader, tracker, producer).run()


async def _check_partitions(kafka: Kafka, partitions: int) -> None:
    """Posts from before partitions were added would be left out, as being on the wrong ones."""
    async with kafka.consumer(kafka.topic("checkpoints")) as consumer:
        async for records in so_far(consumer):
            for record in records:
                if (
                    record.key
                    and partition_of(record.key.decode(errors="replace"), partitions)
                    != record.partition
                ):
                    raise UserError(
                        f"the topics had fewer than {partitions} partitions once, which splits "
                        "their threads. Start afresh under another RUMORWATCH_NAMESPACE."
                    )


class _Rebuild:
    def __init__(
        self,
        kafka: Kafka,
        partitions: int,
        reader: Reader,
        tracker: Tracker,
        producer: AIOKafkaProducer,
    ) -> None:
        self._kafka, self._partitions, self._reader = kafka, partitions, reader
        self._tracker, self._producer = tracker, producer
        self._reached: dict[TopicPartition, int] = {}

    async def run(self) -> None:
        # 1. Learn which revisions are out, so that the new ones follow them.
        async for records in self._read("checkpoints"):
            published = defaultdict(list)
            for checkpoint in parsed(partial(validate, Checkpoint), records):
                published[partition_of(checkpoint.thread_id, self._partitions)].append(checkpoint)
            for partition, own in published.items():
                await self._advance(partition, Batch(published=own))
        superseded, self._reached = self._reached, {}

        # 2. Fold everything in with the clocks held, so that no deleted text is published again.
        ticks, posts = defaultdict[int, dict[str, int]](dict), 0
        async for records in self._read("posts", "findings"):
            arrivals, findings = map(Arrival.of, records), self._kafka.topic("findings")
            for partition, intake in decode(arrivals, findings, self._partitions).items():
                readings = self._reader.read(intake.posts)
                await self._advance(
                    partition, Batch(readings, intake.findings, anchors=intake.anchors)
                )
                for feed, tick in intake.ticks.items():
                    ticks[partition][feed] = max(tick, ticks[partition].get(feed, tick))
                posts += len(intake.posts)

        # 3. Publish what is due. The checkpoints before these may be of another encoder.
        for partition in range(self._partitions):
            await self._advance(
                partition, Batch(ticks=ticks[partition], clocks={LIVE: times.now()})
            )
        async with self._kafka.consumer(group_id=self._kafka.group("worker")) as worker:
            worker.assign([*superseded])
            await worker.commit(superseded)

        # 4. Store the offsets last: until then, an agent sees that the state is not whole.
        for place, offset in self._reached.items():
            await self._advance(place.partition, Batch(offsets={place.topic: offset}))
        log.info("Rebuilt from %s. Start the agents and workers again.", counted(posts, "post"))

    async def _read(self, *topics: Topic) -> AsyncIterator[list[ConsumerRecord]]:
        log.info("Reading %s", " and ".join(map(self._kafka.topic, topics)))
        async with self._kafka.consumer(*map(self._kafka.topic, topics)) as consumer:
            async for records in so_far(consumer):
                yield records
            self._reached |= {at: await consumer.position(at) for at in consumer.assignment()}

    async def _advance(self, partition: int, batch: Batch) -> None:
        topic = self._kafka.topic("checkpoints")
        for due in self._tracker.advance(partition, batch):
            await send_all(self._producer, (Outgoing(topic, c.thread_id, c.encoded) for c in due))
