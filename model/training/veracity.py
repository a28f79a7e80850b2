"""Fitting the head to threads' veracity."""

import copy
import math

import torch
from torch import Tensor, nn

from model.evaluation.metrics import macro_f1
from model.head import Head, class_weights, focal_loss
from model.training.examples import Examples
from model.training.presets import Preset


def fit_head(train: Examples, dev: Examples | None, preset: Preset, seed: int) -> Head:
    """Return the head after the epoch with the best macro-F1 on `dev`, or else after the last."""
    settings = preset.fit
    torch.manual_seed(seed)
    head = Head(train.width, preset.head)
    if settings.neutral_start:
        for parameter in head.classifier[-1].parameters():
            nn.init.zeros_(parameter)
    optimiser = torch.optim.Adam(
        head.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    steps = settings.epochs * math.ceil(len(train) / settings.batch_size)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0 if settings.anneal else 1, steps)
    alpha = class_weights(train.labels)
    best, best_score = head, -1.0
    for _ in range(settings.epochs):
        head.train()
        for threads in torch.split(torch.randperm(len(train)), settings.batch_size):
            checkpoints = torch.randint(train.checkpoints, threads.shape)
            logits = head(**{name: x[threads, checkpoints] for name, x in train.inputs.items()})
            optimiser.zero_grad()
            focal_loss(logits, train.labels[threads], alpha, settings.gamma).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(head.parameters(), settings.gradient_clip)
            optimiser.step()
            schedule.step()
        if dev:
            logits, labels = predict(head, dev)
            if (score := macro_f1(labels.numpy(), logits.argmax(1).numpy())) > best_score:
                best, best_score = copy.deepcopy(head), score
    return best.eval()


@torch.no_grad()
def predict(head: Head, examples: Examples) -> tuple[Tensor, Tensor]:
    """Return logits and gold labels, with a row for each thread at each checkpoint."""
    inputs, labels = examples.flat()
    return head.eval()(**inputs), labels
