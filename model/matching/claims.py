"""How alike two claims are, and grouping threads by the claim that they make."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from model.bundle import SHIPPED, Bundle, load_encoder
from model.matching.memo import Memo
from model.matching.ngrams import Floats, Rarity
from model.matching.sameness import Wording, compare, makes_claim
from model.matching.wording import cleaned
from model.times import DAY, HOUR

_GROUPED = 0.56  # above the likeness of a likely repeat, since no larger model confirms it
_LEADERS_TRIED = 8
_TEXTS_KEPT = 2**14
_APART_AFTER = 3 * DAY
_GROWTH_WEIGHT = 3  # a thread of the last hour stands for some that are yet to come


class ClaimReader:
    """It uses the shipped encoder whatever the model, so it needs no download."""

    def __init__(self, memo: Memo, *, published: bool = False) -> None:
        """`published` takes the encoder that ours was cut from, which we did not train."""
        model = Bundle.open("default").manifest
        spec = model.encoder.model_copy(update={"layers": 0}) if published else model.encoder
        self._name = spec.base if published else model.encoder_id
        self._memo, self._encoder = memo, load_encoder(SHIPPED, spec, "cpu")
        self._rarity = Rarity.load()
        self._grams: dict[str, tuple[NDArray[np.int32], Floats]] = {}

    def vectors(self, texts: Sequence[str]) -> NDArray[np.int8]:
        def encode(fresh: list[str]) -> list[bytes]:
            return [row.tobytes() for row in self._encoder.encode([*map(cleaned, fresh)])]

        packed = self._memo.recall(self._name, texts, encode)
        vectors = np.frombuffer(b"".join(packed), np.int16).reshape(len(texts), -1)
        return vectors.clip(-127, 127).astype(np.int8)  # only texts of a word or two go past that

    def likeness(self, text: str, others: Sequence[tuple[str, float]]) -> list[float]:
        """For each other text and its vector's cosine: the geometric mean with the n-grams' one."""
        if not others:
            return []
        if len(self._grams) > _TEXTS_KEPT:
            self._grams.clear()
        if fresh := [t for t in {text, *(other for other, _ in others)} if t not in self._grams]:
            self._grams |= zip(fresh, self._rarity.units(map(cleaned, fresh)), strict=True)
        (ours, weights), alike = self._grams[text], []
        for other, cosine in others:
            theirs, their_weights = self._grams[other]
            _, here, there = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
            alike.append(math.sqrt(max(0, cosine) * float(weights[here] @ their_weights[there])))
        return alike


@dataclass(frozen=True)
class Member:
    thread_id: str
    text: str
    at: int
    priority: float
    replies: int = 0
    label: str | None = None


def group(members: Sequence[Member], reader: ClaimReader) -> list[list[Member]]:
    """In time order, each joins the first thread of the closest group, or begins one.

    A bare caption is in none.
    """
    members = sorted((m for m in members if makes_claim(m.text)), key=lambda m: (m.at, m.thread_id))
    if not members:
        return []
    vectors = reader.vectors([member.text for member in members]).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
    leaders, oldest = np.empty_like(vectors), 0
    groups: list[list[Member]] = []
    for member, vector in zip(members, vectors, strict=True):
        while oldest < len(groups) and groups[oldest][0].at < member.at - _APART_AFTER:
            oldest += 1
        cosines = leaders[oldest : len(groups)] @ vector
        near = np.nonzero(cosines >= _GROUPED)[0]
        near = near[np.argsort(-cosines[near], kind="stable")][:_LEADERS_TRIED]
        others = [(groups[oldest + row][0].text, cosines[row]) for row in near]
        scored = zip(reader.likeness(member.text, others), oldest + near, strict=True)
        for likeness, row in sorted(scored, reverse=True):
            if likeness >= _GROUPED and compare(member.text, groups[row][0].text) >= Wording.ALIKE:
                groups[row].append(member)
                break
        else:
            leaders[len(groups)] = vector
            groups.append([member])
    return groups


def growth(members: Sequence[Member], clock: int) -> int:
    return sum(member.at > clock - HOUR for member in members)


def worth(members: Sequence[Member], clock: int) -> float:
    """Return what one check would settle: the priorities of the threads without a label."""
    return sum(
        member.priority * (1 + _GROWTH_WEIGHT * growth([member], clock))
        for member in members
        if not member.label
    )
