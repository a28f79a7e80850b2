"""Living within a GPU's memory, which other programs may take at any time."""

import logging
from collections.abc import Callable
from typing import TypeVar

import torch
from torch import nn

from model.errors import UserError

Result = TypeVar("Result")
Network = TypeVar("Network", bound=nn.Module)

# Calls that must succeed before a larger batch is tried again. A failed try costs one call's time.
PATIENCE = 1000
# Only torch's own allocator raises OutOfMemoryError. The driver and the libraries say these.
_SIGNS = ("out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED")
_REMEDY = "Free some of it, or use --device cpu."

log = logging.getLogger(__name__)


class BatchLimit:
    """The rows in a batch: halved when memory runs out, and doubled again after a good while."""

    def __init__(self, part: str, most: int) -> None:
        self.rows = self._most = most
        self._part = part
        self._successes = 0

    def run(self, work: Callable[[int], Result]) -> Result:
        """Return `work(rows)` for the first number of rows that fits."""
        if self._successes >= PATIENCE:
            self.rows, self._successes = min(2 * self.rows, self._most), 0
        while True:
            try:
                result = work(self.rows)
            except RuntimeError as error:
                if not _is_out_of_memory(error):
                    raise
            else:
                self._successes += 1
                return result
            # Only now is the traceback gone, and with it the failed batch's tensors.
            torch.cuda.empty_cache()
            self._shrink()

    def _shrink(self) -> None:
        if self.rows == 1:
            raise UserError(f"the GPU has too little memory to run the {self._part}. {_REMEDY}")
        self.rows, self._successes = self.rows // 2, 0
        log.warning(
            "The GPU is out of memory: the %s now takes batches of %d", self._part, self.rows
        )


def placed(network: Network, part: str, device: str, dtype: torch.dtype) -> Network:
    try:
        return network.to(device, dtype)
    except RuntimeError as error:
        if not _is_out_of_memory(error):
            raise
        raise UserError(f"the GPU has too little memory to load the {part}. {_REMEDY}") from None


def _is_out_of_memory(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in _SIGNS)
