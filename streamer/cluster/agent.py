"""The Faust agent: the only writer of thread state."""

import asyncio
import logging
from contextlib import closing
from functools import partial
from tempfile import TemporaryDirectory

from model.bundle import Bundle
from model.devices import choose_device
from streamer.cluster.connect import (
    kafka_of,
    stop_signal,
    through_outages,
    until_one_ends,
)
from streamer.cluster.continuity import Continuity
from streamer.cluster.group import FaustGroup
from streamer.cluster.pipeline import Encoded, Pipeline
from streamer.cluster.vitals import Vitals
from streamer.engine.ledger import Grid
from streamer.engine.tracker import Tracker
from streamer.settings import Settings
from streamer.stores.redis import RedisStore, redis_errors

_IDLE_SECONDS = 0.1  # how often the live clock moves when nothing arrives

log = logging.getLogger(__name__)


async def run_agent(settings: Settings, vitals: Vitals) -> None:
    bundle, kafka = Bundle.open(settings.model), kafka_of(settings)
    device = choose_device(settings.device)
    partitions = await kafka.create_topics()
    with closing(RedisStore(settings.redis_url, settings.namespace)) as store:
        reader = bundle.reader(device)
        grid = Grid(settings.checkpoints, bundle.manifest.head.depth_levels, reader.width)
        tracker = Tracker(store, grid, reader.identity, partitions)
        async with kafka.producer() as producer, kafka.consumer() as probe:
            continuity = Continuity(kafka, probe, tracker)
            with redis_errors():
                await continuity.audit(range(partitions))
            stopped = stop_signal()  # before there is a folder to clear away
            with TemporaryDirectory() as datadir:
                group = FaustGroup(kafka, datadir)
                pipeline = Pipeline(
                    kafka, partitions, reader, tracker, producer, continuity, group, vitals
                )
                log.info(
                    "Agent: reading %s with %s on %s", kafka.topic("posts"), reader.identity, device
                )
                await _serve(group, pipeline, vitals, stopped)


async def _serve(
    group: FaustGroup, pipeline: Pipeline, vitals: Vitals, stopped: asyncio.Event
) -> None:
    """Encode one batch while the last is stored."""
    encoded: asyncio.Queue[Encoded] = asyncio.Queue(maxsize=1)

    async def encode() -> None:
        while True:
            batch = await asyncio.to_thread(pipeline.encode, await group.take())
            await encoded.put(batch)
            await encoded.join()  # until it is taken, what arrives makes the next batch larger

    async def settle() -> None:
        while True:
            try:
                async with asyncio.timeout(_IDLE_SECONDS):
                    batch = await encoded.get()
                encoded.task_done()
            except TimeoutError:
                batch = Encoded()
            await through_outages(pipeline.kafka, partial(pipeline.settle, batch))
            vitals.turn()

    await until_one_ends(
        stopped.wait(),
        encode(),
        settle(),
        group.run(),
        through_outages(pipeline.kafka, pipeline.keep_auditing),
        vitals.watch_kafka(),
    )
