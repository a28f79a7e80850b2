"""What the agent and the worker count."""

import collections
from collections.abc import Iterable, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from model import times
from model.messages import LIVE, Verdict
from model.stance import Reading

_DELAYS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600)


class _Stage:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.rejected = Counter("rumorwatch_rejected", "Rejected messages", registry=registry)
        self.lag = Gauge(
            "rumorwatch_own_lag", "Messages waiting in this one's partitions", registry=registry
        )


class AgentMetrics(_Stage):
    def __init__(self, registry: CollectorRegistry) -> None:
        super().__init__(registry)
        self._posts = Counter("rumorwatch_posts", "Posts stored", ["stance"], registry=registry)

    def count(self, readings: Iterable[Reading]) -> None:
        stances = ("deleted" if each.post.deleted else each.stance for each in readings)
        for stance, count in collections.Counter(stances).items():
            self._posts.labels(stance).inc(count)


class WorkerMetrics(_Stage):
    def __init__(self, registry: CollectorRegistry) -> None:
        super().__init__(registry)
        self._verdicts = Counter(
            "rumorwatch_verdicts", "Verdicts published", ["leaning"], registry=registry
        )
        self._delay = Histogram(
            "rumorwatch_verdict_delay_seconds",
            "From a live checkpoint's time to its first verdict",
            buckets=_DELAYS,
            registry=registry,
        )

    def count(self, verdicts: Sequence[Verdict]) -> None:
        for leaning, count in collections.Counter(each.leaning for each in verdicts).items():
            self._verdicts.labels(leaning).inc(count)
        now = times.now()
        for each in verdicts:
            if each.feed == LIVE and each.revision == 0 and each.checkpoint_minutes is not None:
                self._delay.observe((now - times.to_micros(each.as_of)) / times.SECOND)
