"""Writing a torch network as safetensors, and as an ONNX graph that shares those weights."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors.torch import save
from torch import Tensor, nn

from model.graphs import is_external


def export(network: nn.Module, example: Mapping[str, Tensor], free_axes: int, stem: Path) -> None:
    """Write `stem`.safetensors and `stem`.onnx. The inputs' first `free_axes` may vary in size."""
    weights = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    stem.with_suffix(".safetensors").write_bytes(save(weights))

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    axes = dict.fromkeys(range(free_axes), torch.export.Dim.DYNAMIC)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            kwargs=dict(example),
            dynamic_shapes=dict.fromkeys(example, axes),
            optimize=False,  # it would fold and rename weights; the runtime optimises on loading
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    for tensor in graph.graph.initializer:
        if tensor.name in weights and is_external(weights[tensor.name].numel()):
            onnx.external_data_helper.set_external_data(tensor, f"{stem.name}.safetensors")
            tensor.ClearField("raw_data")
    # The exporter's notes hold stack traces, with this machine's paths.
    body = graph.graph
    parts: list[Any] = [graph, body, *body.node, *body.input, *body.output, *body.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    del body.value_info[:]
    stem.with_suffix(".onnx").write_bytes(graph.SerializeToString())
