"""How much a resolution says about a thread that may or may not repeat it."""

import math
from typing import NamedTuple

from model.times import HOUR


class Closeness(NamedTuple):
    """The weights of the log of a resolution's odds against the crowd's."""

    bias: float
    cosine: float
    likeness: float
    hours_apart: float

    def odds(self, signs: tuple[float, ...]) -> float:
        return math.exp(sum(weight * sign for weight, sign in zip(self, signs, strict=True)))


def signs_of(cosine: float, likeness: float, apart: int) -> tuple[float, ...]:
    return 1, cosine, likeness, math.log1p(abs(apart) / HOUR)


# From `fit_closeness` on all of PHEME, a tenth resolved, with the shipped encoder and thresholds.
SHIPPED_CLOSENESS = Closeness(-2.8, 2.2, 7.7, -0.5)
