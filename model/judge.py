"""The network that a worker runs: the head, its calibration and the triage score."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from model.crowd import head_of
from model.encoders.memory import BatchLimit, placed
from model.head import stance_distribution
from model.messages import STANCES, VERACITIES
from model.specs import HeadSpec

_NO_CEILING = 1e6
_ROWS = 2048


def tempered(logits: Tensor, temperature: Tensor | float, ceiling: Tensor | float) -> Tensor:
    """Scale the logits, and bend them to stay under a ceiling. Their order is kept.

    A temperature alone cannot make weak signs count while it keeps strong ones from certainty.
    """
    return ceiling * torch.tanh((logits - logits.mean(dim=1, keepdim=True)) / temperature / ceiling)


def triage_features(vectors: Tensor, depths: Tensor) -> Tensor:
    """What tells a rumour from other talk: the source's wording, and how the crowd answers."""
    counts = depths.sum(dim=-1)
    return torch.cat([vectors[:, 0], stance_distribution(counts), torch.log(1 + counts)], dim=1)


class Judge(nn.Module):
    """Returns a row a thread: the three probabilities, then the priority."""

    temperature: Tensor
    ceiling: Tensor

    def __init__(self, width: int, spec: HeadSpec, *, triage: bool) -> None:
        super().__init__()
        self.head = head_of(width, spec)
        self.triage = nn.Linear(width + 2 * len(STANCES), 1) if triage else None
        self.register_buffer("temperature", torch.tensor(1.0))
        self.register_buffer("ceiling", torch.tensor(_NO_CEILING))

    def forward(self, vectors: Tensor, source_stance: Tensor, depths: Tensor) -> Tensor:
        # Products may come in half precision, which is too coarse for a probability.
        logits = self.head(vectors, source_stance, depths).to(vectors.dtype)
        probabilities = tempered(logits, self.temperature, self.ceiling).softmax(dim=1)
        if self.triage is None:
            # Trained on rumours alone, it can only rank them by doubt.
            priority = 1 - probabilities[:, VERACITIES.index("true"), None]
        else:
            priority = self.triage(triage_features(vectors, depths)).to(vectors.dtype).sigmoid()
        return torch.cat([probabilities, priority], dim=1)

    @torch.inference_mode()
    def run(self, **inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        tensors = {name: torch.from_numpy(x).to(self.temperature) for name, x in inputs.items()}
        outputs: NDArray[np.float64] = self(**tensors).cpu().numpy()
        return outputs


class HalfJudge:
    """The judge for CUDA: matrix products in half precision, in batches of one shape.

    The rest is in single precision, as the sums of a large thread would overflow in half.
    """

    def __init__(self, judge: Judge, device: str) -> None:
        self.network = placed(judge, "head", device, torch.float32).eval()
        self.limit = BatchLimit("head", _ROWS)
        self._device = torch.device(device)

    def __call__(self, **inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.limit.run(lambda rows: self._judge(inputs, rows))

    @torch.inference_mode()
    def forward(self, **inputs: Tensor) -> Tensor:
        with torch.autocast(self._device.type, torch.float16):
            outputs: Tensor = self.network(**inputs)
        return outputs

    def _judge(self, inputs: dict[str, NDArray[np.float64]], rows: int) -> NDArray[np.float64]:
        outputs = np.empty((len(inputs["depths"]), len(VERACITIES) + 1))
        for start in range(0, len(outputs), rows):
            part = slice(start, start + rows)
            batch = {name: self._padded(array[part], rows) for name, array in inputs.items()}
            outputs[part] = self.forward(**batch)[: len(outputs) - start].cpu().numpy()
        return outputs

    def _padded(self, array: NDArray[np.float64], rows: int) -> Tensor:
        """The shape picks the kernel and its rounding, and a verdict must not follow its batch."""
        padded = torch.zeros(rows, *array.shape[1:], device=self._device)
        padded[: len(array)] = torch.from_numpy(array).to(self._device)
        return padded
