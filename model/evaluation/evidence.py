"""Scores of rumours verified against timelines, as CheckThat! 2024 Task 5 defines them."""

from collections.abc import Sequence
from statistics import fmean

from model.evaluation.metrics import accuracy, macro_f1
from model.matching.timelines import BEARINGS, MAX_EVIDENCE, NEITHER, Verified


def recall_at(results: Sequence[Verified], depth: int) -> float | None:
    """The mean share of a rumour's evidence in its first entries, over rumours that have any."""
    shares = [sum(_hits(r, depth)) / len(r.rumour.evidence) for r in results if r.rumour.evidence]
    return fmean(shares) if shares else None


def mean_average_precision(results: Sequence[Verified], depth: int | None) -> float | None:
    """Evidence that is not within `depth` counts with a precision of 0."""
    averages = []
    for result in results:
        if evidence := result.rumour.evidence:
            ranks = [rank for rank, hit in enumerate(_hits(result, depth), start=1) if hit]
            averages.append(sum(n / rank for n, rank in enumerate(ranks, start=1)) / len(evidence))
    return fmean(averages) if averages else None


def strict_macro_f1(results: Sequence[Verified]) -> float:
    """A right label without a gold statement is a false positive, as the task's scorer has it."""
    scores = []
    for bearing in BEARINGS:
        given = [result for result in results if result.label == bearing]
        missed = sum(result.rumour.label == bearing != result.label for result in results)
        right = sum(
            result.rumour.label == bearing
            and (bearing == NEITHER or any(_hits(result, MAX_EVIDENCE)))
            for result in given
        )
        if given or missed:
            scores.append(2 * right / (right + len(given) + missed))
    return fmean(scores)


def classes(results: Sequence[Verified]) -> tuple[list[int], list[int]]:
    """Return the gold and the predicted labels of the rumours that have a gold one."""
    pairs = [(r.rumour.label, r.label) for r in results if r.rumour.label]
    return [BEARINGS.index(gold) for gold, _ in pairs], [BEARINGS.index(p) for _, p in pairs]


def task_scores(results: Sequence[Verified]) -> dict[str, float | None]:
    """Score labelled rumours on their labels and their five best entries."""
    has_evidence = any(result.rumour.evidence for result in results)
    return {
        "macro-F1": macro_f1(*classes(results)),
        "strict macro-F1": strict_macro_f1(results) if has_evidence else None,
        "accuracy": accuracy(*classes(results)),
        "MAP": mean_average_precision(results, MAX_EVIDENCE),
        "recall@5": recall_at(results, MAX_EVIDENCE),
    }


def _hits(result: Verified, depth: int | None) -> list[bool]:
    return [entry.id in result.rumour.evidence for entry, _ in result.ranked[:depth]]
