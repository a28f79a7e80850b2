"""Any encoder on torch: half precision on CUDA, single on the CPU."""

from collections.abc import Sequence

import torch

from model.encoders.base import Tokens, Vectors, assemble, batches_by_width
from model.encoders.network import MeanPooled

_ROWS = {"cpu": 16, "cuda": 256}
_WIDTH_STEP = {"cpu": 4, "cuda": 16}


class TorchEncoder:
    """A text always goes in a batch of one shape, since the shape picks the kernel and rounding."""

    def __init__(self, network: MeanPooled, tokens: Tokens, scale: int, device: str) -> None:
        kind = torch.device(device).type
        self._network = network.to(device, torch.float16 if kind == "cuda" else torch.float32)
        self._tokens = tokens
        self._scale = scale
        self._rows = _ROWS[kind]
        self._step = _WIDTH_STEP[kind]

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> Vectors:
        ids = self._tokens(texts)
        widths = [-(-len(row) // self._step) * self._step for row in ids]
        batches = list(batches_by_width(widths, self._rows))
        outputs = []
        for batch in batches:
            # A short last row makes every batch take the masked kernel, full or not.
            rows = [ids[i] for i in batch]
            rows += [rows[0][:1]] * (self._rows + 1 - len(rows))
            outputs.append(self._network(*self._network.pad(rows, widths[batch[0]]))[: len(batch)])
        return assemble(batches, [output.cpu().numpy() for output in outputs], self._scale)
