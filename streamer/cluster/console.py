"""The console as a subscriber: the topics into its read model, and its posts into Kafka."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from model.errors import BadMessageError, UserError
from model.messages import Post, Rejection, StancedPost, Verdict, validate
from model.resolutions import parse_act
from replay.access import OutageError
from replay.kafka import Kafka, send_all
from streamer.cluster.connect import stop_signal, until_one_ends
from streamer.cluster.gauge import Gauge
from streamer.cluster.resolving import outgoing
from streamer.cluster.subscriber import fetch, parsed
from streamer.console.desk import Desk
from streamer.console.inbox import Delivery
from streamer.console.readmodel import News, Position, Rejected

_RECORDS_AT_ONCE = 1000
_IDLE_SECONDS = 0.2
_PATIENCE_SECONDS = 15
_RETRY_SECONDS = 2
_OUTAGE = "Kafka does not answer."

log = logging.getLogger(__name__)


async def feed_console(
    kafka: Kafka, desk: Desk, rebuild: bool, heartbeat: Path | None, ready: Callable[[], None]
) -> None:
    follower = _Follower(kafka, desk, rebuild, heartbeat)
    await until_one_ends(stop_signal().wait(), follower.run(cache(ready)), _publish(kafka, desk))


class _Follower:
    def __init__(self, kafka: Kafka, desk: Desk, rebuild: bool, heartbeat: Path | None) -> None:
        self._kafka, self._desk, self._rebuild, self._heartbeat = kafka, desk, rebuild, heartbeat
        self._topics = [kafka.topic(name) for name in ("verdicts", "stances", "rejected")]
        self._resolutions = kafka.topic("resolutions")
        self._positions: dict[tuple[str, int], Position] = {}

    async def run(self, ready: Callable[[], None]) -> None:
        while True:
            try:
                await self._kafka.create_topics()
                async with self._kafka.consumer(*self._topics) as consumer:
                    await self._resume(consumer)
                    ready()
                    if self._desk.health.outage == _OUTAGE:
                        log.info("Kafka is back.")
                    gauge = Gauge(self._kafka, self._desk.health, self._heartbeat)
                    await until_one_ends(
                        self._read(consumer), self._copy_resolutions(), gauge.run(self._positions)
                    )
            except (OutageError, TimeoutError):
                # A broker that has just started answers, but refuses questions about groups.
                if self._desk.health.outage != _OUTAGE and not await self._kafka.answers():
                    log.warning("Kafka at %s does not answer. Waiting for it.", self._kafka.address)
                    self._desk.health.cut_off(_OUTAGE)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _resume(self, consumer: AIOKafkaConsumer) -> None:
        ends = await consumer.end_offsets(list(consumer.assignment()))
        known = self._desk.model.positions()
        if known and not await _same_topics(consumer, known, ends):
            log.warning("These are not the topics that the console last read. It starts again.")
            known = {}
        if self._rebuild or not known:
            # What was published before the first start, or read before a rebuild, is no news.
            read = {place: max(at.next, at.alerts_from) for place, at in known.items()}
            known = {place: Position(0, None, read.get(place, end)) for place, end in ends.items()}
            await asyncio.to_thread(self._desk.model.start_again, known)
            self._rebuild = False
        self._positions = {place: known.get(place, Position(0, None, 0)) for place in ends}
        for place in ends:
            consumer.seek(place, self._positions[place].next)

    async def _read(self, consumer: AIOKafkaConsumer) -> None:
        while True:
            fetched = await consumer.getmany(timeout_ms=1000, max_records=_RECORDS_AT_ONCE)
            await asyncio.to_thread(self._store, fetched)

    async def _copy_resolutions(self) -> None:
        """The topic keeps them all, so it is read from its start each time."""
        async with self._kafka.consumer(self._resolutions) as consumer:
            while True:
                resolutions = parsed(parse_act, await fetch(consumer, 1000))
                await asyncio.to_thread(self._desk.ledger.add, resolutions)

    def _store(self, fetched: Mapping[TopicPartition, Sequence[ConsumerRecord]]) -> None:
        for place, records in fetched.items():
            first = self._positions[place].alerts_from
            for is_news in (False, True):
                if part := [record for record in records if (record.offset >= first) == is_news]:
                    position = Position(part[-1].offset + 1, part[-1].timestamp, first)
                    news = News(positions={place: position}, may_alert=is_news)
                    news.heard = min(news.heard, part[-1].timestamp * 1000)
                    self._desk.model.take(self._filled(news, part))
                    self._positions[place] = position

    def _filled(self, news: News, records: Sequence[ConsumerRecord]) -> News:
        verdicts, stances, _ = self._topics
        if records[0].topic == verdicts:
            news.verdicts = parsed(partial(validate, Verdict), records)
        elif records[0].topic == stances:
            news.posts = parsed(_stanced_or_deleted, records)
        else:
            news.rejections = [
                Rejected(
                    f"{r.topic}, partition {r.partition}, offset {r.offset}", r.reason, r.excerpt
                )
                for r in parsed(partial(validate, Rejection), records)
            ]
        return news


def _stanced_or_deleted(raw: bytes) -> Post:
    try:
        return validate(StancedPost, raw)
    except BadMessageError:
        return validate(Post, raw)


async def _same_topics(
    consumer: AIOKafkaConsumer,
    known: Mapping[tuple[str, int], Position],
    ends: Mapping[TopicPartition, int],
) -> bool:
    """Topics that were made again under one name have other records at the same offsets."""
    if known.keys() - ends.keys():
        return False
    starts = await consumer.beginning_offsets(list(ends))
    for place, end in ends.items():
        at = known.get(place, Position(0, None, 0))
        if max(at.next, at.alerts_from) > end:
            return False
        if at.next > starts[place]:
            consumer.seek(place, at.next - 1)
            last = await asyncio.wait_for(consumer.getone(place), _PATIENCE_SECONDS)
            if last.timestamp != at.stamp:
                return False
    return True


async def _publish(kafka: Kafka, desk: Desk) -> None:
    while True:
        delivery = Delivery()
        try:
            async with kafka.producer() as producer:
                while True:
                    delivery = await asyncio.to_thread(desk.inbox.take, _IDLE_SECONDS)
                    posts = (outgoing(kafka, each) for each in delivery.messages)
                    await asyncio.wait_for(send_all(producer, posts), _PATIENCE_SECONDS)
                    delivery.confirm()
        except (UserError, TimeoutError):
            delivery.fail(_OUTAGE)
            while desk.inbox.waiting:
                desk.inbox.take(0).fail(_OUTAGE)
            await asyncio.sleep(_RETRY_SECONDS)
