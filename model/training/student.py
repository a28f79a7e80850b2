"""Cutting a sentence encoder down to a student, and teaching it meaning and stance."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

import torch
from torch import Tensor, nn

from model.encoders.base import Tokens
from model.encoders.network import MeanPooled
from model.errors import UserError
from model.messages import STANCES, Post
from model.progress import Progress
from model.stance import Role, StanceLayer
from model.training.descent import descend, shuffled_batches
from model.training.int8 import inputs_of
from model.training.presets import StudentTraining

Ids = Sequence[int]

# The stance output of each role. The two kinds of reply share one, and differ by an offset.
_OUTPUTS = [1, 0, 0]


@dataclass(frozen=True)
class StanceExample:
    ids: Ids
    role: Role
    stance: int


class Texts(NamedTuple):
    ids: Sequence[Ids]
    wanted: Tensor  # the base encoder's vector for each


class Student(nn.Module):
    """The encoder in training. Only `encoder` is kept; the two outputs shape what it learns."""

    offsets: Tensor

    def __init__(self, encoder: MeanPooled) -> None:
        super().__init__()
        width = encoder.body.config.hidden_size
        self.encoder = encoder
        self.meaning = nn.Linear(width, width)
        self.stance = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, 2 * len(STANCES)))
        nn.init.eye_(self.meaning.weight)
        self.register_buffer("offsets", torch.zeros(len(Role), len(STANCES)), persistent=False)

    def pooled(self, rows: Sequence[Ids]) -> Tensor:
        return _pooled(self.encoder, rows)

    def meaning_loss(self, texts: Texts, batch: list[int]) -> Tensor:
        ours = self.meaning(self.pooled([texts.ids[i] for i in batch]))
        return 1 - torch.cosine_similarity(ours, texts.wanted[batch]).mean()

    def stance_logits(self, examples: Sequence[StanceExample]) -> Tensor:
        both = self.stance(self.pooled([example.ids for example in examples]))
        roles = [int(example.role) for example in examples]
        each = both.view(len(examples), 2, -1)[:, _OUTPUTS] + self.offsets
        logits: Tensor = each[range(len(examples)), roles]
        return logits

    def stance_layer(self, scale: int) -> StanceLayer:
        """Return the stance output as it is served, on vectors multiplied by `scale`."""
        weight, bias = (parameter.detach() for parameter in self.stance.parameters())
        weight = weight.view(2, len(STANCES), -1)[_OUTPUTS]
        bias = bias.view(2, -1)[_OUTPUTS] + self.offsets
        return StanceLayer(weight.cpu().double().numpy() / scale, bias.cpu().double().numpy())


def role_offsets(posts: Sequence[Post]) -> Tensor:
    """Return how much likelier each stance is in a kind of reply than in any, as a logarithm."""
    counts = torch.ones(len(Role), len(STANCES))
    for post in posts:
        if post.stance:
            counts[Role.of(post), STANCES.index(post.stance)] += 1
    replies = counts[Role.DIRECT] + counts[Role.NESTED]
    offsets = counts.log().log_softmax(1) - replies.log().log_softmax(0)
    offsets[Role.SOURCE] = 0
    return offsets


def stance_examples(posts: Sequence[Post], tokens: Tokens) -> list[StanceExample]:
    return [
        StanceExample(ids, Role.of(post), STANCES.index(post.stance))
        for post, ids in zip(posts, tokens([post.text for post in posts]), strict=True)
        if post.stance
    ]


def cut_down(
    base: MeanPooled, layers: int, neurons: int | None, sample: Sequence[Ids]
) -> MeanPooled:
    """Keep evenly spaced layers, and in each the feed-forward neurons that do the most."""
    network = copy.deepcopy(base)
    body = network.body
    if body.config.model_type not in ("bert", "roberta", "xlm-roberta"):
        raise UserError(
            f"a student cannot be cut from a {body.config.model_type} model. "
            "Choose an encoder of the BERT or RoBERTa kind, or use --preset paper."
        )
    depth = body.config.num_hidden_layers
    layers = min(layers, depth)
    neurons = min(neurons or body.config.intermediate_size, body.config.intermediate_size)
    kept = [body.encoder.layer[round(i * (depth - 1) / max(layers - 1, 1))] for i in range(layers)]
    activations = inputs_of(network, [layer.output.dense for layer in kept], sample)
    for layer in kept:
        up, down = layer.intermediate.dense, layer.output.dense
        work = activations[down].square().mean(0).sqrt() * down.weight.norm(dim=0)
        best = work.topk(neurons).indices.sort().values
        up.weight, up.bias = nn.Parameter(up.weight[best]), nn.Parameter(up.bias[best])
        down.weight = nn.Parameter(down.weight[:, best].contiguous())
    body.encoder.layer = nn.ModuleList(kept)
    body.config.num_hidden_layers, body.config.intermediate_size = layers, neurons
    # Frozen, the words that training never meets stay comparable with those that it does.
    body.embeddings.word_embeddings.requires_grad_(False)
    return network


def learn_meaning(
    student: Student, texts: Texts, settings: StudentTraining, progress: Progress
) -> None:
    """Recover what cutting lost, on text that needs no labels."""
    batches = [
        batch for _ in range(settings.meaning_epochs) for batch in shuffled_batches(texts.ids)
    ]
    losses = (student.meaning_loss(texts, batch) for batch in progress(batches, "Distilling"))
    descend(student, losses, len(batches), settings.meaning_learning_rate)


def learn_stance(
    student: Student,
    examples: Sequence[StanceExample],
    texts: Texts,
    settings: StudentTraining,
    progress: Progress,
) -> None:
    """Learn stance, and rehearse meaning at each step so that it is not forgotten."""
    stances = torch.tensor([example.stance for example in examples], device=texts.wanted.device)
    weights = stances.bincount(minlength=len(STANCES)).clamp(min=1) ** -settings.class_balance
    rows = [example.ids for example in examples]
    batches = [batch for _ in range(settings.stance_epochs) for batch in shuffled_batches(rows)]
    rehearsed = cycle(shuffled_batches(texts.ids))
    losses = (
        nn.functional.cross_entropy(
            student.stance_logits([examples[i] for i in batch]), stances[batch], weights
        )
        + settings.rehearsal * student.meaning_loss(texts, next(rehearsed))
        for batch in progress(batches, "Learning stance")
    )
    descend(student, losses, len(batches), settings.stance_learning_rate)


def _pooled(network: MeanPooled, rows: Sequence[Ids]) -> Tensor:
    vectors: Tensor = network(*network.pad(rows, max(map(len, rows))))
    return vectors
