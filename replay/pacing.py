"""Cutting a sequence of posts into steps, each with the time that the feed has reached."""

import math
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from model.messages import Post
from model.times import DAY, END_OF_TIME, HOUR, MAX_AGE, SECOND

# Large enough that most lengths of text fill the encoder's batches.
BATCH = 2048
_TICK_SECONDS = 0.1
# A longer silence takes only this long, and none at all once every thread is over a day old.
_LONGEST_GAP = HOUR


class Step(NamedTuple):
    posts: list[Post]
    clock: int  # every post up to this time, inclusive, is in this step or an earlier one


def paced(
    timed: Iterable[tuple[int, Post]], speed: float = math.inf, batch: int = BATCH
) -> Iterator[Step]:
    """Yield posts that are in time order at `speed` times real time, and then close the feed."""
    pending: list[Post] = []
    previous: int | None = None
    open_until = -END_OF_TIME
    due = time.monotonic()
    for at, post in chain(timed, [(END_OF_TIME, None)]):
        if previous is not None:
            # The stretch of the gap in which some thread still has checkpoints to come.
            span = max(0, min(at, open_until) - previous)
            wait = min(span, _LONGEST_GAP) / SECOND / speed
            due += wait
            while wait and (left := due - time.monotonic()) > 0:
                clock = previous + int(span * max(0, 1 - left / wait))
                yield Step(pending, min(clock, at - 1))
                pending = []
                time.sleep(_TICK_SECONDS)
        if post is None:
            break
        if len(pending) >= batch:
            yield Step(pending, at - 1)
            pending = []
        pending.append(post)
        previous = at
        if post.is_source and not post.deleted:
            open_until = at + DAY
    if previous is not None:
        yield Step(pending, previous + MAX_AGE + 1)


def whole_threads(posts: Iterable[Post], batch: int = BATCH) -> Iterator[Step]:
    """Yield posts that are grouped by thread, so that each thread is scored once it is whole."""
    pending: list[Post] = []
    for post in posts:
        if len(pending) >= batch:
            whole = post.thread_id != pending[-1].thread_id
            if whole or len(pending) >= 2 * batch:
                yield Step(pending, END_OF_TIME if whole else -END_OF_TIME)
                pending = []
        pending.append(post)
    if pending:
        yield Step(pending, END_OF_TIME)


def batches(posts: Iterable[Post]) -> Iterator[list[Post]]:
    remaining = iter(posts)
    while batch := list(islice(remaining, BATCH)):
        yield batch
