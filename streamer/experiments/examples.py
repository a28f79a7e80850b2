"""The head's training examples, made by the engine."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from model.stance import Reader
from model.summary import Summary
from model.threads import LabelledThread
from model.training.examples import Examples
from model.training.presets import Preset
from streamer.experiments.offline import checkpoints_of


def examples_of(
    threads: Sequence[LabelledThread],
    reader: Reader,
    preset: Preset,
    stance: str | None = None,
    minutes: Sequence[int] | None = None,
) -> Examples:
    """Summarise threads, by default with the preset's stances and at its checkpoints."""
    summaries: dict[str, list[Summary]] = defaultdict(list)
    due = checkpoints_of(
        threads,
        stance or preset.fit.stance,
        reader,
        minutes or preset.minutes,
        preset.head.depth_levels,
    )
    for checkpoint in chain.from_iterable(due):
        assert checkpoint.summary is not None
        summaries[checkpoint.thread_id] += [checkpoint.summary] * len(checkpoint.moments)
    return Examples.of(threads, [summaries[thread.id] for thread in threads], reader.width, preset)
