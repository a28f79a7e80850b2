"""What huge threads, and very many, cost the engine and Redis: `python -m benchmarks.scale`.

Readings are made up, in the shipped model's shape, so the encoder is not in these figures. Times
are CPU time of this process and Redis together, which other work on the machine disturbs least.
"""

import resource
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import redis
import typer

from model import times
from model.bundle import Bundle
from model.messages import LIVE, STANCES, Post
from model.stance import Reading
from replay.pacing import BATCH
from streamer.engine.ledger import Grid
from streamer.engine.tracker import Batch, Tracker
from streamer.local.services import free_port, start_redis
from streamer.local.supervisor import Supervisor
from streamer.settings import DEFAULT_CHECKPOINTS
from streamer.stores.redis import RedisStore

START = times.now()
TEXT = ("Reports say that the bridge is closed and that police are turning cars back. " * 2)[:140]
SMALL = 20  # posts in a small thread
AT_ONCE = 500  # small threads that go on side by side
# A post's number, its thread's and its parent's. A source's is its thread's.
Place = tuple[int, int, int]


def _replies(size: int, parent: int = 0) -> Iterator[Place]:
    return ((n, 0, parent) for n in range(2, size))


def _backwards(size: int, thread: int = 0) -> Iterator[Place]:
    return ((n, thread, n - 1) for n in range(thread + size - 1, thread, -1))


def _small_threads(size: int) -> Iterator[Place]:
    return ((n, n - n % SMALL, n - n % SMALL) for n in range(size))


def _small_chains(size: int) -> Iterator[Place]:
    return (place for t in range(0, size, SMALL) for place in [(t, t, t), *_backwards(SMALL, t)])


def _side_by_side(places: Iterator[Place]) -> Iterator[Place]:
    """Small threads take turns, as in a feed. Otherwise most begin and end within one batch."""
    while some := list(islice(places, SMALL * AT_ONCE)):
        for turn in range(SMALL):
            yield from some[turn::SMALL]


SHAPES: dict[str, Callable[[int], Iterable[Place]]] = {
    "small-threads": _small_threads,
    "small-threads-side-by-side": lambda size: _side_by_side(_small_threads(size)),
    "small-chains-backwards": _small_chains,
    "small-chains-side-by-side": lambda size: _side_by_side(_small_chains(size)),
    "one-thread": lambda size: chain([(0, 0, 0), (1, 0, 0)], _replies(size)),
    "chain-backwards": lambda size: chain([(0, 0, 0)], _backwards(size)),
    "source-last": lambda size: chain(_replies(size), [(1, 0, 0), (0, 0, 0)]),
    "parent-last": lambda size: chain([(0, 0, 0)], _replies(size, 1), [(1, 0, 0)]),
    "open-threads": lambda size: ((n, n, n) for n in range(size)),
}


def readings(places: Iterable[Place], width: int) -> Iterator[Reading]:
    """Posts of 140 characters with ids of 19 digits. Replies come in the first hour."""
    chance = np.random.default_rng(0)
    vectors = chance.integers(-60, 60, (1009, width), np.int16)
    stances = chance.choice(len(STANCES), 1013, p=[0.15, 0.08, 0.09, 0.68]).tolist()
    for number, thread, parent in places:
        post_id, thread_id, parent_id = (str(10**18 + n) for n in (number, thread, parent))
        age = 0 if number == thread else number * 997 % 3600 * times.SECOND
        post = Post(
            id=post_id,
            thread_id=thread_id,
            parent_id=None if number == thread else parent_id,
            created_at=times.from_micros(START + age),
            text=TEXT,
            author="an_account_name",
            platform="x",
            url=f"https://x.example/an_account_name/status/{post_id}",
        )
        odds = [0.5 + number % 499 / 1000, 0, 0, 0]
        yield Reading(post, vectors[number % 1009], STANCES[stances[number % 1013]], odds)


@dataclass
class Meter:
    tracker: Tracker
    server: Any
    seconds: list[float] = field(default_factory=list)

    def advance(self, posts: list[Reading]) -> None:
        # Only the first checkpoint is due, so that all shapes are compared on folding posts in.
        batch, before = Batch(posts, clocks={LIVE: START}), self._cpu()
        for _ in self.tracker.advance(0, batch):
            pass
        self.seconds.append(self._cpu() - before)

    def _cpu(self) -> float:
        used = self.server.info("cpu")
        return time.process_time() + float(used["used_cpu_sys"] + used["used_cpu_user"])


def measure(shape: str, size: int, url: str, grid: Grid) -> str:
    with closing(RedisStore(url, "rumorwatch")) as store, redis.Redis.from_url(url) as client:
        server: Any = client
        server.config_set("appendonly", "no")
        empty = server.info("memory")["used_memory"]
        meter, posts = Meter(Tracker(store, grid, "made-up"), server), SHAPES[shape](size)
        stream = readings(posts, grid.width)
        while batch := list(islice(stream, BATCH)):
            meter.advance(batch)
        arriving, head = len(meter.seconds), None
        while head != (head := store.head(0)):  # as an idle agent does, until nothing is left
            meter.advance([])
        memory = server.info("memory")
    return (
        f"| {shape} | {size:,} | {sum(meter.seconds) / size * 1e6:.0f} | {max(meter.seconds):.2f} "
        f"| {len(meter.seconds) - arriving} | {(memory['used_memory'] - empty) / size:.0f} "
        f"| {memory['used_memory_rss'] / 1e6:.0f} "
        f"| {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} |"
    )


def main(
    shapes: Annotated[list[str] | None, typer.Argument(help=", ".join(SHAPES))] = None,
    posts: Annotated[int, typer.Option(min=SMALL, help="How many in each shape.")] = 1_000_000,
) -> None:
    if unknown := set(shapes or ()) - SHAPES.keys():
        raise typer.BadParameter(f"no such shape: {', '.join(sorted(unknown))}")
    model = Bundle.open("default").manifest
    grid = Grid(DEFAULT_CHECKPOINTS, model.head.depth_levels, model.width)
    print(
        "| Shape | Posts | CPU µs a post | Longest batch, CPU s | Batches after the last post "
        "| Redis bytes a post | Redis RSS, MB | Engine's peak RSS so far, MB |"
    )
    print("| --- " * 8 + "|")
    for shape in shapes or SHAPES:
        with TemporaryDirectory() as home, Supervisor() as supervisor:
            url = start_redis(supervisor, Path(home), free_port())
            print(measure(shape, posts, url, grid), flush=True)


if __name__ == "__main__":
    typer.run(main)
