"""Any encoder on torch: half precision on CUDA, single on the CPU."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch

from model.encoders.base import Tokens, Vectors, assemble
from model.encoders.memory import BatchLimit, placed
from model.encoders.network import MeanPooled

_ROWS = {"cpu": 16, "cuda": 1024}
_WIDTH_STEP = {"cpu": 4, "cuda": 16}
_TOKENISED_AT_ONCE = 512


class TorchEncoder:
    """A text always goes in a batch of one shape, since the shape picks the kernel and rounding."""

    def __init__(self, network: MeanPooled, tokens: Tokens, scale: int, device: str) -> None:
        kind = torch.device(device).type
        precision = torch.float16 if kind == "cuda" else torch.float32
        self.network = placed(network, "encoder", device, precision)
        self.limit = BatchLimit("encoder", _ROWS[kind])
        self._tokens = tokens
        self._scale = scale
        self._step = _WIDTH_STEP[kind]

    def encode(self, texts: Sequence[str]) -> Vectors:
        return self.limit.run(lambda rows: self._encode(texts, rows))

    @torch.inference_mode()
    def _encode(self, texts: Sequence[str], height: int) -> Vectors:
        batches, outputs = [], []
        for width, batch in self.batches(texts, height):
            # A short last row makes every batch take the masked kernel, full or not.
            rows = list(batch.values())
            rows += [rows[0][:1]] * (height + 1 - len(rows))
            output = self.network(*self.network.pad(rows, width))[: len(batch)]
            batches.append(list(batch))
            outputs.append(output.to("cpu", non_blocking=True))
        if output.is_cuda:
            torch.cuda.current_stream(output.device).synchronize()
        return assemble(batches, [output.numpy() for output in outputs], self._scale)

    def batches(
        self, texts: Sequence[str], height: int
    ) -> Iterator[tuple[int, dict[int, list[int]]]]:
        """Yield a width and its texts' ids by position, as soon as there are enough of them."""
        waiting: dict[int, dict[int, list[int]]] = defaultdict(dict)
        chunks = self._tokens.ahead(texts, _TOKENISED_AT_ONCE)
        for position, ids in enumerate(ids for chunk in chunks for ids in chunk):
            width = -(-len(ids) // self._step) * self._step
            waiting[width][position] = ids
            if len(waiting[width]) == height:
                yield width, waiting.pop(width)
        yield from waiting.items()
