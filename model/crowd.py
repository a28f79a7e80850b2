"""The default head. It reads only stances, so unlike the paper's it learns no story by heart."""

import torch
from torch import Tensor, nn

from model.head import whole_head
from model.messages import STANCES, VERACITIES
from model.specs import HeadSpec
from model.stance import Role, StanceLayer

# Each thread starts with this many replies of the usual mix, so that its first few sway little.
_USUAL_REPLIES = 2
# How far from the usual a source can count as, so that its wording alone gives no confidence.
_SOURCE_REACH = 0.1
_GROUPS = 3  # all replies, those to the source, and the source itself


class CrowdHead(nn.Module):
    """Logistic regression on how far a thread's stances are from the usual ones.

    It reads each stance's share of all replies and of those to the source, and the probabilities
    of the source's own stance, which show how firmly it claims. It has no bias, so a thread that
    is usual in all three gets equal odds.
    """

    usual: Tensor
    source_weight: Tensor
    source_bias: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(_GROUPS * len(STANCES), len(VERACITIES)))
        self.register_buffer("usual", torch.zeros(_GROUPS, len(STANCES)))
        self.register_buffer("source_weight", torch.zeros(width, len(STANCES)))
        self.register_buffer("source_bias", torch.zeros(len(STANCES)))

    def read_sources_as(self, layer: StanceLayer, scale: int) -> None:
        self.source_weight.copy_(torch.tensor(layer.weight[Role.SOURCE].T * scale))
        self.source_bias.copy_(torch.tensor(layer.bias[Role.SOURCE]))

    def learn_usual(self, vectors: Tensor, depths: Tensor) -> None:
        counts = _counts(depths).sum(dim=0)
        shares = counts / counts.sum(dim=-1, keepdim=True).clamp(min=1)
        self.usual = torch.cat([shares, self._source(vectors).mean(dim=0)])

    def forward(self, vectors: Tensor, source_stance: Tensor, depths: Tensor) -> Tensor:
        counts = _counts(depths)
        replies = counts.sum(dim=-1, keepdim=True)
        crowd = (counts - replies * self.usual[:-1]) / (replies + _USUAL_REPLIES)
        source = (self._source(vectors) - self.usual[-1]).clamp(-_SOURCE_REACH, _SOURCE_REACH)
        return torch.cat([crowd, source], dim=1).flatten(1) @ self.weight

    def _source(self, vectors: Tensor) -> Tensor:
        return (vectors[:, :1] @ self.source_weight + self.source_bias).softmax(dim=-1)


def _counts(depths: Tensor) -> Tensor:
    return torch.stack([depths.sum(dim=-1), depths[..., 1]], dim=1)


def head_of(width: int, spec: HeadSpec) -> nn.Module:
    return CrowdHead(width) if spec.kind == "crowd" else whole_head(width, spec)
