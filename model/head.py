"""The head of "Verifying Rumors via Stance-Aware Structural Modeling": equations 1 to 15."""

import math

import torch
from torch import Tensor, nn

from model.messages import STANCES, VERACITIES
from model.specs import HeadSpec


def inject_stance(vectors: Tensor, stances: Tensor) -> Tensor:
    """Equation 1: a post's vector followed by its one-hot stance. It holds for their sums too."""
    return torch.cat([vectors, stances], dim=-1)


def mean_by_stance(sums: Tensor, counts: Tensor) -> Tensor:
    """Equations 2 and 7: the mean over the replies of each stance, or zero if there are none."""
    return sums / counts.clamp(min=1)[..., None]


def thread_vector(vectors: Tensor, source_stance: Tensor, counts: Tensor) -> Tensor:
    """Equation 3: the source, then the mean reply of each stance."""
    one_hot_sums = counts[..., None] * torch.eye(len(STANCES), device=counts.device)
    replies = mean_by_stance(inject_stance(vectors[:, 1:], one_hot_sums), counts)
    return torch.cat([inject_stance(vectors[:, 0], source_stance), replies.flatten(1)], dim=1)


def stance_distribution(counts: Tensor) -> Tensor:
    """Equation 5: each stance's share of the replies, or zeros if there are none."""
    return counts / counts.sum(dim=1, keepdim=True).clamp(min=1)


def covariates(depths: Tensor) -> Tensor:
    """The s' of equation 9, with a row a stance: its share, then its mean depth vector."""
    counts = depths.sum(dim=-1)
    shares = stance_distribution(counts)[..., None]
    return torch.cat([shares, mean_by_stance(depths, counts)], dim=-1)


def feed_forward(inputs: int, spec: HeadSpec) -> nn.Sequential:
    """Equations 4 and 11."""
    return nn.Sequential(
        nn.Linear(inputs, spec.hidden),
        nn.LayerNorm(spec.hidden),
        nn.ReLU(),
        nn.Dropout(spec.dropout),
    )


class Part(nn.Module):
    """One of the head's two branches. It gives `size` numbers for each thread."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size


class StanceAggregator(Part):
    """Equations 1 to 4."""

    def __init__(self, width: int, spec: HeadSpec) -> None:
        super().__init__(spec.hidden)
        self.layers = feed_forward((1 + len(STANCES)) * (width + len(STANCES)), spec)

    def forward(self, vectors: Tensor, source_stance: Tensor, counts: Tensor) -> Tensor:
        hidden: Tensor = self.layers(thread_vector(vectors, source_stance, counts))
        return hidden


class CovariateAttention(Part):
    """Equations 8 and 9, over the four rows of s'.

    Read as a single row, s' would have only itself to attend to, and Q and K would do nothing.
    """

    def __init__(self, columns: int, spec: HeadSpec) -> None:
        super().__init__(spec.hidden)
        self.heads = spec.attention_heads
        self.key_size = math.ceil(spec.hidden / self.heads)
        inner = self.heads * self.key_size
        self.query, self.key, self.value = (nn.Linear(columns, inner, bias=False) for _ in range(3))
        self.merge = nn.Sequential(
            nn.Linear(len(STANCES) * inner, spec.hidden), nn.LayerNorm(spec.hidden), nn.ReLU()
        )

    def forward(self, rows: Tensor) -> Tensor:
        query, key, value = (
            project(rows).unflatten(-1, (self.heads, self.key_size)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        attention = (query @ key.transpose(2, 3) / math.sqrt(self.key_size)).softmax(dim=-1)
        merged: Tensor = self.merge((attention @ value).flatten(1))
        return merged


class Head(nn.Module):
    """From a thread's summary to the logits of equation 12.

    `depths` holds sums of equation 6's one-hot vectors, which the engine keeps.
    """

    def __init__(self, semantics: Part, structure: Part, spec: HeadSpec) -> None:
        super().__init__()
        self.semantics, self.structure = semantics, structure
        self.classifier = nn.Sequential(
            feed_forward(semantics.size + structure.size, spec),
            nn.Linear(spec.hidden, len(VERACITIES)),
        )

    def forward(self, vectors: Tensor, source_stance: Tensor, depths: Tensor) -> Tensor:
        semantic = self.semantics(vectors, source_stance, depths.sum(dim=-1))
        structural = self.structure(covariates(depths))
        logits: Tensor = self.classifier(torch.cat([semantic, structural], dim=1))  # equation 10
        return logits


def whole_head(width: int, spec: HeadSpec) -> Head:
    return Head(
        StanceAggregator(width, spec), CovariateAttention(1 + spec.depth_levels, spec), spec
    )


def class_weights(labels: Tensor) -> Tensor:
    """The alpha of equation 14: N / n for a class of n examples, and 0 for an absent one."""
    counts = labels.bincount(minlength=len(VERACITIES))
    return torch.where(counts > 0, len(labels) / counts, 0)


def focal_loss(logits: Tensor, labels: Tensor, alpha: Tensor, gamma: float) -> Tensor:
    """Equations 13 and 14, for each example."""
    cross_entropy = nn.functional.cross_entropy(logits, labels, reduction="none")
    # At exactly 0, the power's gradient is undefined for a gamma below 1.
    miss = (1 - torch.exp(-cross_entropy)).clamp(min=1e-12)
    return alpha[labels] * miss**gamma * cross_entropy
