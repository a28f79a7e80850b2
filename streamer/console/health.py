"""How the pipeline is doing, as told by whatever feeds the read model."""

import time
from collections import deque
from collections.abc import Mapping, Sequence

# Long enough for a batch of long posts, or for Kafka to hand partitions to another process.
STALL_SECONDS = 20
_RATE_SECONDS = 10


class Health:
    def __init__(self) -> None:
        self.posts = 0
        self.posts_per_second = 0.0
        self.lag: Mapping[str, int] = {}
        self._problems: Sequence[str] = ()
        self._outage: str | None = None
        self._reported = time.monotonic()
        self._counts: deque[tuple[float, int]] = deque()

    def report(self, posts: int, lag: Mapping[str, int], problems: Sequence[str] = ()) -> None:
        """`posts` counts all that were ever read. `lag` is the messages that each stage awaits."""
        now = self._reported = time.monotonic()
        self.posts, self.lag, self._problems, self._outage = posts, lag, problems, None
        self._counts.append((now, posts))
        while len(self._counts) > 1 and self._counts[1][0] <= now - _RATE_SECONDS:
            self._counts.popleft()
        then, before = self._counts[0]
        self.posts_per_second = max(0, posts - before) / max(1, now - then)

    def cut_off(self, reason: str) -> None:
        self._outage, self.posts_per_second = reason, 0

    @property
    def has_heard(self) -> bool:
        return bool(self._counts)

    @property
    def outage(self) -> str | None:
        """Why the console itself hears nothing, if that is so."""
        silence = time.monotonic() - self._reported
        stalled = f"Stalled: no word from the pipeline for {silence:.0f} seconds."
        return self._outage or (stalled if silence > STALL_SECONDS else None)

    @property
    def problems(self) -> list[str]:
        return [outage] if (outage := self.outage) else list(self._problems)
