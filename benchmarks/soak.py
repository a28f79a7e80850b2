"""A cluster's memory under live posts and one flood: `python -m benchmarks.soak [MINUTES]`."""

import asyncio
import re
import sys
import time
import urllib.request
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from model.messages import Post
from replay.kafka import send_all
from replay.publisher import outgoing
from streamer.cluster.connect import kafka_of
from streamer.local.services import free_port, start_kafka
from streamer.local.stack import start_stack
from streamer.local.supervisor import Supervisor
from streamer.settings import Settings

_RATE = 50
_FLOOD, _FLOOD_MINUTE = 100_000, 5
_ROLES = ("agent", "worker", "console")


def _endless(posts: list[Post]) -> Iterator[Post]:
    """Each lap has new threads, and each post is dated as it is sent."""
    for lap in count():
        for post in posts:
            names = {"id": post.id, "thread_id": post.thread_id, "parent_id": post.parent_id}
            renamed = {field: name and f"{name}-{lap}" for field, name in names.items()}
            yield Post(**renamed, text=post.text, created_at=datetime.now(UTC))


def _line(settings: Settings, supervisor: Supervisor) -> str:
    with urllib.request.urlopen(f"http://127.0.0.1:{settings.port}/metrics") as answer:
        lag = re.search(r'lag{stage="agent"} (\S+)', answer.read().decode())
    figures = [f"lag {float(lag[1]):,.0f}"]
    for role in _ROLES:
        status = Path(f"/proc/{supervisor.child(f'the {role}').pid}/status").read_text()
        figures.append(f"{role} {int(status.partition('VmRSS:')[2].split()[0]) // 1024} MB")
    return ", ".join(figures)


async def _soak(
    settings: Settings, supervisor: Supervisor, posts: Iterator[Post], minutes: int
) -> None:
    kafka, start, sent = kafka_of(settings), time.monotonic(), 0
    async with kafka.producer() as producer:
        for second in range(1, 60 * minutes + 1):
            size = _RATE + _FLOOD * (second == 60 * _FLOOD_MINUTE)
            await send_all(producer, outgoing(kafka, islice(posts, size)))
            sent += size
            await asyncio.sleep(start + second - time.monotonic())
            if second % 60 == 0:
                supervisor.check()
                print(
                    f"{second // 60} min: {sent:,} sent, {_line(settings, supervisor)}", flush=True
                )


def main(minutes: int) -> None:
    own = Settings.load()
    posts = [post for thread in own.library.threads("pheme") for post in thread.posts]
    with TemporaryDirectory() as home, Supervisor() as supervisor:
        kafka = start_kafka(supervisor, Path(home), own.cache_dir, free_port())
        settings = Settings(home=Path(home), kafka=kafka, redis=None, port=0)
        start_stack(supervisor, settings, 0, free_port(), console=True)
        asyncio.run(_soak(settings, supervisor, _endless(posts), minutes))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
