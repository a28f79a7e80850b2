"""all-MiniLM-L6-v2 on ONNX Runtime, as int8, in batches sorted by length."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from model.text import clean_compactly

# sentence-transformers' model, as ONNX with dynamic int8. The runtime fuses operators as it loads
# it, which is faster than fusing them beforehand with its optimiser for transformers.
_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_GRAPH, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_MAX_TOKENS = 64  # as in our model

# Texts are sorted within this many, and go through the network in batches of `ROWS`.
WINDOW = 2048
ROWS = 16
CORES = os.cpu_count() or 1


def download() -> Path:
    """Return the folder that holds the model."""
    hf_hub_download(_REPOSITORY, _GRAPH)
    return Path(hf_hub_download(_REPOSITORY, _TOKENIZER)).parent


class MiniLM:
    """All cores are at work, on as many batches at once as `cores_per_batch` leaves room for."""

    def __init__(self, folder: Path, rows: int = ROWS, cores_per_batch: int = 1) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores_per_batch
        self._session = onnxruntime.InferenceSession(folder / _GRAPH, options)
        self._threads = ThreadPoolExecutor(CORES // cores_per_batch)
        self._rows = rows

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return each text's mean state. A repeated text is encoded once."""
        distinct = list(dict.fromkeys(texts))
        cleaned = self._tokenizer.encode_batch_fast([clean_compactly(text) for text in distinct])
        tokens = dict(zip(distinct, cleaned, strict=True))
        distinct.sort(key=lambda text: -len(tokens[text]))
        batches = (
            [tokens[text] for text in distinct[start : start + self._rows]]
            for start in range(0, len(distinct), self._rows)
        )
        pooled = chain.from_iterable(self._threads.map(self._pooled, batches))
        vectors = dict(zip(distinct, pooled, strict=True))
        return np.array([vectors[text] for text in texts], np.float32)

    def posts_per_second(self, texts: Sequence[str]) -> float:
        start = time.perf_counter()
        for first in range(0, len(texts), WINDOW):
            self.encode(texts[first : first + WINDOW])
        return len(texts) / (time.perf_counter() - start)

    def _pooled(self, batch: list[Encoding]) -> NDArray[np.float32]:
        ids = np.zeros((len(batch), len(batch[0])), np.int64)
        for row, tokens in zip(ids, batch, strict=True):
            row[: len(tokens)] = tokens.ids
        mask = (ids > 0).astype(np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        (states,) = self._session.run(None, inputs)
        weights = (mask / mask.sum(axis=1, keepdims=True)).astype(np.float32)
        return (weights[:, None] @ states)[:, 0]
