"""Posts a second, ours against two baselines: `python -m benchmarks.throughput [SOURCE]`.

Each run takes every contender in turn, so that a ratio is of two figures from the same minutes.
"""

import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import redis
import typer

from benchmarks import paper
from benchmarks.cluster import WARM_UP_POSTS, Rig, private_services, running
from benchmarks.peer import start_peer
from benchmarks.peer.encoder import MiniLM, download
from benchmarks.samples import shuffled, size, take, texts, write
from benchmarks.stopwatch import time_command
from model.messages import Verdict
from streamer.local.supervisor import Supervisor
from streamer.settings import Settings

CLUSTER, PEER, SCORE = "cluster", "the peer", "score"
ENCODER, PAPER = "the peer's encoder", "the paper as written"
_RATIOS = (CLUSTER, PEER), (SCORE, ENCODER), (CLUSTER, PAPER), (SCORE, PAPER)
_FEED = "timed"


def outline(rig: Rig) -> list[tuple[str, datetime, int]]:
    """Return all that does not follow from the encoder: which verdicts, on how many replies."""
    verdicts = (Verdict.model_validate(verdict) for verdict, _ in rig.verdicts(_FEED))
    return sorted((verdict.thread_id, verdict.as_of, verdict.replies) for verdict in verdicts)


def empty_redis(settings: Settings) -> float:
    """Return the megabytes that it held."""
    with closing(redis.Redis.from_url(settings.redis_url)) as client:
        held = client.memory_stats()["dataset.bytes"]
        client.flushall()
    return held / 1e6


def cpu_seconds(rig: Rig) -> dict[str, float]:
    with closing(redis.Redis.from_url(rig.settings.redis_url)) as client:
        used = {"Redis": sum(client.info("cpu")[f"used_cpu_{kind}"] for kind in ("user", "sys"))}
    for role in ("the agent", "the worker"):
        stat = Path(f"/proc/{rig.supervisor.child(role).pid}/stat").read_text()
        ticks = map(int, stat.rpartition(")")[2].split()[11:13])  # in user and kernel mode
        used[role] = sum(ticks) / os.sysconf("SC_CLK_TCK")
    return used


def spread(values: Sequence[float], digits: int) -> str:
    median, least, most = (f"{f(values):,.{digits}f}" for f in (statistics.median, min, max))
    return f"{median} ({least} to {most})"


def report(rates: dict[str, list[float]]) -> None:
    for name, values in rates.items():
        print(f"{name}: {spread(values, 1 if name == PAPER else 0)} posts/s")
    for ours, theirs in _RATIOS:
        if theirs in rates:
            ratios = [a / b for a, b in zip(rates[ours], rates[theirs], strict=True)]
            print(f"{ours} against {theirs}: {spread(ratios, 0 if theirs == PAPER else 2)} times")


def main(
    source: Annotated[str, typer.Argument()] = "pheme",
    posts: Annotated[int, typer.Option(min=1)] = 15_000,
    runs: Annotated[int, typer.Option(min=1)] = 3,
    paper_posts: Annotated[int, typer.Option(help="0 leaves the paper out.")] = paper.POSTS,
) -> None:
    settings = Settings.load()
    corpus = iter(shuffled(settings.library, source))
    warm_up, threads = take(corpus, WARM_UP_POSTS), take(corpus, posts)
    if not threads:
        raise SystemExit(f"{source} is used up by the warm-up. Choose a larger corpus.")
    few = take(iter(threads), paper_posts)
    verdicts = len(threads) * len(settings.checkpoints)
    print(f"{size(threads):,} posts in {len(threads):,} threads, {verdicts:,} verdicts")
    print(f"{size(few):,} of them for the paper. Median (least to most) of {runs} runs", flush=True)

    folder = download()
    encoder, as_written = MiniLM(folder), paper.Paper(settings.checkpoints) if few else None
    encoder.encode(texts(warm_up))
    pipelines = {CLUSTER: Supervisor.start_engine, PEER: partial(start_peer, folder)}
    rates, outlines, peak = defaultdict[str, list[float]](list), [], 0.0
    costs = defaultdict[str, list[float]](list)
    with private_services(settings) as services:
        file = write(threads, Path(services.home, "posts.jsonl"))
        for run in range(runs):
            # They take turns to go first, since the broker gets faster as it warms.
            for name in sorted(pipelines, reverse=bool(run % 2)):
                with running(pipelines[name], services, warm_up) as rig:
                    before = cpu_seconds(rig) if name == CLUSTER else {}
                    rates[name].append(rig.posts_per_second(threads, _FEED))
                    for stage, seconds in before.items():
                        costs[stage].append(
                            (cpu_seconds(rig)[stage] - seconds) / size(threads) * 1e6
                        )
                    if not run:
                        outlines.append(outline(rig))
            if outlines[0] != outlines[1]:
                raise SystemExit("the peer's verdicts are not the same as ours")
            state = empty_redis(services)

            cost = time_command(["score", file], {"RUMORWATCH_HOME": f"{services.home}/{run}"})
            rates[SCORE].append(size(threads) / cost.seconds)
            peak = max(peak, cost.megabytes)
            rates[ENCODER].append(encoder.posts_per_second(texts(threads)))
            if as_written:
                rates[PAPER].append(as_written.posts_per_second(few))
            latest = ", ".join(f"{name} {values[-1]:,.0f}" for name, values in rates.items())
            print(f"Run {run + 1}: {latest}", file=sys.stderr)
    report(rates)
    for stage, values in costs.items():
        print(f"CPU time of {stage}: {spread(values, 0)} µs a post")
    print(f"score took {peak:,.0f} MB at the peak, and the cluster {state:,.0f} MB in Redis")


if __name__ == "__main__":
    typer.run(main)
