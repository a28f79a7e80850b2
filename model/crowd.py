"""The default head. On new stories it beats the paper's, which learns the stories by heart."""

import torch
from torch import Tensor, nn

from model.head import whole_head
from model.messages import STANCES, VERACITIES
from model.specs import HeadSpec

# Shares are taken as if there were this many more replies, so that the first few sway little.
_SILENT_REPLIES = 2


class CrowdHead(nn.Module):
    """Logistic regression on each stance's share: of all replies, and of those to the source.

    It has no bias, so a thread without replies gets equal odds.
    """

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(2 * len(STANCES), len(VERACITIES)))

    def forward(self, vectors: Tensor, source_stance: Tensor, depths: Tensor) -> Tensor:
        counts = torch.stack([depths.sum(dim=-1), depths[..., 1]], dim=1)
        shares = counts / (counts.sum(dim=-1, keepdim=True) + _SILENT_REPLIES)
        return shares.flatten(1) @ self.weight


def head_of(width: int, spec: HeadSpec) -> nn.Module:
    return CrowdHead() if spec.kind == "crowd" else whole_head(width, spec)
