"""Retrieval: how alike two texts are, by character n-grams and by meaning.

A pair's score depends on those two texts alone, and never on what else has been posted.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file, save
from scipy.sparse import csr_array, csr_matrix
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, HashingVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from model.bundle import SHIPPED
from model.encoders.network import MeanPooled, pretrained_tokenizer
from model.matching.memo import Memo
from model.matching.network import by_length
from model.matching.wording import folded, is_arabic, sounds_like_denial

Floats = NDArray[np.floating]

NGRAMS = {"analyzer": "char_wb", "ngram_range": (3, 5)}
RARITY = SHIPPED / "rarity.safetensors"

_TOKENS = 128
_HASHES = 2**20
_RARITIES = 2**18
_UNSEEN_SHARE = 0.004
_HASHER = HashingVectorizer(**NGRAMS, n_features=_HASHES, binary=True, norm=None)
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
class Rarity:
    """How much each n-gram says. It is learnt once, so a stream's own posts do not move it."""

    weights: Floats

    @classmethod
    def learn(cls, *languages: Collection[str]) -> Self:
        shares = [
            np.bincount(_ngrams(texts).indices % _RARITIES, minlength=_RARITIES) / len(texts)
            for texts in languages
        ]
        return cls(-np.log(np.max(shares, axis=0) + _UNSEEN_SHARE).astype(np.float16))

    @classmethod
    def load(cls, path: Path = RARITY) -> Self:
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        path.write_bytes(save(vars(self), {"format": "1"}))

    def weigh(self, sketches: Sketches) -> Sketches:
        return replace(sketches, ngrams=self._weighed(sketches.ngrams))

    def overlaps(self, claims: Iterable[str], statements: Iterable[str]) -> Floats:
        """Return the cosines of weighed n-grams, which needs no encoder."""
        weighed = (self._weighed(_ngrams(texts)) for texts in (claims, statements))
        return np.asarray(cosine_similarity(*weighed))

    def _weighed(self, ngrams: csr_array) -> csr_array:
        weighed = ngrams.copy()
        weighed.data *= self.weights[ngrams.indices % _RARITIES]
        return weighed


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


def _ngrams(texts: Iterable[str]) -> csr_matrix:
    words = (folded(text).split() for text in texts)
    return _HASHER.transform(
        " ".join(word for word in each if word not in ENGLISH_STOP_WORDS) for each in words
    )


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
        ngrams = csr_array((np.ones(len(hashes), np.float32), hashes, ends), (len(rows), _HASHES))
        return Sketches(vectors, ngrams, denials, arabic)

    def _packed(self, texts: list[str]) -> list[bytes]:
        return [
            vector.tobytes()
            + np.array(
                [sounds_like_denial(text), is_arabic(text), *row.indices], np.int32
            ).tobytes()
            for text, vector, row in zip(texts, self._vectors(texts), _ngrams(texts), strict=True)
        ]

    @torch.inference_mode()
    def _vectors(self, texts: list[str]) -> Floats:
        rows = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]
        vectors = torch.empty(len(texts), self._width)
        for batch in by_length(rows):
            inputs = self._network.pad([rows[i] for i in batch], len(rows[batch[-1]]))
            vectors[batch] = self._network(*inputs).cpu()
        return torch.nn.functional.normalize(vectors).numpy()
