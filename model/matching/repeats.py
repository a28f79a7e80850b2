"""The rule for resolutions: which threads repeat a resolved claim, and which only may."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from model.matching.claims import ClaimReader
from model.matching.closeness import SHIPPED_CLOSENESS, Closeness, signs_of
from model.matching.resolved import Resolved, best_so_far
from model.matching.said import Said, finding_of
from model.matching.sameness import Wording, compare, gist, makes_claim, takes_other_side
from model.matching.thresholds import SHIPPED_THRESHOLDS, Thresholds
from model.matching.timelines import Judge, Judges, Pair
from model.matching.wording import is_latin
from model.messages import MAX_HINTS, Finding
from model.resolutions import Resolution
from model.times import DAY, to_micros

_CONFIRMED_PER_LABEL = 2
_CONFIDENCE = 0.95


class Nearby(NamedTuple):
    resolution: Resolution
    cosine: float
    likeness: float


@dataclass(eq=False)
class Match:
    source: Said
    resolution: Resolution
    likeness: float
    is_likely: bool
    signs: tuple[float, ...]
    odds: float
    wording: Wording
    sure: bool = False

    @property
    def since(self) -> int:
        return max(self.source.at, to_micros(self.resolution.at))

    @property
    def holds(self) -> bool:
        return self.source.at <= to_micros(self.resolution.until)

    @property
    def pair(self) -> Pair:
        """Does the post follow from the resolved claim?"""
        return Pair(gist(self.source.text), gist(self.resolution.claim))


class RepeatRule:
    """A resolution dated later never changes what an earlier one does."""

    def __init__(
        self,
        judges: Judges,
        reader: ClaimReader,
        closeness: Closeness = SHIPPED_CLOSENESS,
        thresholds: Thresholds = SHIPPED_THRESHOLDS,
    ) -> None:
        self._judges, self.reader = judges, reader
        self._closeness, self._least = closeness, thresholds

    def candidates(self, source: Said, resolved: Resolved) -> list[Match]:
        return self.matches(source, self.nearby(source, resolved))

    def nearby(self, source: Said, resolved: Resolved) -> list[Nearby]:
        if source.authority or not makes_claim(source.text):
            return []
        near = resolved.near(self.reader.vectors([source.text])[0], source.at, self._least.near)
        near = [each for each in near if each[0].thread_id != source.thread_id]
        alike = self.reader.likeness(source.text, [(each.claim, cosine) for each, cosine in near])
        return [Nearby(*each, likeness) for each, likeness in zip(near, alike, strict=True)]

    def matches(self, source: Said, nearby: Sequence[Nearby]) -> list[Match]:
        matches, least = [], self._least
        for resolution, cosine, likeness in nearby:
            if cosine < least.near or likeness < least.related:
                continue
            if is_likely := likeness >= least.likely:
                wording = compare(source.text, resolution.claim, close=likeness >= least.close)
            # In other words on one story, another number or a "not" is seldom about this claim.
            elif takes_other_side(source.text, resolution.claim):
                continue
            else:
                wording = Wording.DOUBTFUL
            if wording != Wording.CONTRARY:
                signs = signs_of(cosine, likeness, source.at - to_micros(resolution.at))
                odds = self._closeness.odds(signs)
                matches.append(Match(source, resolution, likeness, is_likely, signs, odds, wording))
        return matches

    def findings(self, candidates: Sequence[list[Match]]) -> list[list[Finding]]:
        """Return the findings of each source's candidates. Many at once are confirmed faster."""
        self._confirm([match for matches in candidates for match in _worth_confirming(matches)])
        return [*map(_findings, candidates)]

    def _confirm(self, matches: list[Match]) -> None:
        (entails, equivalence), least = self._judges, self._least
        # 1. What follows from a true claim is true.
        follows = _ask(entails, matches)
        for match, probability in follows.items():
            match.sure = probability > least.entailed and match.resolution.label == "true"
            if probability < 0:
                match.wording = Wording.CONTRARY
        # 2. Otherwise the post must say all that the claim does. So does a debunk, so it must also
        # add little, by the word of either model.
        unsettled = [match for match in matches if follows[match] >= 0 and not match.sure]
        bars = {
            match: least.entailed
            for match in unsettled
            if follows[match] > least.not_ruled_out and match.resolution.label != "true"
        }
        alike = _ask(equivalence, [match for match in unsettled if is_latin(match.pair.claim)])
        bars |= {match: least.not_ruled_out for match in alike if alike[match] > least.equivalent}
        for match, probability in _ask(entails, [*bars], turned=True).items():
            match.sure = probability > bars[match]


def _ask(judge: Judge, matches: list[Match], *, turned: bool = False) -> dict[Match, float]:
    pairs = [Pair(*reversed(match.pair)) if turned else match.pair for match in matches]
    return dict(zip(matches, judge(pairs), strict=True)) if pairs else {}


def _worth_confirming(matches: list[Match]) -> Iterator[Match]:
    likely = [m for m in matches if m.holds and m.wording >= Wording.ALIKE]
    for label in {match.resolution.label for match in likely}:
        own = [match for match in likely if match.resolution.label == label]
        for match in _best(own, lambda match: match.likeness, _CONFIRMED_PER_LABEL):
            match.sure = match.wording == Wording.SAME
            if not match.sure:
                yield match


def _findings(matches: list[Match]) -> list[Finding]:
    matches = [match for match in matches if match.wording != Wording.CONTRARY]
    sure = [m for m in matches if m.sure and not _is_outweighed(m, matches)]
    # What is only on the same subject hints at a thread in its first day.
    hints = [m for m in matches if m not in sure and (m.is_likely or m.since - m.source.at <= DAY)]
    return [
        finding_of(m.resolution, m.source).model_copy(
            update={
                "basis": "repeat",
                "doubtful": m not in sure,
                "confidence": _CONFIDENCE if m in sure else m.odds / (1 + m.odds),
            }
        )
        for m in sure + _best(hints, lambda m: m.odds, MAX_HINTS)
    ]


def _is_outweighed(match: Match, matches: Sequence[Match]) -> bool:
    """Say whether the doubtful matches known by then lean further to another label.

    Two sure ones that disagree are a conflict, and both stand.
    """
    label, known = match.resolution.label, [m for m in matches if m.since <= match.since]
    rivals = sum(m.odds for m in known if m.resolution.label != label and not m.sure)
    allies = sum(m.odds for m in known if m.resolution.label == label)
    return match.wording != Wording.SAME and rivals > allies


def _best(matches: list[Match], score: Callable[[Match], float], count: int) -> list[Match]:
    matches = sorted(matches, key=lambda match: match.resolution.id)
    since, scores = np.array([m.since for m in matches]), np.array([*map(score, matches)])
    return [matches[row] for row in best_so_far(since, scores, count)]
