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
from replay.pacing import batches
from replay.report import counted
from streamer.engine.scorer import Scorer
from streamer.experiments.offline import checkpoints_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluator:
    stance: str
    minutes: Sequence[int]
    cache: Path
    device: str
    progress: Progress

    def run(self, bundle: Bundle, threads: Sequence[LabelledThread]) -> Outcome:
        threads, model = unseen_by(bundle, threads), bundle.manifest
        log.info("Scoring %s", counted(len(threads), "thread"))
        reader = bundle.reader(self.device)
        if not model.encoder.layers:
            encoder = CachedEncoder(reader.encoder, model.encoder, self.cache)
            encoder.prepare(threads, self.progress)
            reader = replace(reader, encoder=encoder)
        due = checkpoints_of(threads, self.stance, reader, self.minutes, model.head.depth_levels)
        scorer = Scorer(model, bundle.judge(self.device))
        verdicts = [verdict for batch in due for verdict in scorer.score(batch)]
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


def unseen_by(bundle: Bundle, threads: Sequence[LabelledThread]) -> list[LabelledThread]:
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
