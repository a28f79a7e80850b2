"""Static int8 for the student. Scales are fixed here, so a vector never depends on its batch."""

import copy
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from model.encoders.network import MeanPooled

# Without VNNI, x86 adds two products in 16 bits, which weights past 7 bits can overflow.
_WEIGHT_LIMIT = 63
_EMBEDDING_LIMIT = 127
# Ranges fit this share of the tokens whole. One odd token must not coarsen all the others.
_COVERAGE = 0.999


def _round_rows(weight: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    scale = weight.detach().abs().amax(1).clamp(min=1e-8) / limit
    return (weight.detach() / scale[:, None]).round().to(torch.int8), scale


class Int8Embedding(nn.Module):
    weight: Tensor
    scale: Tensor

    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        weight, scale = _round_rows(embedding.weight, _EMBEDDING_LIMIT)
        self.register_buffer("weight", weight)
        self.register_buffer("scale", scale)

    def forward(self, ids: Tensor) -> Tensor:
        look_up = nn.functional.embedding
        return look_up(ids, self.weight).float() * look_up(ids, self.scale[:, None])


class Int8Linear(nn.Module):
    """A linear layer as ONNX Runtime's fused integer product. It runs only once exported."""

    weight: Tensor
    scale: Tensor
    bias: Tensor
    input_scale: Tensor
    input_zero: Tensor

    def __init__(self, linear: nn.Linear, low: float, high: float) -> None:
        super().__init__()
        weight, scale = _round_rows(linear.weight, _WEIGHT_LIMIT)
        step = (high - low) / 255
        self.register_buffer("weight", weight.T.contiguous())
        self.register_buffer("scale", scale)
        self.register_buffer("bias", linear.bias.detach())
        self.register_buffer("input_scale", torch.tensor(step))
        self.register_buffer("input_zero", torch.tensor(round(-low / step), dtype=torch.uint8))

    def forward(self, x: Tensor) -> Tensor:
        integers = torch.onnx.ops.symbolic(
            "QuantizeLinear",
            (x, self.input_scale, self.input_zero),
            dtype=torch.uint8,
            shape=x.shape,
        )
        return torch.onnx.ops.symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (integers, self.weight, self.input_scale, self.scale, self.input_zero, None, self.bias),
            dtype=torch.float32,
            shape=(*x.shape[:-1], self.weight.shape[1]),
            version=1,
        )


@torch.no_grad()
def inputs_of(
    network: MeanPooled, layers: Sequence[nn.Module], sample: Sequence[Sequence[int]]
) -> dict[nn.Module, Tensor]:
    """Return what each of these layers receives, a row a token, as the network reads a sample."""
    seen: dict[nn.Module, list[Tensor]] = defaultdict(list)
    hooks = [
        layer.register_forward_pre_hook(lambda layer, args: seen[layer].append(args[0][0]))
        for layer in layers
    ]
    for ids in sample:
        network(torch.tensor([ids], device=network.body.device))
    for hook in hooks:
        hook.remove()
    return {layer: torch.cat(rows) for layer, rows in seen.items()}


def quantise(network: MeanPooled, sample: Sequence[Sequence[int]]) -> MeanPooled:
    """Return an int8 copy for export, with ranges measured on a sample of token ids."""
    network = copy.deepcopy(network).cpu().eval()
    network.body.set_attn_implementation("eager")
    linears = [module for module in network.modules() if isinstance(module, nn.Linear)]
    inputs = inputs_of(network, linears, sample)
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Embedding):
            network.set_submodule(name, Int8Embedding(module))
        elif isinstance(module, nn.Linear):
            low = inputs[module].amin(1).quantile(1 - _COVERAGE).clamp(max=0)
            high = inputs[module].amax(1).quantile(_COVERAGE).clamp(min=1e-6)
            network.set_submodule(name, Int8Linear(module, float(low), float(high)))
    return network
