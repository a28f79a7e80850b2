"""Trying a recipe: training it without some threads, and scoring it on those."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from model.bundle import Bundle
from model.errors import UserError
from model.evaluation.scores import Outcome
from model.threads import UNKNOWN_EVENT, LabelledThread, merge
from model.training.calibration import event_folds
from model.training.presets import Preset
from replay.datasets import is_corpus
from replay.labelled import LabelledSources
from streamer.experiments.evaluate import Evaluator, unseen_by
from streamer.experiments.recipes import gather, usable
from streamer.experiments.train import Recipe, train

_FOLDS = 5

log = logging.getLogger(__name__)


def try_out(
    evaluator: Evaluator,
    labelled: LabelledSources,
    sources: Sequence[str],
    also: Sequence[str],
    folds: int | None,
    preset: Preset,
    reuse: Bundle | None,
    out: Path,
) -> Outcome:
    """Train a recipe without the threads that it is then scored on. `out` receives the models."""
    threads = labelled.read(sources)
    evaluator.check(threads)
    scored = {thread.id for thread in threads}
    extra = labelled.read(also)
    if not folds and all(is_corpus(s) and s.endswith((":dev", ":test")) for s in sources):
        splits = [*dict.fromkeys(source.partition(":")[0] + ":train" for source in sources)]
        recipe = gather(labelled, splits, None, sources, preset, reuse)
        # Another corpus may name the event of a thread that this one does not.
        events = {t.event for t in [*threads, *extra] if t.id in scored}
        held_out = scored | {thread.id for thread in recipe.dev}
        extra = [t for t in extra if t.event not in events and t.id not in held_out]
        recipe = replace(recipe, threads=usable(merge([*recipe.threads, *extra]), preset))
        return _train_and_run(evaluator, recipe, threads, out / "model")
    recipe = Recipe(usable(merge([*threads, *extra]), preset), [], preset, reuse)
    threads = [thread for thread in recipe.threads if thread.id in scored]
    return _cross_validate(evaluator, recipe, threads, folds, out)


def _train_and_run(
    evaluator: Evaluator, recipe: Recipe, threads: Sequence[LabelledThread], out: Path
) -> Outcome:
    if recipe.reuse:
        threads = unseen_by(recipe.reuse, threads)  # to refuse before the training, not after
    return evaluator.run(
        train(recipe, out, evaluator.cache, evaluator.device, evaluator.progress), threads
    )


def _cross_validate(
    evaluator: Evaluator,
    recipe: Recipe,
    threads: Sequence[LabelledThread],
    folds: int | None,
    out: Path,
) -> Outcome:
    """Hold out whole events of `threads` in turn, and train every part without them."""
    events = [thread.event for thread in threads]
    if UNKNOWN_EVENT in events:
        raise UserError("some of these threads name no event, so none can be held out safely.")
    if len(set(events)) < 2:
        raise UserError("holding out an event needs two or more. Name events in the labels.")
    folds = folds or min(_FOLDS, len(set(events)))
    if len(set(events)) < folds:
        raise UserError(
            f"{folds} folds need as many events, and these threads have {len(set(events))}. "
            "Ask for fewer, or name events in the labels."
        )
    outcomes = []
    for number, (_, rows) in enumerate(event_folds(events, folds), start=1):
        held_out = {events[row] for row in rows}
        log.info("Fold %d of %d leaves out %s", number, folds, ", ".join(sorted(held_out)))
        rest = replace(recipe, threads=[t for t in recipe.threads if t.event not in held_out])
        unseen = [threads[row] for row in rows]
        outcomes.append(_train_and_run(evaluator, rest, unseen, out / f"fold-{number}"))
    return Outcome.pooled(outcomes)
