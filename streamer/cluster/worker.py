"""The worker: checkpoints in, verdicts out, on CUDA where there is one."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, ConsumerRecord
from aiokafka.errors import CommitFailedError, IllegalStateError

from model.bundle import Bundle, Manifest
from model.devices import choose_device
from model.errors import BadMessageError, UserError
from model.messages import Verdict, validate
from model.summary import Checkpoint
from replay.authorities import read_authorities
from replay.kafka import Kafka, Outgoing, send_all
from streamer.cluster.connect import (
    SESSION_SECONDS,
    kafka_of,
    stop_signal,
    through_outages,
    until_one_ends,
)
from streamer.cluster.intake import rejection
from streamer.cluster.matcher import run_matcher
from streamer.cluster.metrics import WorkerMetrics
from streamer.cluster.vitals import Vitals
from streamer.engine.scorer import Scorer
from streamer.matcher.loading import matcher_maker
from streamer.settings import Settings

_BATCH = 1024

log = logging.getLogger(__name__)


async def run_worker(settings: Settings, vitals: Vitals) -> None:
    bundle, kafka = Bundle.open(settings.model), kafka_of(settings)
    device = choose_device(settings.device)
    await kafka.create_topics()
    authorities = read_authorities(settings.authorities)
    new_matcher = matcher_maker(settings, authorities, settings.cache_dir)
    scorer = Scorer(bundle.manifest, bundle.judge(device), authorities)
    scoring = _Scoring(kafka, scorer, bundle.manifest, device, vitals)
    await until_one_ends(
        stop_signal().wait(),
        through_outages(kafka, scoring.run),
        run_matcher(kafka, new_matcher),
        vitals.watch_kafka(),
    )


class _Scoring:
    def __init__(
        self, kafka: Kafka, scorer: Scorer, model: Manifest, device: str, vitals: Vitals
    ) -> None:
        self._kafka, self._scorer, self._model, self._device = kafka, scorer, model, device
        self._vitals, self._metrics = vitals, WorkerMetrics(vitals.registry)

    async def run(self) -> None:
        kafka, topic = self._kafka, self._kafka.topic("verdicts")
        group = {"group_id": kafka.group("worker"), "session_timeout_ms": SESSION_SECONDS * 1000}
        async with kafka.producer() as producer, kafka.consumer(**group) as consumer:
            consumer.subscribe([kafka.topic("checkpoints")])
            log.info("Worker: publishing %s with %s on %s", topic, self._model.name, self._device)
            while True:
                fetched = await consumer.getmany(timeout_ms=200, max_records=_BATCH)
                if records := [record for each in fetched.values() for record in each]:
                    verdicts, messages = await asyncio.to_thread(self._answer, records)
                    await send_all(producer, messages)
                    self._metrics.count(verdicts)
                    self._metrics.rejected.inc(len(messages) - len(verdicts))
                    done = {place: each[-1].offset + 1 for place, each in fetched.items()}
                    # After a rebalance the new owner scores them again, with the same result.
                    with suppress(CommitFailedError, IllegalStateError):
                        await consumer.commit(done)
                await self._measure_lag(consumer)
                self._vitals.turn()

    async def _measure_lag(self, consumer: AIOKafkaConsumer) -> None:
        with suppress(IllegalStateError, AssertionError):  # as raised in a rebalance
            ends = {place: consumer.highwater(place) for place in consumer.assignment()}
            waiting = [end - await consumer.position(place) for place, end in ends.items() if end]
            self._metrics.lag.set(sum(waiting))

    def _answer(self, records: Sequence[ConsumerRecord]) -> tuple[list[Verdict], list[Outgoing]]:
        checkpoints, rejected = [], []
        for record in records:
            try:
                checkpoints.append(_checkpoint(record.value or b"", self._model))
            except BadMessageError as error:
                value = rejection(record, error).model_dump_json().encode()
                rejected.append(Outgoing(self._kafka.topic("rejected"), None, value))
        topic, verdicts = self._kafka.topic("verdicts"), self._scorer.score(checkpoints)
        return verdicts, rejected + [
            Outgoing(topic, each.thread_id, each.model_dump_json().encode()) for each in verdicts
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
