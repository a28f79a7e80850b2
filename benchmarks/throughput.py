"""Posts a second, end to end, in both modes: `python -m benchmarks.throughput [SOURCE]`."""

import asyncio
import os
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import redis
import typer
from aiokafka import TopicPartition

from replay.kafka import Kafka
from streamer.cluster.connect import kafka_of
from streamer.local.services import free_port, start_kafka, start_redis
from streamer.local.supervisor import Supervisor
from streamer.settings import Settings

COMMAND = [sys.executable, "-P", "-m", "streamer"]
_PATIENCE_SECONDS = 3600


def time_score(posts: Path) -> tuple[float, int, float]:
    """Return the seconds, verdicts and peak megabytes of `score`, from a cold process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [*COMMAND, "score", posts], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    assert process.stdout is not None
    verdicts = sum(1 for _ in process.stdout)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("`score` failed")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - start, verdicts, peak


def time_cluster(posts: Path, verdicts: int, settings: Settings) -> tuple[float, float]:
    """Return the seconds from starting `replay` to the last verdict, and Redis's megabytes."""
    with Supervisor() as supervisor, closing(redis.Redis.from_url(settings.redis_url)) as client:
        client.flushall()
        supervisor.start_engine(settings)
        start = time.perf_counter()
        variables = os.environ | settings.as_environment()
        subprocess.run([*COMMAND, "replay", posts], env=variables, check=True, capture_output=True)
        asyncio.run(_wait_for_verdicts(kafka_of(settings), verdicts, supervisor))
        return time.perf_counter() - start, client.memory_stats()["dataset.bytes"] / 1e6


async def _wait_for_verdicts(kafka: Kafka, count: int, supervisor: Supervisor) -> None:
    async with kafka.consumer() as consumer, asyncio.timeout(_PATIENCE_SECONDS):
        places = [TopicPartition(kafka.topic("verdicts"), n) for n in range(kafka.partitions)]
        while sum((await consumer.end_offsets(places)).values()) < count:
            supervisor.check()
            await asyncio.sleep(0.1)


def report(mode: str, posts: int, seconds: list[float], memory: str) -> None:
    rates = [posts / each for each in seconds]
    spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
    print(f"{mode}: {statistics.median(rates):,.0f} posts/s ({spread}), {memory}", flush=True)


def main(source: Annotated[str, typer.Argument()] = "pheme", runs: int = 3) -> None:
    settings = Settings.load()
    with TemporaryDirectory() as name, Supervisor() as services:
        folder = Path(name)
        file = folder / "posts.jsonl"
        with file.open("wb") as stream:
            subprocess.run([*COMMAND, "convert", source], stdout=stream, check=True)
        with file.open("rb") as lines:
            posts = sum(1 for _ in lines)

        scored = [time_score(file) for _ in range(runs)]
        verdicts, peak = scored[0][1], max(run[2] for run in scored)
        print(f"{posts:,} posts, {verdicts:,} verdicts, median of {runs} runs")
        report("embedded", posts, [run[0] for run in scored], f"{peak:,.0f} MB at the peak")

        settings.redis = start_redis(services, folder, free_port())
        settings.kafka = start_kafka(services, folder, settings.cache_dir, free_port())
        streamed = [
            time_cluster(file, verdicts, settings.model_copy(update={"namespace": f"run{run}"}))
            for run in range(runs)
        ]
        report("cluster", posts, [run[0] for run in streamed], f"{streamed[0][1]:,.0f} MB in Redis")


if __name__ == "__main__":
    typer.run(main)
