"""Measuring each stage's lag from Kafka's own offsets, and noticing one that has stopped."""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from replay.kafka import Kafka, committed_offsets
from replay.topics import Topic
from streamer.console.health import STALL_SECONDS, Health
from streamer.console.readmodel import Position

_STAGES: dict[str, Topic] = {"agent": "posts", "worker": "checkpoints"}
_EVERY_SECONDS = 1
_PATIENCE_SECONDS = 10

Offsets = Mapping[TopicPartition, int]


class Gauge:
    def __init__(self, kafka: Kafka, health: Health, heartbeat: Path | None) -> None:
        self._kafka, self._health, self._heartbeat = kafka, health, heartbeat
        self._began = time.monotonic()
        # For each partition with work waiting: its stage's offset, and since when it has had it.
        self._stuck: dict[TopicPartition, tuple[int, float]] = {}

    async def run(self, positions: Mapping[tuple[str, int], Position]) -> None:
        """Report until the topics are no longer those that were read. Raises if Kafka fails."""
        topics = {*map(self._kafka.topic, _STAGES.values()), *(topic for topic, _ in positions)}
        async with self._kafka.admin() as admin, self._kafka.consumer(*topics) as probe:
            places = list(probe.assignment())
            while True:
                read = {TopicPartition(*place): at.next for place, at in [*positions.items()]}
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    starts = await probe.beginning_offsets(places)
                    ends = await probe.end_offsets(places)
                    if any(offset > ends[place] for place, offset in read.items()):
                        return
                    await self._report(admin, read, starts, ends)
                if self._heartbeat:
                    self._heartbeat.touch()
                await asyncio.sleep(_EVERY_SECONDS)

    async def _report(
        self, admin: AIOKafkaAdminClient, read: Offsets, starts: Offsets, ends: Offsets
    ) -> None:
        lag, problems = {}, []
        for stage in (*_STAGES, "console"):
            done, present = await self._group(admin, stage, ends) if stage in _STAGES else (read, 1)
            done = {place: max(offset, starts[place]) for place, offset in done.items()}
            lag[stage] = sum(max(0, ends[place] - offset) for place, offset in done.items())
            stuck = max(self._stuck_for(place, at, ends[place]) for place, at in done.items())
            # Started together with the console, a stage needs a moment to load its model.
            if not present and time.monotonic() - self._began > STALL_SECONDS:
                problems.append(f"No {stage} is running. Start one with `rumorwatch {stage}`.")
            elif stuck > STALL_SECONDS:
                problems.append(f"Stalled: the {stage} has left work for {stuck:.0f} seconds.")
        stances = self._kafka.topic("stances")
        posts = sum(end for place, end in ends.items() if place.topic == stances)
        self._health.report(posts, lag, problems)

    async def _group(
        self, admin: AIOKafkaAdminClient, stage: str, ends: Offsets
    ) -> tuple[Offsets, int]:
        """Return a stage's committed offsets, and how many processes it has."""
        group, topic = self._kafka.group(stage), self._kafka.topic(_STAGES[stage])
        places = [place for place in ends if place.topic == topic]
        committed = await committed_offsets(admin, group, places)
        (answer,) = await admin.describe_consumer_groups([group])
        members = answer.to_object()["groups"][0]["members"]
        return committed, len(members)

    def _stuck_for(self, place: TopicPartition, offset: int, end: int) -> float:
        now = time.monotonic()
        if offset >= end or self._stuck.get(place, (None, 0))[0] != offset:
            self._stuck[place] = offset, now
        return now - self._stuck[place][1]
