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


# For the shipped encoder, as `evaluate pheme --resolve 0.1 --encoder default` fits and logs them.
SHIPPED_CLOSENESS = Closeness(-2.8, 2.2, 7.7, -0.5)
