"""Building the parts of a bundle that read a post: tokenizer, encoder and stance layer."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from imblearn.over_sampling import SMOTE
from safetensors.numpy import save
from sklearn.linear_model import LogisticRegression

from model import bundle
from model.encoders.base import Tokens, Vectors
from model.encoders.network import pretrained_tokenizer
from model.errors import UserError
from model.messages import STANCES, Post
from model.progress import Progress
from model.stance import Role, StanceLayer
from model.training import student as teaching
from model.training.export import export
from model.training.frozen import frozen_encoder
from model.training.int8 import quantise
from model.training.meaning import SAMPLE, distil
from model.training.presets import Preset
from model.training.supplement import extra_stances

READER_FILES = (
    bundle.TOKENIZER,
    bundle.STANCE,
    bundle.ENCODER_CONFIG,
    bundle.ENCODER_GRAPH,
    bundle.ENCODER_WEIGHTS,
)

_SMOTE_NEIGHBOURS = 5
_TAGGER_C = 0.1


def copy_reader(source: bundle.Bundle, folder: Path) -> None:
    for name in READER_FILES:
        if (source.folder / name).exists():
            shutil.copyfile(source.folder / name, folder / name)


def build_reader(
    posts: Sequence[Post],
    preset: Preset,
    folder: Path,
    cache: Path,
    device: str,
    progress: Progress,
) -> None:
    """Write the reader's files. Posts with a gold stance teach stance, and all teach meaning."""
    labelled = [post for post in posts if post.stance]
    counts = Counter(post.stance for post in labelled)
    if any(counts[stance] < 2 for stance in STANCES):
        raise UserError(
            "these threads have too few gold stances to learn stance from. Add a source that has "
            "them, such as rumoureval2019:train, or keep our encoder with --encoder default."
        )
    labelled += extra_stances(posts) if preset.data.supplement else []
    tokenizer = pretrained_tokenizer(preset.encoder.base)
    tokenizer.save(str(folder / bundle.TOKENIZER), pretty=False)
    if preset.encoder.layers:
        tokens = Tokens(tokenizer, preset.encoder)
        layer = _train_student(posts, labelled, tokens, preset, folder, cache, device, progress)
    else:
        encoder = frozen_encoder(preset.encoder, cache, device)
        vectors = encoder.encode([post.text for post in labelled], progress)
        layer = fit_tagger(vectors, labelled, preset.encoder.scale, preset.seed)
    (folder / bundle.STANCE).write_bytes(save({"weight": layer.weight, "bias": layer.bias}))


def fit_tagger(vectors: Vectors, posts: Sequence[Post], scale: int, seed: int) -> StanceLayer:
    """The paper's stance tagger (section V-C): frozen vectors, balanced with SMOTE."""
    features = np.column_stack([vectors / scale, [post.is_source for post in posts]])
    stances = [STANCES.index(post.stance) for post in posts if post.stance]
    neighbours = min(_SMOTE_NEIGHBOURS, min(Counter(stances).values()) - 1)
    balanced = SMOTE(k_neighbors=neighbours, random_state=seed).fit_resample(features, stances)
    tagger = LogisticRegression(C=_TAGGER_C, max_iter=1000).fit(*balanced)
    weight, for_sources = tagger.coef_[:, :-1] / scale, tagger.coef_[:, -1]
    return StanceLayer(
        np.ascontiguousarray([weight] * len(Role)),
        np.array([tagger.intercept_ + for_sources * (role == Role.SOURCE) for role in Role]),
    )


def _train_student(
    posts: Sequence[Post],
    labelled: Sequence[Post],
    tokens: Tokens,
    preset: Preset,
    folder: Path,
    cache: Path,
    device: str,
    progress: Progress,
) -> StanceLayer:
    spec, settings = preset.encoder, preset.student
    student, texts = distil(posts, tokens, preset, cache, device, progress)
    student.offsets = teaching.role_offsets(posts).to(device)
    examples = teaching.stance_examples(labelled, tokens)
    teaching.learn_stance(student, examples, texts, settings, progress)

    student.encoder.body.config.to_json_file(folder / bundle.ENCODER_CONFIG)
    example = {"ids": torch.ones(2, 4, dtype=torch.long)}
    export(quantise(student.encoder, texts.ids[:SAMPLE]), example, 2, folder / bundle.ENCODER_GRAPH)
    return student.stance_layer(spec.scale)
