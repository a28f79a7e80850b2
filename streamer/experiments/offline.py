"""Running labelled threads through the engine, so that research sees what serving sees."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from model.messages import LIVE, Post
from model.stance import Reader
from model.summary import Checkpoint, Summary
from model.threads import LabelledThread
from model.training.examples import Examples
from model.training.presets import Preset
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
) -> list[Checkpoint]:
    batches = read_ahead(reader, whole_threads(posts_of(threads, stance)), LIVE)
    return [each for due in track(batches, reader, minutes, depth_levels) for each in due]


def examples_of(
    threads: Sequence[LabelledThread],
    reader: Reader,
    preset: Preset,
    stance: str | None = None,
    minutes: Sequence[int] | None = None,
) -> Examples:
    """Summarise threads, by default with the preset's stances and at its checkpoints."""
    summaries: dict[str, list[Summary]] = defaultdict(list)
    for checkpoint in checkpoints_of(
        threads,
        stance or preset.fit.stance,
        reader,
        minutes or preset.minutes,
        preset.head.depth_levels,
    ):
        assert checkpoint.summary is not None
        summaries[checkpoint.thread_id] += [checkpoint.summary] * len(checkpoint.moments)
    return Examples.of(threads, [summaries[thread.id] for thread in threads], reader.width, preset)
