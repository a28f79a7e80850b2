"""Whether one process is alive and ready, and the registry of its metrics."""

import asyncio
import logging
import time
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, ProcessCollector

from model.errors import UserError
from replay.kafka import Kafka

_PULSE_SECONDS = 3
_HUNG_SECONDS = 120  # far more than a batch takes

log = logging.getLogger(__name__)


class Vitals:
    def __init__(self, kafka: Kafka, heartbeat: Path | None = None) -> None:
        self._kafka, self._heartbeat = kafka, heartbeat
        self._outages: dict[str, str] = {}
        self._turned: float | None = None
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        ready = Gauge("rumorwatch_ready", "1 while the process can work", registry=self.registry)
        ready.set_function(lambda: not self.problems)

    def turn(self) -> None:
        """Call this each time round the process's main loop."""
        self._turned = time.monotonic()
        if self._heartbeat and not self._outages:
            self._heartbeat.touch()

    def lose(self, service: str, cause: str) -> None:
        if self._outages.get(service) != cause:
            log.warning("%s Waiting for it.", cause)
        self._outages[service] = cause

    def regain(self, service: str) -> None:
        if self._outages.pop(service, None):
            self._turned = self._turned and time.monotonic()
            log.info("%s is back.", service)

    @property
    def hung(self) -> list[str]:
        """What a restart may mend. Waiting for a service is no such thing."""
        silence = time.monotonic() - (self._turned or time.monotonic())
        if self._outages or silence < _HUNG_SECONDS:
            return []
        return [f"No batch has ended for {silence:.0f} seconds."]

    @property
    def problems(self) -> list[str]:
        return [*self._outages.values(), *(self.hung if self._turned else ["Starting."])]

    async def watch_kafka(self) -> None:
        """Notice a broker that has gone. To a consumer, that looks just like a quiet topic."""
        while True:
            await asyncio.sleep(_PULSE_SECONDS)
            try:
                async with self._kafka.admin():
                    self.regain("Kafka")
            except UserError as error:
                cause = f"Kafka at {self._kafka.address} does not answer."
                self.lose("Kafka", f"{error}" if type(error) is UserError else cause)
