"""The default head. It reads no wording, so unlike the paper's it cannot learn stories by heart."""

import torch
from torch import Tensor, nn

from model.head import whole_head
from model.messages import STANCES, VERACITIES
from model.specs import HeadSpec

# Each thread starts with this many replies of the usual mix, so that its first few sway little.
_USUAL_REPLIES = 2


class CrowdHead(nn.Module):
    """Logistic regression on how far each stance's share is from its usual one.

    It reads all replies, and apart from them those to the source. It has no bias, so a thread
    with no replies, or with the usual mix, gets equal odds.
    """

    usual: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(2 * len(STANCES), len(VERACITIES)))
        self.register_buffer("usual", torch.zeros(2, len(STANCES)))

    def learn_usual_shares(self, depths: Tensor) -> None:
        counts = _counts(depths).sum(dim=0)
        self.usual = counts / counts.sum(dim=-1, keepdim=True).clamp(min=1)

    def forward(self, vectors: Tensor, source_stance: Tensor, depths: Tensor) -> Tensor:
        counts = _counts(depths)
        replies = counts.sum(dim=-1, keepdim=True)
        excess = (counts - replies * self.usual) / (replies + _USUAL_REPLIES)
        return excess.flatten(1) @ self.weight


def _counts(depths: Tensor) -> Tensor:
    return torch.stack([depths.sum(dim=-1), depths[..., 1]], dim=1)


def head_of(width: int, spec: HeadSpec) -> nn.Module:
    return CrowdHead() if spec.kind == "crowd" else whole_head(width, spec)
