"""The worker: checkpoints in, verdicts out, on CUDA where there is one."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from aiokafka import ConsumerRecord
from aiokafka.errors import CommitFailedError, IllegalStateError

from model.bundle import Bundle, Manifest
from model.devices import choose_device
from model.errors import BadMessageError, UserError
from model.messages import validate
from model.summary import Checkpoint
from replay.authorities import read_authorities
from replay.kafka import Kafka, Outgoing, send_all
from streamer.cluster.connect import SESSION_SECONDS, Pulse, kafka_of, stop_signal, until_one_ends
from streamer.cluster.intake import rejection
from streamer.cluster.matcher import run_matcher
from streamer.engine.scorer import Scorer
from streamer.matcher.loading import matcher_maker
from streamer.settings import Settings

_BATCH = 1024

log = logging.getLogger(__name__)


async def run_worker(settings: Settings, heartbeat: Path | None) -> None:
    bundle, kafka = Bundle.open(settings.model), kafka_of(settings)
    device = choose_device(settings.device)
    await kafka.create_topics()
    authorities = read_authorities(settings.authorities)
    new_matcher = matcher_maker(settings, authorities, settings.cache_dir)
    scorer = Scorer(bundle.manifest, bundle.judge(device), authorities)
    scoring = _score(kafka, scorer, bundle.manifest, device, Pulse(kafka, heartbeat))
    await until_one_ends(scoring, run_matcher(kafka, new_matcher))


async def _score(kafka: Kafka, scorer: Scorer, model: Manifest, device: str, pulse: Pulse) -> None:
    stop = stop_signal()
    group = {"group_id": kafka.group("worker"), "session_timeout_ms": SESSION_SECONDS * 1000}
    async with kafka.producer() as producer, kafka.consumer(**group) as consumer:
        consumer.subscribe([kafka.topic("checkpoints")])
        log.info("Worker: publishing %s with %s on %s", kafka.topic("verdicts"), model.name, device)
        while not stop.is_set():
            fetched = await consumer.getmany(timeout_ms=200, max_records=_BATCH)
            if records := [record for each in fetched.values() for record in each]:
                answers = await asyncio.to_thread(_answer, records, scorer, model, kafka)
                await send_all(producer, answers)
                # After a rebalance the new owner scores them again, with the same result.
                with suppress(CommitFailedError, IllegalStateError):
                    await consumer.commit({tp: each[-1].offset + 1 for tp, each in fetched.items()})
            await pulse.beat()


def _answer(
    records: Sequence[ConsumerRecord], scorer: Scorer, model: Manifest, kafka: Kafka
) -> list[Outgoing]:
    checkpoints, rejected = [], []
    for record in records:
        try:
            checkpoints.append(_checkpoint(record.value or b"", model))
        except BadMessageError as error:
            value = rejection(record, error).model_dump_json().encode()
            rejected.append(Outgoing(kafka.topic("rejected"), None, value))
    topic = kafka.topic("verdicts")
    return rejected + [
        Outgoing(topic, verdict.thread_id, verdict.model_dump_json().encode())
        for verdict in scorer.score(checkpoints)
    ]


def _checkpoint(value: bytes, model: Manifest) -> Checkpoint:
    checkpoint = validate(Checkpoint, value)
    if checkpoint.encoder != model.encoder_id:
        raise UserError(
            f"the agent uses the encoder {checkpoint.encoder}, and this worker's model has "
            f"{model.encoder_id}. Give both the same --model."
        )
    if checkpoint.summary and not checkpoint.summary.fits(model.width, model.head.depth_levels):
        raise BadMessageError("summary: not the size that the model takes")
    return checkpoint
