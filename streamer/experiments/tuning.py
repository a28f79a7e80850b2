"""Choosing the weights and thresholds of the rule for resolutions, on rumours of known veracity."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache
from statistics import fmean, pstdev
from typing import NamedTuple

from model.decision import Decision, decide, telling
from model.evaluation.metrics import macro_f1
from model.matching.claims import ClaimReader
from model.matching.closeness import Closeness
from model.matching.repeats import Nearby, RepeatRule
from model.matching.said import Said
from model.matching.thresholds import Thresholds
from model.matching.timelines import Judges
from model.messages import VERACITIES
from model.threads import LabelledThread
from model.training.closeness import Neighbour, fit_closeness

# The search starts from the first of each.
_FOR_LABELS = {
    "likely": (0.5, 0.55, 0.6),  # 0.45 would send 60% more pairs to the large models
    "close": (0.7, 0.6, 0.8),
    "entailed": (0.5, 0.3, 0.7),
    "not_ruled_out": (0.1, 0.05, 0.2),
    "equivalent": (0.8, 0.7, 0.9),
}
_FOR_LEANINGS = {"near": (0.3, 0.2, 0.4), "related": (0.2, 0.1, 0.3)}
_PULLS = (0.7, 0.5, 0.9)
_RIGHT = 0.9  # the share of labels that must be, with a standard error to spare

LOOSEST = Thresholds(**{name: min(each) for name, each in (_FOR_LABELS | _FOR_LEANINGS).items()})


class Case(NamedTuple):
    """A thread at its first hour, in one play of the stream."""

    thread: LabelledThread
    source: Said
    nearby: list[tuple[Nearby, str]]  # each with the event of the thread that was resolved
    crowd: list[float]


class Tuned(NamedTuple):
    closeness: Closeness
    thresholds: Thresholds
    pull: float


def leaning_f1(cases: Sequence[Case], leanings: Sequence[str]) -> float:
    gold = [case.thread.veracity for case in cases]
    return macro_f1(*([*map(VERACITIES.index, each)] for each in (gold, leanings)))


class Tuner:
    def __init__(self, judges: Judges, reader: ClaimReader) -> None:
        self._judges, self._reader = judges, reader

    def decisions(self, cases: Sequence[Case], tuned: Tuned) -> list[Decision]:
        rule = RepeatRule(self._judges, self._reader, tuned.closeness, tuned.thresholds)
        matches = [rule.matches(case.source, [near for near, _ in case.nearby]) for case in cases]
        in_order = (sorted(found, key=lambda f: (f.at, f.id)) for found in rule.findings(matches))
        return [
            decide(case.crowd, 1, telling(found), None, pull=tuned.pull)
            for case, found in zip(cases, in_order, strict=True)
        ]

    def without(self, events: Container[str], cases: Sequence[Case]) -> Tuned:
        """Choose each threshold in turn, with none of the events' threads or resolutions."""
        cases = [
            case._replace(nearby=[each for each in case.nearby if each[1] not in events])
            for case in cases
            if case.thread.veracity and case.thread.event not in events
        ]
        start = Thresholds(**{k: each[0] for k, each in (_FOR_LABELS | _FOR_LEANINGS).items()})
        tuned = Tuned(self._closeness(cases, start), start, _PULLS[0])
        # The rest can get no label.
        likely = [c for c in cases if any(n.likeness >= LOOSEST.likely for n, _ in c.nearby)]

        @cache
        def labels(tried: Tuned) -> float:
            """Return their number if enough are right, and otherwise less than 0."""
            right = [
                decision.label == case.thread.veracity
                for case, decision in zip(likely, self.decisions(likely, tried), strict=True)
                if decision.label
            ]
            spare = fmean(right) - pstdev(right) / len(right) ** 0.5 - _RIGHT if right else 0
            return len(right) if spare >= 0 else spare

        @cache
        def leanings(tried: Tuned) -> float:
            return leaning_f1(cases, [each.leaning for each in self.decisions(cases, tried)])

        tuned = _climb(_climb(tuned, _FOR_LABELS, labels), _FOR_LEANINGS, leanings)
        tuned = tuned._replace(closeness=self._closeness(cases, tuned.thresholds))
        return max((tuned._replace(pull=pull) for pull in _PULLS), key=leanings)

    def _closeness(self, cases: Sequence[Case], thresholds: Thresholds) -> Closeness:
        rule = RepeatRule(self._judges, self._reader, thresholds=thresholds)
        return fit_closeness(
            [
                Neighbour(key, match.signs, match.resolution.label == thread.veracity)
                for key, (thread, source, nearby, _) in enumerate(cases)
                for match in rule.matches(source, [n for n, e in nearby if e == thread.event])
            ]
        )


def _climb(
    tuned: Tuned, choices: Mapping[str, tuple[float, ...]], score: Callable[[Tuned], float]
) -> Tuned:
    for name, values in choices.items():
        tried = [tuned.thresholds._replace(**{name: value}) for value in values]
        tuned = max([tuned._replace(thresholds=each) for each in tried], key=score)
    return tuned
