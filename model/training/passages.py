"""Several posts encoded as one text, for the two aggregators that Table VI compares with."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from model.encoders.base import Tokens, Vectors, assemble
from model.encoders.network import MeanPooled, pretrained_tokenizer
from model.progress import Progress
from model.specs import EncoderSpec
from model.threads import LabelledThread
from model.training.cache import CachedEncoder


class Cut(NamedTuple):
    """How a thread is cut into passages, in time order."""

    posts: int
    tokens: int
    passages: int


WHOLE = Cut(posts=512, tokens=512, passages=1)
GROUPS = Cut(posts=5, tokens=100, passages=8)


class _OneByOne:
    """Passages are long and differ in length, so batches would be mostly padding."""

    def __init__(self, spec: EncoderSpec, device: str) -> None:
        self._network = MeanPooled.pretrained(spec.base).to(device)
        self._tokens = Tokens(pretrained_tokenizer(spec.base), spec)
        self._scale = spec.scale

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> Vectors:
        padded = (self._network.pad([ids], len(ids)) for ids in self._tokens(texts))
        outputs = [self._network(*each).cpu().numpy() for each in padded]
        return assemble([range(len(texts))], outputs, self._scale)


def passage_vectors(
    threads: Sequence[LabelledThread],
    cut: Cut,
    spec: EncoderSpec,
    cache: Path,
    device: str,
    progress: Progress,
) -> Tensor:
    """Return threads x 1 checkpoint x passages x width, with zeros after a thread's last."""
    spec = spec.model_copy(update={"max_tokens": cut.tokens})
    passages = [
        [
            " ".join(post.text for post in thread.posts[start : start + cut.posts])
            for start in range(0, len(thread.posts), cut.posts)[: cut.passages]
        ]
        for thread in threads
    ]
    encoder = CachedEncoder(_OneByOne(spec, device), spec, cache)
    vectors = encoder.encode([text for texts in passages for text in texts], progress)
    rows = torch.from_numpy(vectors.astype(np.float32) / spec.scale)
    return pad_sequence(list(rows.split([len(texts) for texts in passages])), True)[:, None]  # type: ignore[no-untyped-call]
