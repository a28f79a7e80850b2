"""Tuning the top layers of a network that reads pairs. The lower ones run once for each pair."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from model.matching.network import PairNetwork, by_length, padded
from model.matching.timelines import BEARINGS, Pair
from model.progress import Progress
from model.training.descent import descend, seed_all, shuffled_batches

_ROWS = 16


@dataclass(frozen=True)
class PairTraining:
    layers: int
    epochs: int
    learning_rate: float


class _AsGiven(nn.Module):
    def forward(self, inputs_embeds: Tensor, **_: object) -> Tensor:
        return inputs_embeds


class Top(nn.Module):
    """The layers that are tuned. It takes what the lower ones made of each pair."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body

    def forward(self, states: Sequence[Tensor]) -> Tensor:
        embeds, mask = padded(states)
        logits: Tensor = self.body(inputs_embeds=embeds, attention_mask=mask).logits
        return logits

    @torch.no_grad()
    def logits(self, states: Sequence[Tensor]) -> Tensor:
        logits = torch.empty(len(states), len(BEARINGS))
        for batch in by_length(states):
            logits[batch] = self([states[i] for i in batch]).cpu()
        return logits


class Tuner:
    def __init__(self, name: str, settings: PairTraining, device: str, progress: Progress) -> None:
        self._settings, self._progress = settings, progress
        seed_all(0)  # a base model without a classifier gets a random one
        self._lower = PairNetwork(name, device)
        base = self._lower.body.base_model
        embeddings, layers = base.embeddings, base.encoder.layer
        cut = max(0, len(layers) - settings.layers)
        base.embeddings, base.encoder.layer = _AsGiven(), layers[cut:]
        self.untuned = Top(copy.deepcopy(self._lower.body)).eval()
        base.embeddings, base.encoder.layer = embeddings, layers[:cut]
        self._known: dict[Pair, Tensor] = {}

    @torch.no_grad()
    def states(self, pairs: Sequence[Pair]) -> list[Tensor]:
        missing = [pair for pair in dict.fromkeys(pairs) if pair not in self._known]
        rows = [*map(self._lower.ids, missing)]
        for batch in self._progress([*by_length(rows)], "Running the lower layers") if rows else ():
            inputs = self._lower.inputs([rows[i] for i in batch])
            outputs = self._lower.body.base_model(**inputs).last_hidden_state
            for i, states in zip(batch, outputs, strict=True):
                self._known[missing[i]] = states[: len(rows[i])].clone()
        return [self._known[pair] for pair in pairs]

    def fit(self, pairs: Sequence[Pair], classes: Sequence[int], seed: int) -> Top:
        """Rarer classes weigh more, by the square root of their share."""
        settings, states = self._settings, self.states(pairs)
        seed_all(seed)
        top = copy.deepcopy(self.untuned)
        gold = torch.tensor(classes, device=states[0].device)
        weights = gold.bincount(minlength=len(BEARINGS)).clamp(min=1) ** -0.5
        batches = [b for _ in range(settings.epochs) for b in shuffled_batches(states, _ROWS)]
        losses = (
            nn.functional.cross_entropy(top([states[i] for i in batch]), gold[batch], weights)
            for batch in self._progress(batches, "Tuning on pairs")
        )
        descend(top, losses, len(batches), settings.learning_rate)
        return top
