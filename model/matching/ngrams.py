"""Character n-grams, and how much each says."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save
from scipy.sparse import csr_array, csr_matrix
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, HashingVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from model.bundle import SHIPPED
from model.matching.wording import folded

if TYPE_CHECKING:
    from model.matching.index import Sketches

Floats = NDArray[np.floating]

NGRAMS = {"analyzer": "char_wb", "ngram_range": (3, 5)}
RARITY = SHIPPED / "rarity.safetensors"

HASHES = 2**20
_RARITIES = 2**18
_UNSEEN_SHARE = 0.004
_HASHER = HashingVectorizer(**NGRAMS, n_features=HASHES, binary=True, norm=None)


@dataclass(frozen=True)
class Rarity:
    """How much each n-gram says. It is learnt once, so a stream's own posts do not move it."""

    weights: Floats

    @classmethod
    def learn(cls, *languages: Collection[str]) -> Self:
        shares = [
            np.bincount(ngrams_of(texts).indices % _RARITIES, minlength=_RARITIES) / len(texts)
            for texts in languages
        ]
        return cls(-np.log(np.max(shares, axis=0) + _UNSEEN_SHARE).astype(np.float16))

    @classmethod
    def load(cls, path: Path = RARITY) -> Self:
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        path.write_bytes(save(vars(self), {"format": "1"}))

    def weigh(self, sketches: "Sketches") -> "Sketches":
        return replace(sketches, ngrams=self._weighed(sketches.ngrams))

    def overlaps(self, claims: Iterable[str], statements: Iterable[str]) -> Floats:
        """Return the cosines of weighed n-grams, which needs no encoder."""
        weighed = (self._weighed(ngrams_of(texts)) for texts in (claims, statements))
        return np.asarray(cosine_similarity(*weighed))

    def units(self, texts: Iterable[str]) -> Iterator[tuple[NDArray[np.int32], Floats]]:
        """Yield each text's n-grams, and their weights scaled to a length of 1."""
        rows = self._weighed(ngrams_of(texts))
        for start, end in pairwise(rows.indptr):
            weights = rows.data[start:end]
            yield rows.indices[start:end].copy(), weights / max(1.0, float(np.linalg.norm(weights)))

    def _weighed(self, ngrams: csr_array) -> csr_array:
        weighed = ngrams.copy()
        weighed.data *= self.weights[ngrams.indices % _RARITIES]
        return weighed


def ngrams_of(texts: Iterable[str]) -> csr_matrix:
    words = (folded(text).split() for text in texts)
    return _HASHER.transform(
        " ".join(word for word in each if word not in ENGLISH_STOP_WORDS) for each in words
    )
