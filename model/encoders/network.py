"""The transformer and its mean pooling: the one definition, for training, CUDA and export."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from model.errors import UserError

transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


class MeanPooled(nn.Module):
    """mean(e(v)) of equation 1."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        body.pooler = None
        self.body = body

    @classmethod
    def pretrained(cls, name: str) -> Self:
        return (
            cls(load_pretrained(transformers.AutoModel, name, use_safetensors=True)).float().eval()
        )

    @classmethod
    def from_int8(cls, config: Path, weights: Path) -> Self:
        """Load a student. Each int8 weight has a scale for each of its rows."""
        settings = transformers.AutoConfig.from_pretrained(config)
        network = cls(transformers.AutoModel.from_config(settings))  # type: ignore[no-untyped-call]
        stored = load_file(weights)
        for name, module in network.named_modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                weight = stored[f"{name}.weight"].float()
                # ONNX Runtime wants a linear layer's weight the other way round.
                weight = weight.T if isinstance(module, nn.Linear) else weight
                stored[f"{name}.weight"] = weight * stored[f"{name}.scale"][:, None]
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
        return network.eval()

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        states: Tensor = self.body(input_ids=ids, attention_mask=mask).last_hidden_state
        return states.mean(1) if mask is None else mean_pool(states, mask)

    def pad(self, rows: Sequence[Sequence[int]], width: int) -> tuple[Tensor, Tensor]:
        """Return rows of token ids as `forward` takes them, on this network's device."""
        mask = np.arange(width) < np.fromiter(map(len, rows), np.int64)[:, None]
        ids = np.full(mask.shape, self.body.config.pad_token_id or 0, np.int64)
        ids[mask] = np.fromiter(chain.from_iterable(rows), np.int64)
        device = self.body.device
        return torch.from_numpy(ids).to(device), torch.from_numpy(mask).to(device)


def mean_pool(states: Tensor, mask: Tensor) -> Tensor:
    return (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def pretrained_tokenizer(name: str) -> Tokenizer:
    tokenizer: Tokenizer = load_pretrained(transformers.AutoTokenizer, name).backend_tokenizer
    return tokenizer


def load_pretrained(kind: Any, name: str, **options: object) -> Any:
    try:
        return kind.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(
            f"cannot load the model {name}: {cause} It must be a folder, or a Hugging Face model "
            "that is cached or in reach, and have safetensors weights."
        ) from None
