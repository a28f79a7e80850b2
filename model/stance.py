"""Reading posts: one pass of the encoder gives each its vector, and the vector its stance."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model.encoders.base import Encoder
from model.language import Languages
from model.messages import STANCES, Post, Stance, StancedPost
from model.text import is_blank


class Role(IntEnum):
    """A post's place in its thread, as far as its own fields tell."""

    SOURCE = 0
    DIRECT = 1
    NESTED = 2

    @classmethod
    def of(cls, post: Post) -> "Role":
        if post.is_source:
            return cls.SOURCE
        return cls.DIRECT if post.parent_id in (None, post.thread_id) else cls.NESTED


@dataclass(frozen=True, slots=True)
class Reading:
    """A post with what the model made of it. A deletion has no vector and counts for nothing."""

    post: Post
    vector: NDArray[np.int16] | None = None
    stance: Stance = "comment"
    probabilities: Sequence[float] = (0, 0, 0, 1)

    @property
    def counted(self) -> Post:
        """The post with its stance, or a deletion as it came."""
        return self.post if self.post.deleted else self.as_message()

    def as_message(self) -> StancedPost:
        rounded = dict(zip(STANCES, (round(p, 4) for p in self.probabilities), strict=True))
        fields: dict[str, Any] = vars(self.post) | {"stance": self.stance, "probabilities": rounded}
        return StancedPost.model_construct(**fields)  # the post has been checked already


@dataclass(frozen=True)
class StanceLayer:
    """Logistic regression on a post's integer vector, one for each role."""

    weight: NDArray[np.float64]  # roles x 4 x width
    bias: NDArray[np.float64]  # roles x 4

    def __call__(self, vectors: NDArray[np.int16], roles: Sequence[Role]) -> NDArray[np.float64]:
        # einsum keeps clear of BLAS, whose rounding follows the batch's size.
        each = np.einsum("pw,rsw->prs", vectors.astype(np.float64), self.weight) + self.bias
        logits = each[np.arange(len(vectors)), roles]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities: NDArray[np.float64] = odds / odds.sum(axis=1, keepdims=True)
        return probabilities


@dataclass(frozen=True)
class Reader:
    """Reads batches of posts. `identity` changes with anything that changes a reading.

    A post in a language that the model lacks gets a vector of zeros, and equal odds. A reply
    that is only a link gets equal odds too, since nothing shows which side the link is on.
    """

    encoder: Encoder
    stance: StanceLayer
    identity: str
    languages: Languages | None = None  # None reads everything

    @property
    def width(self) -> int:
        return int(self.stance.weight.shape[-1])

    def read(self, posts: Sequence[Post]) -> list[Reading]:
        written = [post for post in posts if not post.deleted]
        if not written:
            return [Reading(post) for post in posts]
        texts = list(dict.fromkeys(post.text for post in written))
        if self.languages:
            texts = list(filter(self.languages.include, texts))
        rows = {text: row for row, text in enumerate(texts)}
        encoded = np.zeros((len(texts) + 1, self.width), np.int16)  # the last is for the unread
        if texts:
            encoded[:-1] = self.encoder.encode(texts)
        vectors = encoded[[rows.get(post.text, -1) for post in written]]
        predicted = self.stance(vectors, [Role.of(post) for post in written])
        if self.languages:
            mute = [p.text not in rows or (is_blank(p.text) and not p.is_source) for p in written]
            predicted[mute] = 1 / len(STANCES)
        readings = map(_reading, written, vectors, predicted.tolist())
        return [Reading(post) if post.deleted else next(readings) for post in posts]


def _reading(post: Post, vector: NDArray[np.int16], predicted: list[float]) -> Reading:
    if post.stance:
        return Reading(post, vector, post.stance, [float(s == post.stance) for s in STANCES])
    # Equal odds make a comment, which is the last.
    return Reading(post, vector, STANCES[-1 - predicted[::-1].index(max(predicted))], predicted)
