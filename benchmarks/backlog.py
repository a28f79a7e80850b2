"""Commands that run until they are stopped, timed from a cold process until they have caught up."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from benchmarks.cluster import Rig, empty
from benchmarks.samples import Thread, size, source_of
from benchmarks.stopwatch import COMMAND, Cost, time_command
from streamer.settings import Settings
from tests.live.server import Bluesky, serving

_POLL_SECONDS = 0.2
# Findings have no known number, so work has ended when it stays under this share of a core.
_IDLE_SHARE, _IDLE_SECONDS = 0.4, 5
_PATIENCE_SECONDS = 600
_KEYWORD = "benchmarked"


class _Backlog(Bluesky):
    async def send_events(self, request, socket, wire, place):
        await super().send_events(request, socket, wire, 0)


def up_cost(
    replay: Sequence[str | Path], up: Sequence[str], threads: int, services: Settings
) -> Cost:
    with empty(services) as rig:
        time_command(replay, rig.settings.as_environment())
        verdicts = threads * len(services.checkpoints)
        return _catching_up(rig, up, {"RUMORWATCH_PORT": "0"}, "verdicts", verdicts)


def follow_cost(threads: Sequence[Thread], services: Settings) -> Cost:
    """Every thread has the keyword, and a loopback Jetstream sends as fast as it is read."""
    bluesky = _Backlog()
    for n, thread in enumerate(threads):
        source = source_of(thread)
        root = bluesky.post(f"a{n}", source.id, f"{source.text} {_KEYWORD}")
        for number, reply in enumerate(post for post in thread if post is not source):
            bluesky.post(f"a{n}r{number}", reply.id, reply.text, to=root)
    with serving(bluesky, "v2"), empty(services) as rig:
        follow = ["follow", "bluesky", "--keyword", _KEYWORD]
        return _catching_up(rig, follow, bluesky.env, "posts", size(threads))


def _catching_up(
    rig: Rig, arguments: Sequence[str], variables: Mapping[str, str], topic: str, messages: int
) -> Cost:
    """The memory is the most that the command and its children held together."""
    name, log = arguments[0], rig.settings.home.with_suffix(".log")
    start = busy_until = time.perf_counter()
    rig.supervisor.start(
        name, [*COMMAND, *arguments], log, rig.settings.as_environment() | variables
    )
    parent, used, peak, waiting = psutil.Process(rig.supervisor.child(name).pid), 0.0, 0, True
    while (now := time.perf_counter()) - busy_until < _IDLE_SECONDS:
        rig.supervisor.check()
        if now - start > _PATIENCE_SECONDS:
            raise SystemExit(f"`{name}` did not catch up:\n{log.read_text()}")
        processes = [parent, *parent.children()]
        before, used = used, sum(sum(each.cpu_times()[:2]) for each in processes)
        peak = max(peak, sum(each.memory_info().rss for each in processes))
        if waiting or used - before > _IDLE_SHARE * _POLL_SECONDS:
            busy_until = now
        waiting = waiting and rig.published(topic) < messages
        time.sleep(_POLL_SECONDS)
    return Cost(busy_until - start, peak / 1e6)
