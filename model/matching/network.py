"""A transformer that reads two texts together and scores them, or puts them in a class."""

from collections.abc import Iterator, Sequence, Sized
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from model.encoders.network import load_pretrained, pretrained_tokenizer
from model.matching.timelines import BEARINGS, Pair

_CLAIM_TOKENS = 64
_STATEMENT_TOKENS = 96
_ROWS = 12

# transformers' DeBERTa still decorates with this, which newer torch lacks. It only adds speed.
vars(torch.jit).setdefault("script", lambda function: function)


class PairNetwork:
    """It runs in single precision on CUDA too, so that a batch moves a score only by millionths."""

    def __init__(self, name: str, device: str, outputs: int = len(BEARINGS)) -> None:
        self.body: Any = load_pretrained(
            transformers.AutoModelForSequenceClassification,
            name,
            use_safetensors=True,
            num_labels=outputs,
            dtype=torch.float32,
        )
        self.body.to(device).eval()
        self._tokenizer = pretrained_tokenizer(name)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a post stays text

    def ids(self, pair: Pair) -> Tensor:
        """The statement comes first, as the premise of an entailment model does."""
        claim, statement = self._tokenizer.encode_batch(list(pair), add_special_tokens=False)
        claim.truncate(_CLAIM_TOKENS)
        statement.truncate(_STATEMENT_TOKENS)
        ids = self._tokenizer.post_process(statement, claim).ids
        return torch.tensor(ids, device=self.body.device)

    def inputs(self, rows: Sequence[Tensor]) -> dict[str, Tensor]:
        ids, mask = padded(rows, self.body.config.pad_token_id)
        return {"input_ids": ids, "attention_mask": mask}


class _PositionsOnce(nn.Module):
    """One of DeBERTa's projections, which it also applies to its fixed table of positions."""

    def __init__(self, projection: nn.Module, positions: int) -> None:
        super().__init__()
        self.projection, self._positions = projection, positions
        self._projected: Tensor | None = None

    def forward(self, states: Tensor) -> Tensor:
        is_table = states.shape[1] == self._positions  # no pair has so many tokens
        if is_table and self._projected is not None:
            return self._projected
        projected: Tensor = self.projection(states)
        if is_table:
            self._projected = projected
        return projected


def freeze_positions(deberta: Any) -> None:
    """For one pair, projecting the table again in every layer is most of the work."""
    encoder = deberta.base_model.encoder
    for layer in encoder.layer:
        for name in ("query_proj", "key_proj"):
            attention, positions = layer.attention.self, encoder.rel_embeddings.num_embeddings
            setattr(attention, name, _PositionsOnce(getattr(attention, name), positions))


def by_length(rows: Sequence[Sized]) -> Iterator[list[int]]:
    order = sorted(range(len(rows)), key=lambda i: len(rows[i]))
    return (order[start : start + _ROWS] for start in range(0, len(order), _ROWS))


def padded(rows: Sequence[Tensor], filler: int = 0) -> tuple[Tensor, Tensor]:
    """Return rows of one length, and the mask of what is not padding."""
    ones = [row.new_ones(len(row), dtype=torch.long) for row in rows]
    pad = nn.utils.rnn.pad_sequence
    return pad(list(rows), batch_first=True, padding_value=filler), pad(ones, batch_first=True)
