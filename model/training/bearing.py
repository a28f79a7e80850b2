"""The pairs on which the entailment model's output layer is trained, and fitting it."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from model.matching.entailment import OutputLayer
from model.matching.index import Likeness, Sketcher
from model.matching.ngrams import Floats, Rarity
from model.matching.timelines import BEARINGS, NEITHER, LabelledPair, Pair, Rumour
from model.matching.verifier import candidates

# These were chosen by cross-validation over the training rumours.
_STATE_SCALE = 0.05  # holds the 768 numbers of the state back, against the few that follow
_UNSCALED = 19
_NETWORKS = 12
_NETWORK = {"hidden_layer_sizes": (64,), "alpha": 0.2, "learning_rate_init": 2e-3, "max_iter": 40}
_PAIRS_PER_RUMOUR = 4
_DECOYS_PER_CLAIM = 2
_STRANGERS, _STRANGERS_PER_TEXT, _STRANGER_OVERLAP = 400, 2, 0.13
_MEANING_WEIGHT, _DENIAL_WEIGHT = 0.25, 0.16


def retrieved_pairs(rumours: Sequence[Rumour], sketch: Sketcher) -> list[LabelledPair]:
    """What retrieval finds is mostly on the topic and no evidence, which is the hard case."""
    return [
        LabelledPair(pair, rumour.label if entry.id in rumour.evidence else NEITHER, rumour.id)
        for rumour, found in zip(rumours, candidates(rumours, sketch), strict=True)
        for entry, pair, _ in found
        if rumour.label
    ]


def closest_pairs(pairs: Sequence[LabelledPair], sketch: Sketcher) -> list[LabelledPair]:
    """Keep a few for each claim. Some have thirty, most of which say nothing to a reader."""
    kept = []
    for claim, group in groupby(pairs, lambda each: each.pair.claim):
        own = list(group)
        scores = _closeness([claim], own, sketch)
        kept += [own[i] for i in np.argsort(-scores[0])[:_PAIRS_PER_RUMOUR]]
    return kept


def decoys(pairs: Sequence[LabelledPair], sketch: Sketcher) -> list[LabelledPair]:
    """Pair each claim with the closest statements of other stories, as a stream does."""
    claims = {each.pair.claim: each.story for each in pairs}
    scores = _closeness([*claims], pairs, sketch)
    made = []
    for (claim, story), row in zip(claims.items(), scores, strict=True):
        own = {each.pair.statement for each in pairs if each.story == story}
        closest = dict.fromkeys(pairs[i].pair.statement for i in np.argsort(-row))
        others = [text for text in closest if text not in own][:_DECOYS_PER_CLAIM]
        made += [LabelledPair(Pair(claim, text), NEITHER, story) for text in others]
    return made


def strangers(
    claims: Mapping[str, str], statements: Mapping[str, str], rarity: Rarity
) -> list[LabelledPair]:
    """Return the pairs of other stories that share the most wording. Each text maps to its story.

    A stream has thousands of these for each true pair, and most are like events elsewhere.
    """
    overlaps = rarity.overlaps(claims, statements)
    rows, columns = np.nonzero(overlaps >= _STRANGER_OVERLAP)
    asked, said, used, made = [*claims], [*statements], Counter[str](), []
    for i in np.argsort(-overlaps[rows, columns], kind="stable"):
        pair = Pair(asked[rows[i]], said[columns[i]])
        related = claims[pair.claim] == statements[pair.statement]
        if not related and max(used[text] for text in pair) < _STRANGERS_PER_TEXT:
            used.update(pair)
            made.append(LabelledPair(pair, NEITHER, claims[pair.claim]))
    return made[:_STRANGERS]


def _closeness(claims: Sequence[str], pairs: Sequence[LabelledPair], sketch: Sketcher) -> Floats:
    """It favours denials, which are the likeliest to mislead."""
    alike = Likeness.of(sketch(claims), sketch([each.pair.statement for each in pairs]))
    return np.add(alike.overlap, _MEANING_WEIGHT * alike.meaning + _DENIAL_WEIGHT * alike.denial)


def fit_output(features: Floats, pairs: Sequence[LabelledPair]) -> OutputLayer:
    """Train several small networks, and join them into one that gives their mean logits."""
    mean, scale = features.mean(axis=0), 1 / features.std(axis=0)
    scale[:-_UNSCALED] *= _STATE_SCALE
    scaled = ((features - mean) * scale).astype(np.float32)
    classes = [BEARINGS.index(each.bearing) for each in pairs]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        networks = [
            MLPClassifier(**_NETWORK, random_state=seed).fit(scaled, classes)
            for seed in range(_NETWORKS)
        ]
    hidden = scale[:, None] * np.hstack([network.coefs_[0] for network in networks])
    return OutputLayer(
        hidden,
        np.hstack([network.intercepts_[0] for network in networks]) - mean @ hidden,
        np.vstack([network.coefs_[1] for network in networks]) / _NETWORKS,
        np.mean([network.intercepts_[1] for network in networks], axis=0),
    )
