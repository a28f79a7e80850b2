"""The encoder and the head on CUDA, bare and in the product: `python -m benchmarks.gpu [SOURCE]`.

A bare figure has its inputs on the GPU already, and leaves its outputs there.
"""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
import torch
import typer

from benchmarks.encoder import rates, sample, show, tokens_of
from model.bundle import Bundle
from model.devices import choose_device, usable_cores
from model.encoders.pytorch import TorchEncoder
from model.judge import HalfJudge
from model.messages import Post
from model.stance import Reader, Reading
from model.summary import Checkpoint, head_inputs
from replay.pacing import BATCH, batches, whole_threads
from streamer.embedded import OFFLINE_FEED, read_ahead, track
from streamer.engine.scorer import Scorer
from streamer.settings import DEFAULT_CHECKPOINTS

_HEAD_REPEATS = 200


def bare_rates(work: Callable[[], object], items: int, runs: int) -> list[float]:
    @torch.inference_mode()
    def finish(_: Sequence[int]) -> None:
        work()
        torch.cuda.synchronize()

    return rates(finish, range(items), items, runs)


def time_encoder(bundle: Bundle, reader: Reader, posts: list[Post], runs: int) -> None:
    encoder, texts = reader.encoder, list(dict.fromkeys(post.text for post in posts))
    assert isinstance(encoder, TorchEncoder)
    padded = [
        encoder.network.pad(list(batch.values()), width)
        for width, batch in encoder.batches(texts, encoder.limit.rows)
    ]
    bare = bare_rates(lambda: [encoder.network(*each) for each in padded], len(texts), runs)
    show("encoder, bare", bare, "posts")
    show("cleaning and tokenising alone", rates(tokens_of(bundle), texts, BATCH, runs), "posts")
    show("encoder, distinct texts to vectors", rates(encoder.encode, texts, BATCH, runs), "posts")
    show("Reader.read, with language and stance", rates(reader.read, posts, BATCH, runs), "posts")
    show("Reader.read, one post at a time", rates(reader.read, posts[:200], 1, runs), "posts")


def time_head(bundle: Bundle, judge: HalfJudge, due: list[Checkpoint], runs: int) -> None:
    rows, inputs = judge.limit.rows, inputs_of(bundle, due)
    batch = {name: torch.from_numpy(x[:rows]).float().cuda() for name, x in inputs.items()}
    total = len(batch["depths"]) * _HEAD_REPEATS
    bare = bare_rates(lambda: [judge.forward(**batch) for _ in range(_HEAD_REPEATS)], total, runs)
    show("head, bare", bare, "evaluations")

    def from_host(part: range) -> object:
        return judge(**{name: x[part.start : part.stop] for name, x in inputs.items()})

    show("head, arrays in and out", rates(from_host, range(len(due)), rows, runs), "evaluations")
    scored = rates(Scorer(bundle.manifest, judge).score, due, rows, runs)
    verdicts = sum(len(checkpoint.moments) for checkpoint in due) / len(due)
    show(f"Scorer.score, {verdicts:.1f} verdicts an evaluation", scored, "evaluations")
    on_cpu = rates(Scorer(bundle.manifest, bundle.judge("cpu")).score, due, rows, runs)
    show("Scorer.score, with the head on the CPU", on_cpu, "evaluations")


def inputs_of(bundle: Bundle, due: list[Checkpoint]) -> dict[str, np.ndarray]:
    model, summaries = bundle.manifest, [checkpoint.summary for checkpoint in due]
    return dict(head_inputs(summaries, model.width, model.head.depth_levels, model.encoder.scale))


def compare_readings(ours: list[Reading], theirs: list[Reading]) -> None:
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if b.vector.any()]
    vectors = (
        torch.from_numpy(np.stack([r.vector for r in side])) for side in zip(*pairs, strict=True)
    )
    cosines = torch.cosine_similarity(*(each.float() for each in vectors))
    gaps = np.abs([np.subtract(a.probabilities, b.probabilities) for a, b in pairs]).max(axis=1)
    same = np.mean([a.stance == b.stance for a, b in pairs])
    print(f"cosine with the CPU's vector: mean {cosines.mean():.4f}, least {cosines.min():.4f}")
    print(f"gap in a stance's probability: mean {gaps.mean():.4f}, most {gaps.max():.4f}")
    print(f"same stance as on the CPU: {same:.2%} of {len(pairs):,} posts")


def main(
    source: Annotated[str, typer.Argument()] = "pheme", posts: int = 50_000, runs: int = 5
) -> None:
    bundle, device, chosen = Bundle.open("default"), choose_device("cuda"), sample(source, posts)
    reader, judge = bundle.reader(device), bundle.judge(device)
    assert isinstance(judge, HalfJudge)
    print(f"{torch.cuda.get_device_name()}, {usable_cores()} cores, torch {torch.__version__}")
    print(f"{len(chosen):,} posts in batches of {BATCH}, median of {runs} runs")
    time_encoder(bundle, reader, chosen, runs)

    in_feed = (post.model_copy(update={"feed": OFFLINE_FEED}) for post in chosen)
    read = read_ahead(reader, whole_threads(in_feed), OFFLINE_FEED)
    tracked = track(read, reader, DEFAULT_CHECKPOINTS, bundle.manifest.head.depth_levels)
    due = [
        checkpoint for checkpoints in tracked for checkpoint in checkpoints if checkpoint.summary
    ]
    print(f"{len(due):,} checkpoints in batches of {judge.limit.rows}")
    time_head(bundle, judge, due, runs)
    print(f"GPU memory at the peak: {torch.cuda.max_memory_reserved() / 1e6:,.0f} MB")

    ours, theirs = (
        [reading for batch in batches(chosen) for reading in each.read(batch)]
        for each in (reader, bundle.reader("cpu"))
    )
    compare_readings(ours, theirs)
    inputs = inputs_of(bundle, due)
    gap = np.abs(judge(**inputs) - bundle.judge("cpu")(**inputs)).max()
    print(f"gap in the head's outputs, for the same summaries: most {gap:.4f}")


if __name__ == "__main__":
    typer.run(main)
