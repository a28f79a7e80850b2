"""Choosing between the CPU and CUDA."""

import ctypes
import re

from model.errors import UserError


def choose_device(wanted: str) -> str:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N` to a device that exists."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", wanted):
        raise UserError(f"unknown device {wanted!r}. Use auto, cpu, cuda or cuda:N.")
    if wanted == "cpu":
        return wanted
    if int(wanted.partition(":")[2] or 0) < _gpus():
        return "cuda" if wanted == "auto" else wanted
    if wanted == "auto":
        return "cpu"
    raise UserError(f"there is no {wanted} device on this machine. Use --device cpu.")


def _gpus() -> int:
    # Importing torch takes seconds, so a machine without the driver is spared it.
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count()
