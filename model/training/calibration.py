"""How far to trust the head, measured on events that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from scipy.stats import binomtest
from sklearn.model_selection import GroupKFold
from torch import Tensor, nn

from model.errors import UserError
from model.evaluation.metrics import brier, macro_f1
from model.judge import tempered
from model.progress import Progress
from model.stance import StanceLayer
from model.training.examples import Examples
from model.training.presets import Preset
from model.training.veracity import fit_head, predict

# A label must be right at least this often, with 95% confidence.
LABEL_PRECISION = 0.8
_MAX_FOLDS = 10  # each costs a pass over the data, and a user may have an event for every day
_TEMPERATURES = np.geomspace(0.25, 50, 40).tolist()
_CEILINGS = np.geomspace(0.2, 20, 20).tolist()


@dataclass(frozen=True)
class Calibration:
    temperature: float
    ceiling: float
    label_threshold: float | None
    held_out_macro_f1: float
    held_out_brier: float


def event_folds(
    events: Sequence[str], folds: int | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the rows to train on and to hold out, in folds that never part an event."""
    folds = folds or min(len(set(events)), _MAX_FOLDS)
    return list(GroupKFold(folds).split(events, groups=events))


def calibrate(
    rumours: Examples, stance: StanceLayer, preset: Preset, progress: Progress
) -> Calibration:
    events = rumours.events.tolist()
    if len(set(events)) < 2:
        raise UserError(
            "calibrating needs rumours of two events or more. "
            "Add a source, name events in the labels, or pass --set calibrate=false."
        )
    splits = event_folds(events)
    folds = [
        predict(fit_head(rumours[seen], None, stance, preset, preset.seed), rumours[unseen])
        for seen, unseen in progress(splits, "Calibrating on held-out events")
    ]
    logits, labels = (torch.cat(parts) for parts in zip(*folds, strict=True))
    temperature, ceiling = fit_tempering(logits, labels)
    probabilities = tempered(logits, temperature, ceiling).softmax(dim=1)
    return Calibration(
        temperature,
        ceiling,
        label_threshold(probabilities, labels, rumours.checkpoints),
        macro_f1(labels.numpy(), logits.argmax(1).numpy()),
        brier(labels.numpy(), probabilities.numpy()),
    )


def fit_tempering(logits: Tensor, labels: Tensor) -> tuple[float, float]:
    """Return the temperature and the ceiling under which the labels are likeliest."""
    return min(
        product(_TEMPERATURES, _CEILINGS),
        key=lambda each: float(nn.functional.cross_entropy(tempered(logits, *each), labels)),
    )


def label_threshold(probabilities: Tensor, labels: Tensor, rows_per_thread: int) -> float | None:
    """Return the lowest probability from which a leaning has earned a label, if there is one."""
    confidence, leanings = probabilities.max(dim=1)
    for percent in range(50, 100, 5):
        chosen = confidence >= percent / 100
        # A thread's checkpoints are no independent trials, so they count as one.
        trials = int(chosen.sum()) // rows_per_thread
        right = int((leanings == labels)[chosen].sum()) // rows_per_thread
        if trials and binomtest(right, trials, LABEL_PRECISION, "greater").pvalue < 0.05:
            return percent / 100
    return None
