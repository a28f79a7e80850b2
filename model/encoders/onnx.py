"""The int8 student on the CPU, without torch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from model.devices import usable_cores
from model.encoders.base import Tokens, Vectors, assemble, batches_by_width
from model.graphs import Graph

# Enough to fill the matrix kernels, and few enough to stay in the processor's cache.
_TOKENS = 384


class OnnxEncoder:
    """Batches hold texts of one length. Padding would cost time and change the rounding."""

    def __init__(self, graph: Graph, tokens: Tokens, scale: int) -> None:
        self._graph = graph
        self._tokens = tokens
        self._scale = scale
        self._threads = ThreadPoolExecutor(usable_cores(), thread_name_prefix="encoder")

    def encode(self, texts: Sequence[str]) -> Vectors:
        # Texts that differ only in their links, mentions or case have the same tokens.
        distinct: dict[tuple[int, ...], int] = {}
        rows = [distinct.setdefault(tuple(row), len(distinct)) for row in self._tokens(texts)]
        ids = list(distinct)
        batches = list(batches_by_width([len(row) for row in ids], _TOKENS))
        outputs = self._threads.map(
            lambda batch: self._graph(ids=np.array([ids[i] for i in batch], np.int64)), batches
        )
        return assemble(batches, list(outputs), self._scale)[rows]
