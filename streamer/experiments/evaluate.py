"""Running a model on labelled threads that it has not seen."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from model.bundle import Bundle
from model.errors import UserError
from model.evaluation.scores import Outcome
from model.progress import Progress
from model.stance import Reader
from model.threads import UNKNOWN_EVENT, LabelledThread
from model.training.cache import CachedEncoder
from model.training.calibration import event_folds
from replay.pacing import batches
from replay.report import counted
from streamer.engine.scorer import Scorer
from streamer.experiments.offline import checkpoints_of
from streamer.experiments.train import Recipe, train

_FOLDS = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluator:
    stance: str
    minutes: Sequence[int]
    cache: Path
    device: str
    progress: Progress

    def run(self, bundle: Bundle, threads: Sequence[LabelledThread]) -> Outcome:
        threads, model = _unseen(bundle, threads), bundle.manifest
        log.info("Scoring %s", counted(len(threads), "thread"))
        reader = bundle.reader(self.device)
        if not model.encoder.layers:
            encoder = CachedEncoder(reader.encoder, model.encoder, self.cache)
            encoder.prepare(threads, self.progress)
            reader = replace(reader, encoder=encoder)
        due = checkpoints_of(threads, self.stance, reader, self.minutes, model.head.depth_levels)
        verdicts = Scorer(model, bundle.judge(self.device)).score(due)
        if unread := len({verdict.thread_id for verdict in verdicts if not verdict.understood}):
            log.warning("%s in another language got equal odds", counted(unread, "thread"))
        return Outcome(
            verdicts=verdicts,
            gold={thread.id: thread.veracity for thread in threads},
            stances=list(_stances(reader, threads)) if self.stance == "predicted" else [],
            stance=self.stance,
            events_seen=_events_seen(bundle, threads),
        )

    def check(self, threads: Sequence[LabelledThread]) -> None:
        if self.stance == "gold" and not any(p.stance for t in threads for p in t.posts):
            raise UserError("no post of these threads has a gold stance. Leave out --stance gold.")

    def train_and_run(
        self, recipe: Recipe, threads: Sequence[LabelledThread], out: Path
    ) -> Outcome:
        if recipe.reuse:
            threads = _unseen(recipe.reuse, threads)  # to refuse before the training, not after
        return self.run(train(recipe, out, self.cache, self.device, self.progress), threads)

    def cross_validate(
        self, recipe: Recipe, threads: Sequence[LabelledThread], folds: int | None, out: Path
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
            outcomes.append(self.train_and_run(rest, unseen, out / f"fold-{number}"))
        return Outcome.pooled(outcomes)


def _unseen(bundle: Bundle, threads: Sequence[LabelledThread]) -> list[LabelledThread]:
    seen = bundle.seen()
    unseen = [thread for thread in threads if thread.id not in seen]
    if not unseen:
        raise UserError(
            f"{bundle.manifest.name} was trained on all of these threads. "
            "Evaluate on others, or train a model without them."
        )
    if left_out := len(threads) - len(unseen):
        log.warning("Not scoring %s that training saw", counted(left_out, "thread"))
    return unseen


def _events_seen(bundle: Bundle, threads: Sequence[LabelledThread]) -> str:
    events = {thread.event for thread in threads}
    if UNKNOWN_EVENT in events:
        return "unknown"
    seen = events.intersection(bundle.manifest.events)
    return "all" if seen == events else "some" if seen else "none"


def _stances(reader: Reader, threads: Sequence[LabelledThread]) -> Iterator[tuple[str, str]]:
    """Yield the gold and the predicted stance of each post that has a gold one."""
    for batch in batches(post for thread in threads for post in thread.posts if post.stance):
        readings = reader.read([post.model_copy(update={"stance": None}) for post in batch])
        yield from ((str(p.stance), r.stance) for p, r in zip(batch, readings, strict=True))
