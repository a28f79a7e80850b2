"""From a checkpoint's falling due to its verdict on the topic: `python -m benchmarks.latency`.

Threads begin at an even pace, and a day of each passes in a few seconds. The load does not wait
for the pipeline, and a delay counts from the schedule, so a stall cannot hide.
"""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count
from operator import itemgetter
from typing import Annotated

import numpy as np
import typer
from msgspec import json

from benchmarks.cluster import WARM_UP_POSTS, Rig, private_services, running
from benchmarks.samples import Thread, shuffled, size, source_of, take
from model.messages import LIVE
from model.times import DAY, MINUTE, SECOND, from_micros, now, to_micros
from streamer.local.supervisor import Supervisor
from streamer.settings import Settings

_DAY_SECONDS = 6  # the load is steady once the first threads have ended, and is timed from then
_SPEED = DAY // SECOND // _DAY_SECONDS
_STEP_SECONDS = 0.005
_TICK = SECOND // 50
_LEAD = SECOND  # for preparing to send
_TIMER = 2 * SECOND  # how long after it is sent a live source reaches its second checkpoint
_PEAK_POSTS = 8000
_REPLAY = "paced"


class Load:
    """Posts at a steady rate, and when each checkpoint falls due, all on the wall clock."""

    def __init__(self, threads: Sequence[Thread], rate: float, minutes: Sequence[int]) -> None:
        self._minutes = minutes
        self._starts: dict[str, int] = {}
        self._posts = []
        sent = 0
        for thread in threads:
            source = source_of(thread)
            start = self._starts[source.id] = round(sent / rate * SECOND)
            for post in thread:
                age = to_micros(post.created_at) - to_micros(source.created_at)
                at = start + min(max(0, age), DAY) // _SPEED
                self._posts.append((at, json.decode(post.to_json())))
            sent += len(thread)
        self._posts.sort(key=itemgetter(0))
        self._length = round(sent / rate * SECOND)

    def send(self, rig: Rig, feed: str) -> dict[tuple[str, int], int]:
        """Publish the posts, and return when each checkpoint that was reached fell due."""
        began, waiting, ticked = now() + _LEAD, deque(self._posts), -_TICK
        while ticked < self._length:
            time.sleep(_STEP_SECONDS)
            elapsed = now() - began
            while waiting and waiting[0][0] <= elapsed:
                at, post = waiting.popleft()
                dated = post | {"feed": feed, "created_at": self._date(feed, post, began, at)}
                rig.send(post["thread_id"], json.encode(dated))
            if elapsed >= ticked + _TICK:
                ticked = elapsed
                if feed != LIVE:
                    rig.tick(feed, began + elapsed * _SPEED)
        rig.producer.flush()
        return {
            (thread_id, minutes): began + start + wait
            for minutes, wait in self._waits(feed).items()
            for thread_id, start in self._starts.items()
            if start + wait <= self._length
        }

    def delays(self, rig: Rig, feed: str) -> list[float]:
        """Return the milliseconds for each checkpoint that fell due under the steady load."""
        before = rig.published()
        due = self.send(rig, feed)
        wanted = before + len(due)
        while True:
            rig.wait_for(wanted)
            wanted = rig.published() + 1  # revisions may be among those counted
            if due.keys() <= (published := _first_published(rig, feed)).keys():
                break
        steady = min(due.values()) + _DAY_SECONDS * SECOND
        return [(published[key] - at) / 1000 for key, at in due.items() if at >= steady]

    def _date(self, feed: str, post: dict[str, str], began: int, at: int) -> datetime:
        if feed != LIVE:
            return from_micros(began + at * _SPEED)
        # The wall clock cannot be hurried, so a source is dated back instead.
        is_source = post["id"] == post["thread_id"]
        return from_micros(began + at - is_source * (self._minutes[1] * MINUTE - _TIMER))

    def _waits(self, feed: str) -> dict[int, int]:
        if feed == LIVE:
            return {self._minutes[0]: 0, self._minutes[1]: _TIMER}
        return {minutes: minutes * MINUTE // _SPEED for minutes in self._minutes}


def _first_published(rig: Rig, feed: str) -> dict[tuple[str, int], int]:
    return {
        (verdict["thread_id"], verdict["checkpoint_minutes"]): round(at * SECOND)
        for verdict, at in rig.verdicts(feed)
        if verdict["revision"] == 0
    }


def endless(threads: Sequence[Thread]) -> Iterator[Thread]:
    """Yield the threads, and when they run out the same under other ids."""
    yield from threads
    for lap in count(1):
        for thread in threads:
            yield [
                post.model_copy(
                    update={
                        name: f"{lap}-{value}"
                        for name in ("id", "thread_id", "parent_id")
                        if (value := getattr(post, name))
                    }
                )
                for post in thread
            ]


def main(
    source: Annotated[str, typer.Argument()] = "pheme",
    rate: Annotated[
        float | None, typer.Option(min=1, help="Posts a second. Unless set, half a short peak's.")
    ] = None,
    seconds: Annotated[int, typer.Option(min=_DAY_SECONDS + 2, help="For each feed.")] = 24,
) -> None:
    settings = Settings.load()
    corpus = endless(shuffled(settings.library, source))
    with (
        private_services(settings) as services,
        running(Supervisor.start_engine, services, take(corpus, WARM_UP_POSTS)) as rig,
    ):
        rate = rate or rig.posts_per_second(take(corpus, _PEAK_POSTS), "peak") / 2
        print(f"{rate:,.0f} posts/s, timed for {seconds - _DAY_SECONDS} seconds", flush=True)
        for name, feed in (("replay", _REPLAY), ("live", LIVE)):
            threads = take(corpus, round(rate * seconds))
            delays = Load(threads, size(threads) / seconds, settings.checkpoints).delays(rig, feed)
            p50, p99, worst = np.percentile(delays, [50, 99, 100])
            figures = f"p50 {p50:,.0f} ms, p99 {p99:,.0f}, at worst {worst:,.0f}"
            print(f"{name}, {len(delays):,} verdicts: {figures}", flush=True)


if __name__ == "__main__":
    typer.run(main)
