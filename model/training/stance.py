"""Building the parts of a bundle that read a post: tokenizer, encoder and stance layer."""

import random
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
from model.encoders.network import MeanPooled, pretrained_tokenizer
from model.errors import UserError
from model.messages import STANCES, Post
from model.progress import Progress
from model.stance import StanceLayer
from model.training import student as teaching
from model.training.cache import CachedEncoder
from model.training.export import export
from model.training.int8 import quantise
from model.training.presets import Preset

READER_FILES = (
    bundle.TOKENIZER,
    bundle.STANCE,
    bundle.ENCODER_CONFIG,
    bundle.ENCODER_GRAPH,
    bundle.ENCODER_WEIGHTS,
)

_SAMPLE = 1000  # texts on which neurons are ranked and int8 ranges measured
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
    tokenizer = pretrained_tokenizer(preset.encoder.base)
    tokenizer.save(str(folder / bundle.TOKENIZER), pretty=False)
    if preset.encoder.layers:
        tokens = Tokens(tokenizer, preset.encoder)
        layer = _train_student(posts, labelled, tokens, preset, folder, device, progress)
    else:
        frozen = bundle.load_encoder(folder, preset.encoder, device)
        encoder = CachedEncoder(frozen, preset.encoder, cache)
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
        np.ascontiguousarray([weight, weight]),
        np.array([tagger.intercept_, tagger.intercept_ + for_sources]),
    )


def _train_student(
    posts: Sequence[Post],
    labelled: Sequence[Post],
    tokens: Tokens,
    preset: Preset,
    folder: Path,
    device: str,
    progress: Progress,
) -> StanceLayer:
    spec, settings = preset.encoder, preset.student
    assert spec.layers
    random.seed(preset.seed)
    torch.manual_seed(preset.seed)
    # Sources come first: there are few, and triage rests on their wording.
    chosen = sorted(random.sample(posts, len(posts)), key=lambda post: not post.is_source)
    texts = tokens([post.text for post in chosen[: settings.meaning_texts]])
    random.shuffle(texts)

    base = MeanPooled.pretrained(spec.base).to(device)
    cut = teaching.cut_down(base, spec.layers, spec.neurons, texts[:_SAMPLE])
    student = teaching.Student(cut).to(device)
    wanted = teaching.embed(base, texts, progress)
    teaching.learn_meaning(student, texts, wanted, settings, progress)
    examples = teaching.stance_examples(labelled, tokens)
    teaching.learn_stance(student, examples, texts, wanted, settings, progress)

    student.encoder.body.config.to_json_file(folder / bundle.ENCODER_CONFIG)
    example = {"ids": torch.ones(2, 4, dtype=torch.long)}
    export(quantise(student.encoder, texts[:_SAMPLE]), example, 2, folder / bundle.ENCODER_GRAPH)
    return student.stance_layer(spec.scale)
