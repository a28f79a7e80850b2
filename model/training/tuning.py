"""The paper's model with the top layers of its encoder trained too."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from model.encoders.base import Tokens
from model.encoders.network import MeanPooled, mean_pool, pretrained_tokenizer
from model.head import Part, StanceAggregator
from model.messages import STANCES
from model.progress import Progress
from model.specs import EncoderSpec, HeadSpec
from model.threads import LabelledThread


@dataclass(frozen=True)
class FrozenThread:
    """What the lower layers make of each post. It is worked out once."""

    states: Tensor
    mask: Tensor
    slots: Tensor  # posts x 5, one-hot: the source, or a reply's stance


class SplitEncoder:
    def __init__(self, spec: EncoderSpec, tuned_layers: int, device: str) -> None:
        self._lower = MeanPooled.pretrained(spec.base).to(device)
        self._tokens = Tokens(pretrained_tokenizer(spec.base), spec)
        stack = self._lower.body.encoder
        stack.layer, self.top = stack.layer[:-tuned_layers], stack.layer[-tuned_layers:]

    @torch.no_grad()
    def freeze(self, threads: Sequence[LabelledThread], progress: Progress) -> list[FrozenThread]:
        frozen = []
        for thread in progress(threads, "Running the lower layers"):
            rows = self._tokens([post.text for post in thread.posts])
            ids, mask = self._lower.pad(rows, max(map(len, rows)))
            states = self._lower.body(input_ids=ids, attention_mask=mask).last_hidden_state
            slots = [
                0 if post.is_source else 1 + STANCES.index(post.stance or "comment")
                for post in thread.posts
            ]
            frozen.append(FrozenThread(states, mask, torch.eye(1 + len(STANCES))[slots]))
        return frozen


class TunedAggregator(Part):
    """In place of a thread's vectors it takes the thread's number, and works them out afresh."""

    def __init__(self, encoder: SplitEncoder, threads: list[FrozenThread], spec: HeadSpec) -> None:
        super().__init__(spec.hidden)
        self.top = copy.deepcopy(encoder.top)
        self.aggregator = StanceAggregator(threads[0].states.shape[-1], spec)
        self.threads = threads

    def forward(self, numbers: Tensor, source_stance: Tensor, counts: Tensor) -> Tensor:
        vectors = torch.stack([self._sums(self.threads[int(number)]) for number in numbers])
        hidden: Tensor = self.aggregator(vectors, source_stance, counts)
        return hidden

    def _sums(self, thread: FrozenThread) -> Tensor:
        states = thread.states
        for layer in self.top:
            states = layer(states, thread.mask[:, None, None, :])
        return thread.slots.T @ mean_pool(states, thread.mask).cpu()
