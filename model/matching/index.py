"""Retrieval: how alike two texts are, by character n-grams and by meaning.

A pair's score depends on those two texts alone, and never on what else has been posted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array

from model.encoders.network import MeanPooled, pretrained_tokenizer
from model.matching.memo import Memo
from model.matching.network import by_length
from model.matching.ngrams import HASHES, Floats, ngrams_of
from model.matching.wording import is_arabic, sounds_like_denial

_TOKENS = 128
# Texts in two scripts share no n-grams. This line guesses from their meaning what they would.
_UNRELATED_MEANING, _OVERLAP_PER_MEANING = 0.35, 0.65


@dataclass(frozen=True)
class Sketches:
    """All that retrieval needs of some texts, with a row for each."""

    vectors: Floats  # of length 1
    ngrams: csr_array  # 1 where a text has one, until they are weighed
    denials: NDArray[np.bool_]
    arabic: NDArray[np.bool_]

    @property
    def sizes(self) -> Floats:
        """The squared length of each text's n-grams."""
        return np.asarray(self.ngrams.power(2).sum(axis=1).clip(min=1), float)


@dataclass(frozen=True)
class Likeness:
    """Each has a row a claim, and a column a statement."""

    overlap: Floats  # the cosine of their n-grams
    coverage: Floats  # the share of the claim's n-grams that the statement has
    meaning: Floats
    denial: Floats
    guessed: Floats  # the overlap that stands in where scripts differ, and otherwise 0

    @classmethod
    def of(cls, claims: Sketches, statements: Sketches) -> Self:
        shared, sizes = (claims.ngrams @ statements.ngrams.T).toarray(), claims.sizes[:, None]
        meaning = claims.vectors @ statements.vectors.T
        foreign = claims.arabic[:, None] != statements.arabic
        guessed = foreign * (meaning - _UNRELATED_MEANING) * _OVERLAP_PER_MEANING
        overlap = np.maximum(shared / np.sqrt(sizes * statements.sizes), guessed)
        denial = np.broadcast_to(statements.denials.astype(float), meaning.shape)
        return cls(overlap, np.maximum(shared / sizes, guessed), meaning, denial, guessed)


class Sketcher:
    """Takes cleaned texts."""

    def __init__(self, encoder: str, memo: Memo, device: str) -> None:
        self._name, self._memo = encoder, memo
        self._network = MeanPooled.pretrained(encoder).to(device)
        self._width: int = self._network.body.config.hidden_size
        self._tokenizer = pretrained_tokenizer(encoder)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_TOKENS)

    def __call__(self, texts: Sequence[str]) -> Sketches:
        packed = self._memo.recall(self._name, texts, self._packed)
        rows, width = [np.frombuffer(each, np.int32) for each in packed], self._width
        vectors = np.stack([row[:width] for row in rows]).view(np.float32)
        denials, arabic = np.array([row[width : width + 2] for row in rows], bool).T
        ends = np.cumsum([0, *(len(row) - width - 2 for row in rows)])
        hashes = np.concatenate([row[width + 2 :] for row in rows])
        ngrams = csr_array((np.ones(len(hashes), np.float32), hashes, ends), (len(rows), HASHES))
        return Sketches(vectors, ngrams, denials, arabic)

    def _packed(self, texts: list[str]) -> list[bytes]:
        return [
            vector.tobytes()
            + np.array(
                [sounds_like_denial(text), is_arabic(text), *row.indices], np.int32
            ).tobytes()
            for text, vector, row in zip(texts, self._vectors(texts), ngrams_of(texts), strict=True)
        ]

    @torch.inference_mode()
    def _vectors(self, texts: list[str]) -> Floats:
        rows = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]
        vectors = torch.empty(len(texts), self._width)
        for batch in by_length(rows):
            inputs = self._network.pad([rows[i] for i in batch], len(rows[batch[-1]]))
            vectors[batch] = self._network(*inputs).cpu()
        return torch.nn.functional.normalize(vectors).numpy()
