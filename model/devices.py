"""Choosing between the CPU and CUDA, and counting the cores."""

import ctypes
import math
import os
import re
from pathlib import Path

from model.errors import UserError

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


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


def usable_cores(quota_file: Path = _CPU_QUOTA) -> int:
    """Count the cores that this process may use. A container often has fewer than its host."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = map(int, quota_file.read_text().split())
    except (OSError, ValueError):  # there is no such file, or the quota is "max"
        return cores or 1
    return min(cores or 1, math.ceil(quota / period))


def _gpus() -> int:
    # Importing torch takes seconds, so a machine without the driver is spared it.
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count()
