"""The posts that benchmarks run on: whole threads of a corpus, the same in every run."""

import random
from collections.abc import Iterable, Iterator
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from model.messages import Post
from replay.datasets import Library

Thread = list[Post]  # in time order, without gold stances


def shuffled(library: Library, source: str) -> list[Thread]:
    threads = [in_time_order([each.posts_without_stances()]) for each in library.threads(source)]
    random.Random(0).shuffle(threads)
    return threads


def take(threads: Iterator[Thread], posts: int) -> list[Thread]:
    """Take threads until they hold this many posts, or none is left."""
    taken = []
    while posts > 0 and (thread := next(threads, None)):
        taken.append(thread)
        posts -= len(thread)
    return taken


def size(threads: Iterable[Thread]) -> int:
    return sum(map(len, threads))


def source_of(thread: Thread) -> Post:
    return next(post for post in thread if post.is_source)


def starting_at(thread: Thread, start: datetime) -> Thread:
    shift = start - source_of(thread).created_at
    return [post.model_copy(update={"created_at": post.created_at + shift}) for post in thread]


def in_time_order(threads: Iterable[Thread]) -> list[Post]:
    return sorted((post for thread in threads for post in thread), key=attrgetter("created_at"))


def texts(threads: Iterable[Thread]) -> list[str]:
    return [post.text for post in in_time_order(threads)]


def write(threads: Iterable[Thread], file: Path) -> Path:
    file.write_bytes(b"".join(post.to_json() + b"\n" for post in in_time_order(threads)))
    return file
