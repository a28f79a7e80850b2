"""Fitting the priority: the chance of being a rumour, were rumours as common as other talk."""

import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from model.judge import triage_features
from model.training.examples import NO_RUMOUR, Examples

# Both were chosen on held-out events.
_C = 0.003
_SUPPLEMENT_WEIGHT = 3


def fit_triage(examples: Examples, supplement: Examples | None) -> nn.Linear:
    weighted = [(examples, 1)] + ([(supplement, _SUPPLEMENT_WEIGHT)] if supplement else [])
    rows, is_rumour, weights = [], [], []
    for part, weight in weighted:
        inputs, labels = part.flat()
        rows.append(triage_features(inputs["vectors"], inputs["depths"]))
        is_rumour += (labels != NO_RUMOUR).tolist()
        weights += [weight / part.checkpoints] * len(labels)
    features = torch.cat(rows).numpy()
    # The share of rumours differs widely between events, so the training events' is no guide.
    fitted = LogisticRegression(C=_C, class_weight="balanced", max_iter=1000)
    fitted.fit(features, is_rumour, weights)
    layer = nn.Linear(features.shape[1], 1)
    layer.load_state_dict(
        {"weight": torch.tensor(fitted.coef_), "bias": torch.tensor(fitted.intercept_)}
    )
    return layer
