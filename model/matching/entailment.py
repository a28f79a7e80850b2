"""Confirming: whether a statement supports a claim, refutes it, or does neither."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.numpy import load_file, save
from scipy.special import softmax

from model.bundle import SHIPPED
from model.encoders.network import mean_pool
from model.matching.index import Likeness, Sketcher
from model.matching.memo import Memo
from model.matching.network import PairNetwork, by_length, freeze_positions
from model.matching.ngrams import Floats, Rarity
from model.matching.timelines import BEARINGS, Judges, Pair
from model.matching.wording import (
    denial_may_mislead,
    has_negation,
    names_missing,
    numbers_differ,
    says_no,
    without_pleas,
)

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENTAILMENT = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
EQUIVALENCE = "cross-encoder/stsb-roberta-base"
OUTPUT_LAYER = SHIPPED / "bearing.safetensors"

# The last two layers keep little but the model's own three classes, which miss most denials.
_LAYER = 10
_FORMAT = "1"
_ENTAILED, _CONTRADICTED = -3, -1  # the model's own logits end a pair's state
_CERTAIN = 0.9


@dataclass(frozen=True)
class OutputLayer:
    """The part that is trained here: one hidden layer on `PairReader.features`."""

    hidden_weight: Floats
    hidden_bias: Floats
    weight: Floats
    bias: Floats

    @classmethod
    def load(cls, path: Path = OUTPUT_LAYER) -> Self:
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        tensors = {
            name: np.ascontiguousarray(array, np.float32) for name, array in vars(self).items()
        }
        path.write_bytes(save(tensors, {"format": _FORMAT}))

    def __call__(self, features: Floats) -> Floats:
        """Return each pair's probabilities, in the order of `BEARINGS`."""
        hidden = np.maximum(features @ self.hidden_weight + self.hidden_bias, 0)
        return np.asarray(softmax(hidden @ self.weight + self.bias, axis=1))


class PairReader:
    """The published models. It takes cleaned texts."""

    def __init__(self, rarity: Rarity, memo: Memo, device: str) -> None:
        self.rarity = rarity
        self._network, self._memo, self._device = PairNetwork(ENTAILMENT, device), memo, device
        freeze_positions(self._network.body)

    @cached_property
    def sketch(self) -> Sketcher:
        """Resolutions have no use for it."""
        return Sketcher(ENCODER, self._memo, self._device)

    @cached_property
    def _equivalence_network(self) -> PairNetwork:
        """Statements have no use for it."""
        return PairNetwork(EQUIVALENCE, self._device, outputs=1)

    @property
    def judges(self) -> Judges:
        return Judges(self._entails, self._equivalence)

    def _equivalence(self, pairs: Sequence[Pair]) -> list[float]:
        @torch.inference_mode()
        def score(fresh: list[Pair]) -> list[bytes]:
            network = self._equivalence_network
            rows, logits = [*map(network.ids, fresh)], torch.empty(len(fresh), 1)
            for batch in by_length(rows):
                logits[batch] = network.body(
                    **network.inputs([rows[i] for i in batch])
                ).logits.cpu()
            return [row.tobytes() for row in logits.sigmoid().numpy()]

        packed = self._memo.recall(EQUIVALENCE, pairs, score)
        return [float(np.frombuffer(each, np.float32)[0]) for each in packed]

    def _entails(self, pairs: Sequence[Pair]) -> list[float]:
        odds = self.own_odds(pairs).tolist()
        return [-1 if each[_CONTRADICTED] > _CERTAIN else each[_ENTAILED] for each in odds]

    def features(self, pairs: Sequence[Pair]) -> Floats:
        """Return a row a pair: the entailment model's state, then the texts' likeness and signs."""
        self.sketch([text for pair in pairs for text in pair])  # all at once is faster
        signs = [self._signs(*pair) for pair in pairs]
        return np.hstack([self._states(pairs), self.own_odds(pairs), signs])

    def own_odds(self, pairs: Sequence[Pair]) -> Floats:
        """Return the published model's probabilities of entailment, neither and contradiction."""
        return np.asarray(softmax(self._states(pairs)[:, _ENTAILED:], axis=1))

    def is_about(self, claim: str, topics: Sequence[str]) -> bool:
        states = self._states([Pair(f"This text is about {topic}.", claim) for topic in topics])
        return bool((states[:, _ENTAILED] > states[:, _CONTRADICTED]).any())

    def _signs(self, claim: str, statement: str) -> list[float]:
        sketches = self.sketch([claim]), self.sketch([statement])
        alike, rare = Likeness.of(*sketches), Likeness.of(*map(self.rarity.weigh, sketches))
        denial, negation, no = alike.denial.item(), has_negation(statement), says_no(claim)
        likeness = alike.overlap, alike.coverage, alike.meaning, rare.overlap, rare.coverage
        return [
            *(each.item() for each in likeness),
            *(denial, negation, no, no * denial, no * negation),
            *(names_missing(claim, statement), names_missing(statement, claim)),
            numbers_differ(claim, statement),
        ]

    def _states(self, pairs: Sequence[Pair]) -> Floats:
        packed = self._memo.recall(ENTAILMENT, pairs, self._packed)
        return np.stack([np.frombuffer(each, np.float32) for each in packed])

    @torch.inference_mode()
    def _packed(self, pairs: list[Pair]) -> list[bytes]:
        network = self._network
        rows = [network.ids(pair) for pair in pairs]
        states = torch.empty(len(rows), network.body.config.hidden_size + len(BEARINGS))
        for batch in by_length(rows):
            inputs = network.inputs([rows[i] for i in batch])
            outputs = network.body(**inputs, output_hidden_states=True)
            pooled = mean_pool(outputs.hidden_states[_LAYER], inputs["attention_mask"])
            states[batch] = torch.cat([pooled, outputs.logits], dim=1).cpu()
        return [row.tobytes() for row in states.numpy()]


@dataclass(frozen=True)
class Confirmer:
    reader: PairReader
    output: OutputLayer

    @classmethod
    def shipped(cls, memo: Memo, device: str) -> Self:
        return cls(PairReader(Rarity.load(), memo, device), OutputLayer.load())

    def __call__(self, pairs: Sequence[Pair]) -> Floats:
        pairs = [Pair(claim, without_pleas(statement)) for claim, statement in pairs]
        if not pairs:
            return np.empty((0, len(BEARINGS)))
        odds = self.output(self.reader.features(pairs))
        # The output layer leans on phrases of denial. Where they may mislead, it only says whether
        # the statement bears on the claim, and the published model must be certain of the side.
        if rows := [row for row, pair in enumerate(pairs) if denial_may_mislead(*pair)]:
            own = self.reader.own_odds([pairs[row] for row in rows])
            odds[rows, :-1] = (1 - odds[rows, -1:]) * (
                own[:, [_ENTAILED, _CONTRADICTED]] > _CERTAIN
            )
            odds[rows, -1] = 1 - odds[rows, :-1].sum(axis=1)
        return odds
