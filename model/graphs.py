"""Running exported networks on ONNX Runtime."""

from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray
from safetensors.numpy import load_file


class Graph:
    """An ONNX graph that takes its weights from the safetensors file that torch also reads."""

    def __init__(self, graph: Path, weights: Path) -> None:
        options = onnxruntime.SessionOptions()
        # Whole batches on separate threads use the cores better than one batch split among them.
        options.intra_op_num_threads = 1
        # Every batch has another shape, so a memory plan would never be used twice.
        options.enable_mem_pattern = False
        # The session reads these in place, so they must live as long as it does.
        self._weights = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(array)
            for name, array in load_file(weights).items()
            if is_external(array.size)
        }
        options.add_external_initializers(list(self._weights), list(self._weights.values()))
        self._session = onnxruntime.InferenceSession(
            graph.read_bytes(), options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, **inputs: NDArray[Any]) -> NDArray[Any]:
        output: NDArray[Any] = self._session.run(None, inputs)[0]
        return output


def is_external(size: int) -> bool:
    """Say whether a tensor of this many numbers is left out of the graph's own file."""
    return size >= 16_384
