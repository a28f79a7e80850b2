"""Running labelled threads through the engine, so that research sees what serving sees."""

from collections.abc import Iterator, Sequence

from model.messages import LIVE, Post
from model.stance import Reader
from model.summary import Checkpoint
from model.threads import LabelledThread
from replay.pacing import whole_threads
from streamer.embedded import read_ahead, track


def posts_of(threads: Sequence[LabelledThread], stance: str) -> Iterator[Post]:
    for thread in threads:
        yield from thread.posts if stance == "gold" else thread.posts_without_stances()


def checkpoints_of(
    threads: Sequence[LabelledThread],
    stance: str,
    reader: Reader,
    minutes: Sequence[int],
    depth_levels: int,
) -> Iterator[list[Checkpoint]]:
    batches = read_ahead(reader, whole_threads(posts_of(threads, stance)), LIVE)
    return track(batches, reader, minutes, depth_levels)
