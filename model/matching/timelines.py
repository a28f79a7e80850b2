"""Rumours with their authorities' timelines, as the CheckThat! task gives them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

Bearing = Literal["SUPPORTS", "REFUTES", "NOT ENOUGH INFO"]
BEARINGS: tuple[Bearing, ...] = get_args(Bearing)
SUPPORTS, REFUTES, NEITHER = BEARINGS

MAX_EVIDENCE = 5


class Entry(NamedTuple):
    account: str
    id: str
    text: str


@dataclass(frozen=True)
class Rumour:
    id: str
    text: str
    timeline: Sequence[Entry]
    label: Bearing | None = None
    evidence: frozenset[str] = frozenset()  # ids
    unreadable: int = 0  # entries that held a translator's error, and are not in the timeline


class Verified(NamedTuple):
    """A rumour's predicted label, and its timeline's entries with their scores, best first."""

    rumour: Rumour
    label: Bearing
    ranked: Sequence[tuple[Entry, float]]


class Pair(NamedTuple):
    claim: str
    statement: str


class LabelledPair(NamedTuple):
    pair: Pair
    bearing: Bearing
    story: str  # the same for one rumour in either language, so that no split parts it


Judge = Callable[[Sequence[Pair]], Sequence[float]]


class Judges(NamedTuple):
    # The probability that each pair's statement entails its claim, or -1 if it contradicts it.
    entails: Judge
    # From 0 to 1: how nearly the two mean the same.
    equivalence: Judge
