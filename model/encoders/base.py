"""What the two encoders share: the protocol, tokenising, and batches of one length."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from model.specs import EncoderSpec
from model.text import CLEANERS

Vectors = NDArray[np.int16]

# Far more than any token takes. It spares cleaning 64 KiB of which 64 tokens will be read.
_CHARACTERS_PER_TOKEN = 64


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return a row for each of one or more texts. No row depends on the other texts."""


class Tokens:
    """Cleans and tokenises texts as a model's spec says."""

    def __init__(self, tokenizer: Tokenizer, spec: EncoderSpec) -> None:
        tokenizer.no_padding()
        tokenizer.enable_truncation(spec.max_tokens)
        self.tokenizer = tokenizer
        self._clean = CLEANERS[spec.cleaning]
        self._characters = spec.max_tokens * _CHARACTERS_PER_TOKEN

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        return self._split(self._cleaned(texts))

    def ahead(self, texts: Sequence[str], size: int) -> Iterator[list[list[int]]]:
        """Yield the ids of `size` texts at a time, while the tokenizer works on the next."""
        if len(texts) <= size:
            yield self(texts)
            return
        with ThreadPoolExecutor(1, thread_name_prefix="tokenizer") as thread:
            # Cleaning holds the interpreter's lock, and so would gain nothing from the thread.
            previous = thread.submit(self._split, self._cleaned(texts[:size]))
            for start in range(size, len(texts), size):
                current = thread.submit(self._split, self._cleaned(texts[start : start + size]))
                yield previous.result()
                previous = current
            yield previous.result()

    def _cleaned(self, texts: Sequence[str]) -> list[str]:
        return [self._clean(text[: self._characters]) for text in texts]

    def _split(self, cleaned: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(cleaned)]


def batches_by_width(widths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Yield the positions of texts of one width, about so many tokens at a time, widest first."""
    positions = defaultdict(list)
    for position, width in enumerate(widths):
        positions[width].append(position)
    for width in sorted(positions, reverse=True):
        rows = max(1, tokens // width)
        for start in range(0, len(positions[width]), rows):
            yield positions[width][start : start + rows]


def assemble(
    batches: Sequence[Sequence[int]], outputs: Sequence[NDArray[np.float32]], scale: int
) -> Vectors:
    """Put the batches' outputs back in the texts' order, as integers."""
    limits = np.iinfo(np.int16)
    scaled = np.rint(np.concatenate(outputs) * scale).clip(limits.min, limits.max)
    vectors = np.empty(scaled.shape, np.int16)
    vectors[np.concatenate(batches)] = scaled
    return vectors
