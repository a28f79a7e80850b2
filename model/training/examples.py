"""Threads as the head's training takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from model.messages import VERACITIES
from model.summary import Summary, head_inputs
from model.threads import LabelledThread
from model.training.presets import Preset

NO_RUMOUR = -1


@dataclass(frozen=True)
class Examples:
    """Each of the head's inputs has a row a thread, and in it one for each checkpoint."""

    inputs: dict[str, Tensor]
    labels: Tensor
    events: NDArray[np.str_]
    ids: NDArray[np.str_]

    @classmethod
    def of(
        cls,
        threads: Sequence[LabelledThread],
        summaries: Sequence[Sequence[Summary]],
        width: int,
        preset: Preset,
    ) -> Self:
        rows: dict[str, list[Tensor]] = {}
        for each in summaries:
            arrays = head_inputs(each, width, preset.head.depth_levels, preset.encoder.scale)
            for name, array in arrays.items():
                rows.setdefault(name, []).append(torch.tensor(array, dtype=torch.float32))
        labels = [VERACITIES.index(t.veracity) if t.veracity else NO_RUMOUR for t in threads]
        return cls(
            {name: torch.stack(tensors) for name, tensors in rows.items()},
            torch.tensor(labels),
            np.array([thread.event for thread in threads]),
            np.array([thread.id for thread in threads]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, threads: NDArray[Any]) -> Self:
        inputs = {name: tensor[threads] for name, tensor in self.inputs.items()}
        return type(self)(inputs, self.labels[threads], self.events[threads], self.ids[threads])

    @property
    def checkpoints(self) -> int:
        return self.inputs["depths"].shape[1]

    @property
    def width(self) -> int:
        return self.inputs["vectors"].shape[-1]

    def with_inputs(self, **inputs: Tensor) -> Self:
        return replace(self, inputs=self.inputs | inputs)

    def understood(self) -> Self:
        """Return the threads whose source is in one of the model's languages."""
        return self[self.inputs["vectors"][:, 0, 0].any(dim=1).numpy()]

    def rumours(self) -> Self:
        return self[(self.labels != NO_RUMOUR).numpy()]

    def flat(self) -> tuple[dict[str, Tensor], Tensor]:
        """Return inputs and labels with a row for each thread at each checkpoint."""
        inputs = {name: tensor.flatten(0, 1) for name, tensor in self.inputs.items()}
        return inputs, self.labels.repeat_interleave(self.checkpoints)
