"""Scoring a model on labelled threads that it has not seen."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.metrics import roc_auc_score

from model.bundle import Bundle
from model.errors import UserError
from model.evaluation.baselines import majority
from model.evaluation.metrics import accuracy, bootstrap_interval, brier, macro_f1
from model.messages import STANCES, VERACITIES, Verdict
from model.progress import Progress
from model.stance import Reader
from model.threads import UNKNOWN_EVENT, LabelledThread
from replay.pacing import batches
from replay.report import counted
from streamer.engine.scorer import Scorer
from streamer.experiments.offline import checkpoints_of

Row = dict[str, Any]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    scores: list[Row]
    predictions: list[Row]


def evaluate(
    bundle: Bundle,
    threads: Sequence[LabelledThread],
    stance: str,
    minutes: Sequence[int],
    device: str,
    progress: Progress,
) -> Evaluation:
    threads = _unseen(bundle, threads)
    reader, scorer = bundle.reader(device), Scorer(bundle.manifest, bundle.judge(device))
    log.info("Scoring %s", counted(len(threads), "thread"))
    levels = bundle.manifest.head.depth_levels
    verdicts = scorer.score(checkpoints_of(threads, stance, reader, minutes, levels))
    gold = {thread.id: thread.veracity for thread in threads}

    scores = _stance_scores(reader, threads) if stance == "predicted" else []
    for minute in progress(minutes, "Resampling"):
        at = [verdict for verdict in verdicts if verdict.checkpoint_minutes == minute]
        if rumours := [(gold[v.thread_id], v) for v in at if gold[v.thread_id]]:
            labels = [VERACITIES.index(truth) for truth, _ in rumours if truth]
            row = _scores("veracity", labels, [VERACITIES.index(v.leaning) for _, v in rumours])
            row["checkpoint_minutes"] = minute
            row["brier"] = brier(labels, [list(v.probabilities.values()) for _, v in rumours])
            if len(rumours) < len(at):
                is_rumour = [bool(gold[verdict.thread_id]) for verdict in at]
                row["triage_auc"] = float(roc_auc_score(is_rumour, [v.priority for v in at]))
            scores.append(row)
    context = {"stance": stance, "events_seen": _events_seen(bundle, threads)}
    return Evaluation(
        [row | context for row in scores], [prediction(v, gold[v.thread_id]) for v in verdicts]
    )


def prediction(verdict: Verdict, gold: str | None) -> Row:
    return {
        "thread_id": verdict.thread_id,
        "checkpoint_minutes": verdict.checkpoint_minutes,
        "gold": gold,
        "leaning": verdict.leaning,
        **{f"p_{veracity}": p for veracity, p in verdict.probabilities.items()},
        "priority": verdict.priority,
        "replies": verdict.replies,
    }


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


def _stance_scores(reader: Reader, threads: Sequence[LabelledThread]) -> list[Row]:
    gold, posts = [], []
    for thread in threads:
        for labelled, blind in zip(thread.posts, thread.posts_without_stances(), strict=True):
            if labelled.stance:
                gold.append(STANCES.index(labelled.stance))
                posts.append(blind)
    predicted = [STANCES.index(r.stance) for batch in batches(posts) for r in reader.read(batch)]
    return [_scores("stance", gold, predicted)] if posts else []


def _scores(task: str, gold: list[int], predicted: list[int]) -> Row:
    low, high = bootstrap_interval(macro_f1, gold, predicted)
    commonest = [majority(gold)] * len(gold)
    return {
        "task": task,
        "checkpoint_minutes": None,
        "examples": len(gold),
        "macro_f1": macro_f1(gold, predicted),
        "macro_f1_low": low,
        "macro_f1_high": high,
        "accuracy": accuracy(gold, predicted),
        "brier": None,
        "triage_auc": None,
        "majority_macro_f1": macro_f1(gold, commonest),
        "majority_accuracy": accuracy(gold, commonest),
    }
