"""One feed's resolved claims, as a matrix that a new thread is multiplied with."""

import heapq
from collections.abc import Sequence

import numkong
import numpy as np
from numpy.typing import NDArray

from model.matching.thresholds import SHIPPED_THRESHOLDS
from model.resolutions import Resolution
from model.times import MAX_AGE, to_micros

_NEAR_IF_LONG_EXPIRED = 0.75
_CANDIDATES = 24


def best_so_far(since: NDArray[np.int64], scores: NDArray[np.floating], count: int) -> list[int]:
    """Return the rows that were among the best when they came. Of equals, the first row wins."""
    if not len(since):
        return []
    first = np.nonzero(since == since.min())[0]
    if len(first) > count:  # a new thread meets nearly all of them at once
        first = first[scores[first] >= np.partition(scores[first], -count)[-count]]
    later = np.nonzero(since > since.min())[0]
    rows = np.concatenate([first, later])
    best: list[float] = []
    kept = []
    for row in rows[np.lexsort((rows, -scores[rows], since[rows]))].tolist():
        if len(best) < count or scores[row] > best[0]:
            (heapq.heappush if len(best) < count else heapq.heapreplace)(best, float(scores[row]))
            kept.append(row)
    return kept


def cosines(
    rows: NDArray[np.int8], sizes: NDArray[np.float64], vector: NDArray[np.int8]
) -> NDArray[np.float64]:
    # Reading the matrix is the cost, and numpy is fast only on floats of four times the size.
    size = max(1.0, float(np.linalg.norm(vector.astype(float))))
    products = np.asarray(numkong.cdist(rows, vector[None], metric="dot"))[:, 0]
    return np.asarray(products / sizes / size)


class Resolved:
    def __init__(self) -> None:
        self._resolutions: list[Resolution] = []
        self._rows: dict[str, int] = {}
        self._vectors = np.zeros((0, 0), np.int8)
        self._sizes = np.zeros(0)
        self._times = np.zeros((2, 0), np.int64)  # when each was made, and until when it holds

    def __bool__(self) -> bool:
        return bool(self._rows)

    def remove(self, resolution_id: str) -> None:
        if (row := self._rows.pop(resolution_id, None)) is not None:
            self._vectors[row] = 0

    def add(self, resolutions: Sequence[Resolution], vectors: NDArray[np.int8]) -> None:
        start, end = len(self._resolutions), len(self._resolutions) + len(resolutions)
        if end > len(self._vectors):
            grown = np.zeros((2 * end, vectors.shape[1]), np.int8)
            grown[:start] = self._vectors[:start].reshape(start, vectors.shape[1])
            self._vectors = grown
        self._vectors[start:end] = vectors
        self._sizes = np.append(self._sizes, np.linalg.norm(vectors.astype(float), axis=1).clip(1))
        times = [[to_micros(each.at), to_micros(each.until)] for each in resolutions]
        self._times = np.hstack([self._times, np.array(times).T])
        self._rows |= {each.id: row for row, each in enumerate(resolutions, start)}
        self._resolutions += resolutions

    def near(
        self, vector: NDArray[np.int8], at: int, least: float
    ) -> list[tuple[Resolution, float]]:
        """Return the candidates for a source posted at this time, each with its cosine."""
        if not self:
            return []
        alike = cosines(self._vectors[: len(self._sizes)], self._sizes, vector)
        made, until = self._times
        close = (alike >= least) & (made <= at + MAX_AGE)
        expired = close & (at > until) & ((at <= made + MAX_AGE) | (alike >= _NEAR_IF_LONG_EXPIRED))
        found = []
        # Apart, so that neither kind crowds the other out.
        for kind in (close & (at <= until), expired):
            rows = np.nonzero(kind)[0]
            # The time breaks ties between copies of one claim, whatever order they came in.
            scores = alike[rows] + 1e-6 / (1 + np.abs(made[rows] - at) / MAX_AGE)
            found += rows[best_so_far(np.maximum(made[rows], at), scores, _CANDIDATES)].tolist()
        return [(self._resolutions[row], float(alike[row])) for row in found]


def may_be_near(sources: NDArray[np.int8], claims: NDArray[np.int8]) -> NDArray[np.bool_]:
    """Say, for each source, whether any of the claims could be its candidate."""
    a, b = (
        v / np.linalg.norm(v.astype(float), axis=1, keepdims=True).clip(1)
        for v in (sources, claims)
    )
    return np.asarray((a @ b.T >= SHIPPED_THRESHOLDS.near - 1e-9).any(axis=1))
