"""Training a head for each seed, with a record of every epoch."""

import hashlib
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed
from numpy.typing import NDArray

from model.drafts import drafted
from model.evaluation.metrics import macro_f1
from model.head import Head
from model.progress import Progress
from model.specs import HeadSpec
from model.training.examples import Examples
from model.training.presets import Preset
from model.training.veracity import epochs, predict, score_on

MakeHead = Callable[[int, HeadSpec], Head]
Leanings = NDArray[np.int64]

_FORMAT = 1  # any change to how a head is built or trained needs a new one


@dataclass(frozen=True)
class Split:
    train: Examples
    dev: Examples | None
    test: Examples

    def map(self, change: Callable[[Examples], Examples]) -> "Split":
        return Split(change(self.train), change(self.dev) if self.dev else None, change(self.test))


@dataclass(frozen=True)
class Run:
    """One head's training."""

    dev_scores: NDArray[np.float64]  # macro-F1 after each epoch; empty without a dev split
    leanings: Leanings  # epochs x test threads

    @classmethod
    def record(cls, head: Head, training: Iterator[None], split: Split) -> "Run":
        dev_scores, leanings = [], []
        for _ in training:
            dev_scores += [score_on(head, split.dev)] if split.dev else []
            leanings.append(predict(head, split.test)[0].argmax(1).numpy())
        return cls(np.array(dev_scores), np.array(leanings))

    def chosen_on_dev(self) -> Leanings:
        """The first epoch that is best on dev, or the last if there is no dev split."""
        epoch = self.dev_scores.argmax() if len(self.dev_scores) else -1
        return np.asarray(self.leanings[epoch])

    def chosen_on_test(self, test: Examples) -> Leanings:
        """What no honest figure may use. It is here to measure how much it flatters."""
        gold = test.labels.numpy()
        return np.asarray(max(self.leanings, key=lambda epoch: macro_f1(gold, epoch)))


def run_all(
    splits: Sequence[Split],
    make: MakeHead,
    preset: Preset,
    seeds: Sequence[int],
    cache: Path,
    progress: Progress,
    description: str,
) -> list[list[Run]]:
    """Return a run for each seed and split. Heads are too small for threads, so use processes."""
    keys = [_key(split, make, preset) for split in splits]
    paths = [[cache / f"run-{_FORMAT}-{key}-{seed}.npz" for key in keys] for seed in seeds]
    missing = [
        delayed(_run)(split, make, preset, seed, path)
        for seed, row in zip(seeds, paths, strict=True)
        for split, path in zip(splits, row, strict=True)
        if not path.exists()
    ]
    if missing:
        finished = Parallel(-1, return_as="generator")(missing)
        for _ in zip(progress(missing, description), finished, strict=True):
            pass
    return [[Run(**np.load(io.BytesIO(path.read_bytes()))) for path in row] for row in paths]


def _run(split: Split, make: MakeHead, preset: Preset, seed: int, path: Path) -> None:
    torch.manual_seed(seed)
    head = make(split.train.width, preset.head)
    run = Run.record(head, epochs(head, split.train, preset.fit), split)
    with drafted(path) as draft:
        np.savez(draft, **asdict(run))


def _key(split: Split, make: MakeHead, preset: Preset) -> str:
    settings = f"{make.__name__} {preset.model_dump_json(include={'head', 'fit'})}"
    digest = hashlib.sha256(settings.encode())
    for examples in filter(None, (split.train, split.dev, split.test)):
        for tensor in (examples.labels, *examples.inputs.values()):
            digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()[:16]
