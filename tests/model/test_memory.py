"""A GPU that runs out of memory: simulated on the CPU, and for real where there is one."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch

from model.bundle import SHIPPED, load_torch_encoder
from model.encoders.memory import PATIENCE, BatchLimit, placed
from model.errors import UserError
from model.judge import HalfJudge, Judge
from tests.model.rig import BUNDLE, CUDA, TEXTS, threads

FAILURES = [
    torch.OutOfMemoryError("Tried to allocate 2.00 GiB"),
    RuntimeError("CUDA error: out of memory"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
]


def holding(most, error=FAILURES[0]):
    """Return work that fits in memory up to this many rows."""

    def work(rows):
        if rows > most:
            raise error
        return rows

    return work


@contextmanager
def short_of_memory(network, device, rows, megabytes):
    """Leave room for this many rows on the CPU, or this many megabytes on CUDA."""
    if device == "cpu":

        def allocate(_, arguments, named):
            holding(rows)(len([*arguments, *named.values()][0]))

        with network.register_forward_pre_hook(allocate, with_kwargs=True):
            yield
        return
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + megabytes * 2**20
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_encoder_takes_smaller_batches(device, caplog):
    encoder = load_torch_encoder(SHIPPED, BUNDLE.manifest.encoder, device)
    expected, before = encoder.encode(TEXTS), encoder.limit.rows
    with short_of_memory(encoder.network, device, rows=5, megabytes=50):
        assert np.abs(encoder.encode(TEXTS) - expected).max() <= 1
    assert encoder.limit.rows < before
    assert f"the encoder now takes batches of {encoder.limit.rows}" in caplog.text


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_head_takes_smaller_batches(device, caplog):
    torch.manual_seed(0)
    network = Judge(BUNDLE.manifest.width, BUNDLE.manifest.head, triage=True)
    torch.nn.init.normal_(network.head.weight)
    judge, inputs = HalfJudge(network, device), threads(2500)
    expected, before = judge(**inputs), judge.limit.rows
    with short_of_memory(judge.network, device, rows=100, megabytes=4):
        assert judge(**inputs) == pytest.approx(expected, abs=1e-3)
    assert judge.limit.rows < before
    assert f"the head now takes batches of {judge.limit.rows}" in caplog.text


@pytest.mark.parametrize("error", FAILURES)
def test_batch_is_halved_until_it_fits_and_stays_so(error):
    limit = BatchLimit("encoder", 64)
    assert limit.run(holding(20, error)) == 16
    assert limit.run(holding(64)) == 16


def test_batch_grows_back_once_there_is_room_but_not_past_its_start():
    limit = BatchLimit("encoder", 64)
    limit.run(holding(16))
    sizes = [limit.run(holding(1000)) for _ in range(4 * PATIENCE)]
    assert list(dict.fromkeys(sizes)) == [16, 32, 64]


def test_no_room_for_one_row_names_the_way_out():
    with pytest.raises(UserError, match=r"too little memory to run the head.*--device cpu"):
        BatchLimit("head", 64).run(holding(0))


def test_no_room_for_the_weights_names_the_way_out():
    class Huge(torch.nn.Module):
        def to(self, *_):
            raise FAILURES[0]

    with pytest.raises(UserError, match=r"too little memory to load the encoder.*--device cpu"):
        placed(Huge(), "encoder", "cuda", torch.float16)


def test_other_failures_are_not_retried():
    with pytest.raises(RuntimeError, match="illegal memory access"):
        BatchLimit("head", 64).run(holding(32, RuntimeError("an illegal memory access")))
