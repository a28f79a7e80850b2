"""Scores of predictions against gold labels."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score

from model.messages import VERACITIES

_RESAMPLES = 200
_BINS = 10

Label = TypeVar("Label")


def majority(labels: Iterable[Label]) -> Label:
    return Counter(labels).most_common(1)[0][0]


def macro_f1(gold: ArrayLike, predicted: ArrayLike) -> float:
    """Over the classes that occur. It is resampled, and scikit-learn's is far slower."""
    classes, codes = np.unique(np.concatenate([gold, predicted]), return_inverse=True)
    right, said = np.split(codes, 2)
    hits = np.bincount(right[right == said], minlength=len(classes))
    return float(np.mean(2 * hits / np.bincount(codes)))


def accuracy(gold: ArrayLike, predicted: ArrayLike) -> float:
    return float(accuracy_score(gold, predicted))


def auc(gold: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a true case outscores a false one. It is resampled too. A tie is half."""
    gold, scores = np.asarray(gold, bool), np.asarray(scores)
    trues, falses = np.sort(scores[gold]), np.sort(scores[~gold])
    beaten = falses.searchsorted(trues, "left") + falses.searchsorted(trues, "right")
    return float(beaten.mean() / (2 * len(falses)))


def brier(gold: ArrayLike, probabilities: ArrayLike) -> float:
    """The squared error summed over the classes. Equal odds on three score 0.667."""
    rows = np.asarray(probabilities)
    return float(np.square(rows - np.eye(rows.shape[1])[np.asarray(gold)]).sum(axis=1).mean())


def rumoureval_rmse(gold: ArrayLike, leanings: ArrayLike, confidence: ArrayLike) -> float:
    """As RumourEval 2019 scores it: a wrong answer errs by 1, and unverified is confidence 0."""
    gold, leanings, unverified = (
        np.asarray(gold),
        np.asarray(leanings),
        VERACITIES.index("unverified"),
    )
    confidence = np.where(leanings == unverified, 0, confidence)
    errors = np.select([gold == unverified, gold == leanings], [confidence, 1 - confidence], 1)
    return float(np.sqrt(np.square(errors).mean()))


class Bin(NamedTuple):
    examples: int
    predicted: float
    observed: float


def reliability(predicted: ArrayLike, happened: ArrayLike) -> list[Bin]:
    """Sort probabilities into tenths, and return what came of each tenth that has any."""
    predicted, happened = np.asarray(predicted), np.asarray(happened)
    tenths = np.minimum(predicted * _BINS, _BINS - 1).astype(int)
    return [
        Bin(int(inside.sum()), float(predicted[inside].mean()), float(happened[inside].mean()))
        for inside in (tenths == tenth for tenth in np.unique(tenths))
    ]


def calibration_error(bins: Sequence[Bin]) -> float:
    """The expected gap between a probability and how often it comes true."""
    gaps = [abs(each.predicted - each.observed) for each in bins]
    return float(np.average(gaps, weights=[each.examples for each in bins]))


def mcnemar(gold: ArrayLike, first: ArrayLike, second: ArrayLike) -> float:
    """The exact two-sided p-value that two sets of predictions are right equally often."""
    right, other = np.equal(gold, first), np.equal(gold, second)
    wins, differing = int((right & ~other).sum()), int((right != other).sum())
    return float(binomtest(wins, differing).pvalue) if differing else 1.0


def bootstrap_interval(
    metric: Callable[[ArrayLike, ArrayLike], float],
    gold: ArrayLike,
    predicted: ArrayLike,
    *,
    stratify: bool = False,
) -> tuple[float, float]:
    """Return the middle 95% of a metric over resamples. `stratify` keeps each class's size."""
    gold, predicted, random = np.asarray(gold), np.asarray(predicted), np.random.default_rng(0)
    kinds = gold if stratify else np.zeros(len(gold))
    strata = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
    samples = np.hstack([random.choice(rows, (_RESAMPLES, len(rows))) for rows in strata])
    low, high = np.quantile([metric(gold[s], predicted[s]) for s in samples], [0.025, 0.975])
    return float(low), float(high)
