"""Scores of predictions against gold labels."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score, f1_score

_RESAMPLES = 200


def macro_f1(gold: ArrayLike, predicted: ArrayLike) -> float:
    return float(f1_score(gold, predicted, average="macro", zero_division=0))


def accuracy(gold: ArrayLike, predicted: ArrayLike) -> float:
    return float(accuracy_score(gold, predicted))


def brier(gold: ArrayLike, probabilities: ArrayLike) -> float:
    """The squared error summed over the classes. Equal odds on three score 0.667."""
    rows = np.asarray(probabilities)
    return float(np.square(rows - np.eye(rows.shape[1])[np.asarray(gold)]).sum(axis=1).mean())


def bootstrap_interval(
    metric: Callable[[ArrayLike, ArrayLike], float], gold: ArrayLike, predicted: ArrayLike
) -> tuple[float, float]:
    """Return the middle 95% of a metric over resamples of the examples."""
    gold, predicted = np.asarray(gold), np.asarray(predicted)
    samples = np.random.default_rng(0).integers(len(gold), size=(_RESAMPLES, len(gold)))
    low, high = np.quantile([metric(gold[s], predicted[s]) for s in samples], [0.025, 0.975])
    return float(low), float(high)
