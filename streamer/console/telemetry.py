"""Health and metrics, for the programs that watch the console."""

from collections.abc import Iterator
from http import HTTPStatus
from typing import Literal

from fastapi import APIRouter, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import BaseModel

from streamer.console.desk import Desk
from streamer.console.filters import Filter
from streamer.console.guard import HEALTH, READINESS


class Status(BaseModel):
    status: Literal["ok", "degraded", "down"]
    problems: list[str]


class _Figures(Collector):
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def collect(self) -> Iterator[Metric]:
        health, queries = self._desk.health, self._desk.queries
        for kind, name, text, value in (
            (CounterMetricFamily, "posts", "Posts that were read", health.posts),
            (CounterMetricFamily, "verdicts", "Verdicts that were stored", queries.log_end()[1]),
            (CounterMetricFamily, "rejected", "Rejected messages", queries.rejections(1)[0]),
            (GaugeMetricFamily, "threads", "Threads in the queue", queries.count(Filter())),
            (GaugeMetricFamily, "alerts_waiting", "Undelivered alerts", queries.waiting_alerts()),
            (GaugeMetricFamily, "problems", "Problems now shown", len(self._desk.problems())),
        ):
            yield kind(f"rumorwatch_{name}", text, value)
        lag = GaugeMetricFamily("rumorwatch_lag", "Messages waiting for a stage", labels=["stage"])
        for stage, waiting in health.lag.items():
            lag.add_metric([stage], waiting)
        yield lag


def telemetry_routes(desk: Desk) -> APIRouter:
    router, registry = APIRouter(), CollectorRegistry()
    registry.register(_Figures(desk))
    ProcessCollector(registry=registry)

    @router.head(HEALTH, include_in_schema=False)
    @router.get(HEALTH, responses={503: {"model": Status}})
    def health(response: Response) -> Status:
        """`down` if the console hears nothing, and `degraded` if another part is at fault."""
        problems = desk.problems()
        if desk.health.outage:
            response.status_code = HTTPStatus.SERVICE_UNAVAILABLE
            return Status(status="down", problems=problems)
        return Status(status="degraded" if problems else "ok", problems=problems)

    @router.get(READINESS, responses={503: {"model": Status}})
    def readiness(response: Response) -> Status:
        """As `/healthz`, and `down` too until the console has first heard from the pipeline."""
        if desk.health.has_heard:
            return health(response)
        response.status_code = HTTPStatus.SERVICE_UNAVAILABLE
        return Status(status="down", problems=desk.problems() or ["Starting."])

    @router.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """In Prometheus's text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return router
