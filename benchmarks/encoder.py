"""The encoder on the CPU, against the cores' int8 peak: `python -m benchmarks.encoder [SOURCE]`."""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from operator import attrgetter
from typing import Annotated, Any

import numpy as np
import onnxruntime
import torch
import typer
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from benchmarks import samples
from model.bundle import ENCODER_WEIGHTS, TOKENIZER, Bundle
from model.devices import usable_cores
from model.encoders.base import Tokens
from model.messages import Post
from replay.dialect import Dialect
from replay.pacing import BATCH
from replay.reading import Entry
from replay.report import Report
from replay.sources import read_sources
from streamer.settings import Settings

# Rows, inner size and columns: from the encoder's own sizes to those that suit a kernel best.
_SHAPES = [(384, 384, 384), (384, 384, 1536), (768, 1024, 1024), (2048, 2048, 2048)]
_TRIAL_SECONDS = 0.25


def sample(source: str, count: int) -> list[Post]:
    """Return whole threads, chosen at random, with about this many posts."""
    read = read_sources([source], Settings.load().library, Dialect(), Report(), gold_stance=False)
    thread_id = attrgetter("thread_id")
    posts = sorted((each.post for each in read if isinstance(each, Entry)), key=thread_id)
    threads = [list(thread) for _, thread in groupby(posts, thread_id)]
    random.Random(0).shuffle(threads)
    return [post for thread in samples.take(iter(threads), count) for post in thread]


def rates(
    work: Callable[[Sequence[Any]], object], items: Sequence[Any], batch: int, runs: int
) -> list[float]:
    """Return the items a second of each run, after one batch to warm up."""
    work(items[:batch])
    measured = []
    for _ in range(runs):
        start = time.perf_counter()
        for first in range(0, len(items), batch):
            work(items[first : first + batch])
        measured.append(len(items) / (time.perf_counter() - start))
    return measured


def show(what: str, measured: Sequence[float], unit: str) -> None:
    spread = f"{min(measured):,.0f} to {max(measured):,.0f}"
    print(f"{what}: {statistics.median(measured):,.0f} {unit}/s ({spread})", flush=True)


def onnx_product(left: np.ndarray, right: np.ndarray) -> Callable[[], object]:
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["left", "right"], ["product"])],
        "product",
        [helper.make_tensor_value_info("left", TensorProto.UINT8, left.shape)],
        [helper.make_tensor_value_info("product", TensorProto.INT32, None)],
        [numpy_helper.from_array(right, "right")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda: session.run(None, {"left": left.view(np.uint8)})


def torch_product(left: np.ndarray, right: np.ndarray) -> Callable[[], object]:
    torch.set_num_threads(1)
    return lambda: torch._int_mm(torch.from_numpy(left), torch.from_numpy(right))


def products_a_second(product: Callable[[], object], cores: int) -> float:
    def repeat(_: int) -> int:
        count = 0
        while time.perf_counter() < start + _TRIAL_SECONDS:
            product()
            count += 1
        return count

    with ThreadPoolExecutor(cores) as threads:
        start = time.perf_counter()
        return sum(threads.map(repeat, range(cores))) / (time.perf_counter() - start)


def int8_peak(cores: int, runs: int) -> tuple[float, str]:
    """Return the most operations a second that either library reaches, and with what."""
    numbers, trials = np.random.default_rng(0), []
    for rows, inner, columns in _SHAPES:
        left = numbers.integers(-63, 64, (rows, inner), np.int8)
        right = numbers.integers(-63, 64, (inner, columns), np.int8)
        for library, make in (("ONNX Runtime", onnx_product), ("torch", torch_product)):
            product = make(left, right)
            best = max(products_a_second(product, cores) for _ in range(runs))
            how = f"{library}, {rows} x {inner} x {columns}"
            trials.append((2 * rows * inner * columns * best, how))
    return max(trials)


def operations_a_token(bundle: Bundle) -> int:
    """Count a multiplication and an addition for each int8 weight of a linear layer."""
    weights = load_file(bundle.folder / ENCODER_WEIGHTS)
    linear = (array for name, array in weights.items() if "embeddings" not in name)
    return 2 * sum(array.size for array in linear if array.dtype == np.int8)


def tokens_of(bundle: Bundle) -> Tokens:
    return Tokens(Tokenizer.from_file(str(bundle.folder / TOKENIZER)), bundle.manifest.encoder)


def main(
    source: Annotated[str, typer.Argument()] = "pheme", posts: int = 8192, runs: int = 3
) -> None:
    bundle, cores, chosen = Bundle.open("default"), usable_cores(), sample(source, posts)
    reader, tokens = bundle.reader("cpu"), tokens_of(bundle)
    # Without repeats, all the work that is counted is really done.
    texts = [post.text for post in chosen]
    distinct = {tuple(ids): text for ids, text in zip(tokens(texts), texts, strict=True)}
    length = statistics.fmean(map(len, distinct))
    print(f"{len(chosen):,} posts, {len(distinct):,} distinct, of {length:.1f} tokens on average")
    print(f"{cores} cores, batches of {BATCH}, median of {runs} runs")

    encoded = rates(reader.encoder.encode, list(distinct.values()), BATCH, runs)
    show("encoder, distinct texts to vectors", encoded, "posts")
    show("Reader.read, with language and stance", rates(reader.read, chosen, BATCH, runs), "posts")

    peak, how = int8_peak(cores, runs)
    reached = statistics.median(encoded) * length * operations_a_token(bundle)
    print(f"int8 matrix peak: {peak / 1e9:,.0f} GOP/s ({how})")
    print(f"encoder's int8 products: {reached / 1e9:,.0f} GOP/s, {reached / peak:.0%} of the peak")


if __name__ == "__main__":
    typer.run(main)
