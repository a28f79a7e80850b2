"""The rule for resolutions: which threads repeat a resolved claim, and which only may."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from model.matching.claims import LIKELY, ClaimReader
from model.matching.resolved import Resolved, best_so_far
from model.matching.said import Said, finding_of
from model.matching.sameness import Wording, compare, gist, makes_claim, share_subject
from model.matching.timelines import Pair
from model.messages import MAX_HINTS, Finding
from model.resolutions import Resolution
from model.times import DAY, HOUR, to_micros

_RELATED = 0.27  # a few pairs of posts in a hundred on unrelated news are this alike
_CONFIRMED_PER_LABEL = 2
_HALVED_AFTER = 3 * HOUR  # a hint from another stage of a story says less
_ENTAILED, _NOT_RULED_OUT = 0.5, 0.1
_CONFIDENCE = 0.95

# Gives the probability that each pair's statement entails its claim, or -1 if it contradicts it.
Entails = Callable[[Sequence[Pair]], Sequence[float]]


@dataclass
class _Match:
    source: Said
    resolution: Resolution
    likeness: float
    wording: Wording
    sure: bool = False

    @property
    def since(self) -> int:
        return max(self.source.at, to_micros(self.resolution.at))

    @property
    def holds(self) -> bool:
        return self.source.at <= to_micros(self.resolution.until)

    @property
    def weight(self) -> float:
        apart = abs(self.source.at - to_micros(self.resolution.at))
        return max(1e-9, (self.likeness - _RELATED) ** 3 / (1 + apart / _HALVED_AFTER))


class RepeatRule:
    """A resolution dated later never changes what an earlier one does."""

    def __init__(self, entails: Entails, reader: ClaimReader) -> None:
        self._entails, self.reader = entails, reader

    def candidates(self, source: Said, resolved: Resolved) -> list[_Match]:
        matches = []
        for resolution, cosine in resolved.near(self.reader.vectors([source.text])[0], source.at):
            if resolution.thread_id != source.thread_id:
                likeness = self.reader.likeness(cosine, source.text, resolution.claim)
                if likeness >= LIKELY or (
                    likeness >= _RELATED and share_subject(source.text, resolution.claim)
                ):
                    wording = compare(source.text, resolution.claim)
                    matches.append(_Match(source, resolution, likeness, wording))
        return [match for match in matches if match.wording != Wording.CONTRARY]

    def findings(self, source: Said, resolved: Resolved) -> list[Finding]:
        if source.authority or not makes_claim(source.text):
            return []
        matches = self.candidates(source, resolved)
        likely = [m for m in matches if m.holds and _is_likely(m) and m.wording >= Wording.ALIKE]
        for label in {match.resolution.label for match in likely}:
            own = [match for match in likely if match.resolution.label == label]
            self._confirm(_best(own, lambda match: match.likeness, _CONFIRMED_PER_LABEL))
        matches = [match for match in matches if match.wording != Wording.CONTRARY]
        # What is only on the same subject hints at a thread in its first day, and while it holds.
        hints = [
            m
            for m in matches
            if not m.sure and (_is_likely(m) or (m.holds and m.since - source.at <= DAY))
        ]
        found = [m for m in matches if m.sure] + _best(hints, lambda m: m.weight, MAX_HINTS)
        return [
            finding_of(m.resolution, source).model_copy(
                update={
                    "basis": "repeat",
                    "doubtful": not m.sure,
                    "confidence": _CONFIDENCE if m.sure else m.weight,
                }
            )
            for m in found
        ]

    def _confirm(self, matches: Iterable[_Match]) -> None:
        for match in matches:
            post, claim = gist(match.source.text), gist(match.resolution.claim)
            if match.wording == Wording.SAME:
                match.sure = True
                continue
            # What follows from a true claim is true. Any other label needs the post to say all
            # that the claim does, and little more: a debunk also says all of it.
            (follows,) = self._entails([Pair(post, claim)])
            if follows < 0:
                match.wording = Wording.CONTRARY
            elif match.resolution.label == "true":
                match.sure = follows > _ENTAILED
            elif follows > _NOT_RULED_OUT:
                match.sure = self._entails([Pair(claim, post)])[0] > _ENTAILED


def _is_likely(match: _Match) -> bool:
    return match.likeness >= LIKELY


def _best(matches: list[_Match], score: Callable[[_Match], float], count: int) -> list[_Match]:
    matches = sorted(matches, key=lambda match: match.resolution.id)
    since, scores = np.array([m.since for m in matches]), np.array([*map(score, matches)])
    return [matches[row] for row in best_so_far(since, scores, count)]
