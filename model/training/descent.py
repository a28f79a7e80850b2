"""The batches and the optimiser with which every transformer here is tuned."""

import random
from collections.abc import Iterator, Sequence, Sized

import torch
from torch import Tensor, nn
from transformers import get_linear_schedule_with_warmup

_WARM_UP = 0.06


def seed_all(seed: int) -> None:
    random.seed(seed)
    torch.manual_seed(seed)


def shuffled_batches(texts: Sequence[Sized], rows: int = 32) -> list[list[int]]:
    """Return batches of about one length each, in random order."""
    order = sorted(range(len(texts)), key=lambda i: len(texts[i]) + 4 * random.random())
    batches = [order[start : start + rows] for start in range(0, len(order), rows)]
    return random.sample(batches, len(batches))


def descend(network: nn.Module, losses: Iterator[Tensor], steps: int, rate: float) -> None:
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learnt, lr=rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, int(steps * _WARM_UP), steps)  # type: ignore[no-untyped-call]
    network.train()
    for loss in losses:
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(learnt, 1.0)
        optimiser.step()
        schedule.step()
    network.eval()
