"""Fitting the head to threads' veracity."""

import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.optimizer import ParamsT

from model.crowd import CrowdHead, head_of
from model.evaluation.metrics import macro_f1
from model.head import class_weights, focal_loss
from model.messages import VERACITIES
from model.stance import StanceLayer
from model.training.examples import Examples
from model.training.presets import HeadTraining, Preset

# Multiplies an event's offset, so that weight decay holds it back less than the head's weights.
_OFFSET_GAIN = 3


def fit_head(
    train: Examples, dev: Examples | None, stance: StanceLayer, preset: Preset, seed: int
) -> nn.Module:
    """Return the head after the epoch with the best macro-F1 on `dev`, or else after the last."""
    torch.manual_seed(seed)
    head = head_of(train.width, preset.head)
    if isinstance(head, CrowdHead):
        inputs, _ = train.flat()
        head.read_sources_as(stance, preset.encoder.scale)
        head.learn_usual(inputs["vectors"], inputs["depths"])
    best, best_score = head, -1.0
    for _ in epochs(head, train, preset.fit):
        if dev and (score := score_on(head, dev)) > best_score:
            best, best_score = copy.deepcopy(head), score
    return best.eval()


class EventOffsets(nn.Module):
    """Soaks up each event's own mix of labels, which says nothing of the next event's.

    It exists only in training. An event with one label gets none, or it would teach nothing.
    """

    def __init__(self, train: Examples) -> None:
        super().__init__()
        names, self._events = np.unique(train.events, return_inverse=True)
        mixed = [len(set(train.labels[train.events == name].tolist())) > 1 for name in names]
        self._gain = _OFFSET_GAIN * torch.tensor(mixed)[:, None]
        self.weight = nn.Parameter(torch.zeros(len(names), len(VERACITIES)))

    def forward(self, threads: Tensor) -> Tensor:
        return (self._gain * self.weight)[self._events[threads.numpy()]]


def epochs(
    head: nn.Module, train: Examples, settings: HeadTraining, parameters: ParamsT | None = None
) -> Iterator[None]:
    """Train `head`, pausing after each epoch. `parameters` may give groups their own rates."""
    offsets = EventOffsets(train) if settings.event_offsets else None
    optimiser = torch.optim.Adam(
        parameters or head.parameters(),
        settings.learning_rate,
        weight_decay=settings.weight_decay,
        fused=True,
    )
    if offsets:
        optimiser.add_param_group({"params": offsets.parameters()})
    learnt = list(head.parameters())
    steps = settings.epochs * math.ceil(len(train) / settings.batch_size)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0 if settings.anneal else 1, steps)
    alpha = class_weights(train.labels)
    for _ in range(settings.epochs):
        head.train()
        for threads in torch.split(torch.randperm(len(train)), settings.batch_size):
            checkpoints = torch.randint(train.checkpoints, threads.shape)
            logits = head(**{name: x[threads, checkpoints] for name, x in train.inputs.items()})
            if offsets:
                logits = logits + offsets(threads)
            losses = focal_loss(logits, train.labels[threads], alpha, settings.gamma)
            optimiser.zero_grad()
            (losses.mean() if settings.reduction == "mean" else losses.sum()).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(learnt, settings.gradient_clip, foreach=True)
            optimiser.step()
            schedule.step()
        yield


def score_on(head: nn.Module, examples: Examples) -> float:
    logits, labels = predict(head, examples)
    return macro_f1(labels.numpy(), logits.argmax(1).numpy())


@torch.no_grad()
def predict(head: nn.Module, examples: Examples) -> tuple[Tensor, Tensor]:
    """Return logits and gold labels, with a row for each thread at each checkpoint."""
    inputs, labels = examples.flat()
    return head.eval()(**inputs), labels
