"""The engine in one process, feeding a console: from a replay, Bluesky and HTTP."""

import asyncio
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING

from model import times
from model.messages import LIVE, Post, Verdict
from model.resolutions import Act
from streamer.console.desk import Desk
from streamer.console.readmodel import News
from streamer.embedded import Embedded
from streamer.engine.tracker import Batch
from streamer.matcher.background import Background
from streamer.stores.sqlite import disk_errors

if TYPE_CHECKING:
    from replay.live.follower import Follower
    from streamer.matcher.matcher import Matcher

_IDLE_SECONDS = 0.1  # how often the live clock moves when nothing arrives


def run_monitor(
    engine: Embedded,
    matcher: "Matcher",
    desk: Desk,
    replay: Iterable[Batch | None],
    state: Path | None,
    show: Callable[[Sequence[Verdict]], None] | None,
) -> None:
    """Run until interrupted."""
    findings = desk.queries.all_findings()
    matcher.remember(findings)
    matcher.take(each for feed in {LIVE, desk.feed} for each in desk.ledger.history(feed))
    for posts in desk.queries.all_posts():
        matcher.take(posts)
        desk.health.report(0, {})
    with (
        disk_errors(state and state.parent),
        closing(Background(matcher)) as background,
        closing(_batches(engine, background, desk, replay)) as arriving,
    ):
        # The findings come again in case a crash fell between the read model and the engine.
        batches = chain([Batch(findings=findings)], arriving)
        for verdicts in engine.verdicts(batches, state, endless=True):
            desk.model.take(News(verdicts))
            if show:
                show(verdicts)


def followed(follower: "Follower", desk: Desk) -> Generator[None]:
    """Stand in for a replay while a follower fills the inbox, so that its failure is the run's."""
    with ThreadPoolExecutor(1, thread_name_prefix="follower") as thread:
        running = thread.submit(asyncio.run, follower.run(lambda: nullcontext(desk.inbox.send)))
        try:
            while not running.done():
                yield None
            running.result()
        finally:
            follower.stop.set()


def _batches(
    engine: Embedded, matcher: Background, desk: Desk, replay: Iterable[Batch | None]
) -> Generator[Batch]:
    """The next batch is asked for only once the last, and its verdicts, are stored."""
    clocks: dict[str, int] = {}
    count = 0
    for replayed in chain(replay, repeat(None)):
        delivery = desk.inbox.take(0 if replayed else _IDLE_SECONDS)
        try:
            posts = [each for each in delivery.messages if isinstance(each, Post)]
            resolutions = [each for each in delivery.messages if isinstance(each, Act)]
            desk.ledger.add(resolutions)
            clocks |= (replayed.clocks if replayed else {}) | {LIVE: _live_clock(posts, desk)}
            readings = [*(replayed.readings if replayed else ()), *engine.reader.read(posts)]
            findings = matcher.exchange([*(reading.post for reading in readings), *resolutions])
            desk.model.take(News(posts=[each.counted for each in readings], findings=findings))
            yield Batch(readings, findings, clocks=clocks)
            delivery.confirm()
        finally:
            delivery.fail("The monitor stopped before it had stored them.")  # unless confirmed
        count += len(readings)
        desk.health.report(count, {"engine": desk.inbox.waiting})


def _live_clock(posts: Sequence[Post], desk: Desk) -> int:
    """While more posts wait it follows these, so that a backlog in time order is not revised."""
    if not desk.inbox.waiting:
        return times.now()
    created = [times.to_micros(post.created_at) for post in posts if post.created_at]
    return min(max(created, default=-times.END_OF_TIME), times.now()) - 1
