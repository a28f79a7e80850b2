"""Fitting `Closeness`, so that resolutions outvote the crowd where they tend to be right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from model.matching.closeness import Closeness
from model.messages import VERACITIES

_SLIPS = 0.15  # the share of labels that nothing explains, which must not steer the fit
_PENALTY = 1e-5


class Neighbour(NamedTuple):
    thread: int  # the same for all the resolutions near one thread
    signs: tuple[float, ...]
    agrees: bool


def fit_closeness(neighbours: Sequence[Neighbour]) -> Closeness:
    if not neighbours:
        return Closeness(0, 0, 0, 0)
    threads, signs, agrees = map(np.array, zip(*neighbours, strict=True))
    rows, chance = np.unique(threads, return_inverse=True)[1], 1 / len(VERACITIES)

    def loss(weights: NDArray[np.float64]) -> float:
        odds = np.exp((signs @ weights).clip(max=30))
        right = (np.bincount(rows, odds * agrees) + chance) / (np.bincount(rows, odds) + 1)
        surprise = -np.log((1 - _SLIPS) * right + _SLIPS * chance).mean()
        return float(surprise + _PENALTY * weights @ weights)

    return Closeness(*minimize(loss, np.zeros(len(Closeness._fields))).x.tolist())
