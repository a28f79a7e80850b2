"""Parts that stand in for the head's own, for the paper's Table VI. Serving uses none of them."""

import torch
from torch import Tensor, nn

from model.head import (
    CovariateAttention,
    Head,
    Part,
    StanceAggregator,
    feed_forward,
    inject_stance,
    mean_by_stance,
)
from model.messages import STANCES
from model.specs import HeadSpec
from model.training.examples import Examples


class Nothing(Part):
    def __init__(self) -> None:
        super().__init__(0)

    def forward(self, rows: Tensor) -> Tensor:
        return rows.new_zeros(len(rows), 0)


class SomeCovariates(CovariateAttention):
    def __init__(self, columns: range, spec: HeadSpec) -> None:
        super().__init__(len(columns), spec)
        self.columns = slice(columns.start, columns.stop)

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows[..., self.columns])


class Unattended(Part):
    """The covariates go to the classifier as they are."""

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__(len(STANCES) * (1 + spec.depth_levels))

    def forward(self, rows: Tensor) -> Tensor:
        return rows.flatten(1)


class Uninjected(Part):
    """Equations 2 to 4 without equation 1."""

    def __init__(self, width: int, spec: HeadSpec) -> None:
        super().__init__(spec.hidden)
        self.layers = feed_forward((1 + len(STANCES)) * width, spec)

    def forward(self, vectors: Tensor, _source_stance: Tensor, counts: Tensor) -> Tensor:
        replies = mean_by_stance(vectors[:, 1:], counts)
        hidden: Tensor = self.layers(torch.cat([vectors[:, :1], replies], dim=1).flatten(1))
        return hidden


class Conversation(Part):
    """Takes one vector for the whole conversation."""

    def __init__(self, width: int, spec: HeadSpec) -> None:
        super().__init__(spec.hidden)
        self.layers = feed_forward(width + len(STANCES), spec)

    def forward(self, vectors: Tensor, source_stance: Tensor, _counts: Tensor) -> Tensor:
        hidden: Tensor = self.layers(inject_stance(vectors[:, 0], source_stance))
        return hidden


class AttendedGroups(Part):
    """Takes a vector for each group of posts, then zeros. The source's group attends to all."""

    def __init__(self, width: int, spec: HeadSpec) -> None:
        super().__init__(spec.hidden)
        inner = spec.attention_heads * -(-spec.hidden // spec.attention_heads)
        self.narrow = nn.Linear(width, inner)
        self.attention = nn.MultiheadAttention(inner, spec.attention_heads, batch_first=True)
        self.layers = feed_forward(2 * inner + len(STANCES), spec)

    def forward(self, vectors: Tensor, source_stance: Tensor, _counts: Tensor) -> Tensor:
        groups, absent = self.narrow(vectors), ~vectors.any(dim=-1)
        attended, _ = self.attention(groups[:, :1], groups, groups, absent, need_weights=False)
        hidden: Tensor = self.layers(torch.cat([groups[:, 0], attended[:, 0], source_stance], 1))
        return hidden


def without_covariates(width: int, spec: HeadSpec) -> Head:
    return Head(StanceAggregator(width, spec), Nothing(), spec)


def without_distribution(width: int, spec: HeadSpec) -> Head:
    depths = range(1, 1 + spec.depth_levels)
    return Head(StanceAggregator(width, spec), SomeCovariates(depths, spec), spec)


def without_depth(width: int, spec: HeadSpec) -> Head:
    return Head(StanceAggregator(width, spec), SomeCovariates(range(1), spec), spec)


def without_attention(width: int, spec: HeadSpec) -> Head:
    return Head(StanceAggregator(width, spec), Unattended(spec), spec)


def without_injection(width: int, spec: HeadSpec) -> Head:
    return with_semantics(Uninjected(width, spec), spec)


def on_conversations(width: int, spec: HeadSpec) -> Head:
    return with_semantics(Conversation(width, spec), spec)


def on_groups(width: int, spec: HeadSpec) -> Head:
    return with_semantics(AttendedGroups(width, spec), spec)


def with_semantics(semantics: Part, spec: HeadSpec) -> Head:
    return Head(semantics, CovariateAttention(1 + spec.depth_levels, spec), spec)


def without_stances(examples: Examples) -> Examples:
    """Make every post a comment, which leaves the source, one mean reply and one depth vector."""
    comment = torch.eye(len(STANCES))[STANCES.index("comment")]
    vectors, depths = examples.inputs["vectors"], examples.inputs["depths"]
    replies = comment[:, None] * vectors[:, :, 1:].sum(dim=2, keepdim=True)
    return examples.with_inputs(
        vectors=torch.cat([vectors[:, :, :1], replies], dim=2),
        source_stance=comment.expand_as(examples.inputs["source_stance"]).contiguous(),
        depths=comment[:, None] * depths.sum(dim=2, keepdim=True),
    )
