"""The int8 student on the CPU, without torch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from model.encoders.base import Tokens, Vectors, assemble, batches_by_width
from model.graphs import Graph

# Enough tokens to fill the matrix kernels, and few enough to stay in the processor's cache.
_ROWS = 16


class OnnxEncoder:
    """Batches hold texts of one length. Padding would cost time and change the rounding."""

    def __init__(self, graph: Graph, tokens: Tokens, scale: int) -> None:
        self._graph = graph
        self._tokens = tokens
        self._scale = scale
        self._threads = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="encoder")

    def encode(self, texts: Sequence[str]) -> Vectors:
        ids = self._tokens(texts)
        batches = list(batches_by_width([len(row) for row in ids], _ROWS))
        outputs = self._threads.map(
            lambda batch: self._graph(ids=np.array([ids[i] for i in batch], np.int64)), batches
        )
        return assemble(batches, list(outputs), self._scale)
