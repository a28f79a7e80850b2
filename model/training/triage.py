"""Fitting the priority: the chance of being a rumour, were rumours as common as other talk."""

import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from model.judge import triage_features
from model.training.examples import NO_RUMOUR, Examples

_C = 0.003  # chosen on held-out events


def fit_triage(examples: Examples) -> nn.Linear:
    inputs, labels = examples.flat()
    features = triage_features(inputs["vectors"], inputs["depths"]).numpy()
    # The share of rumours differs widely between events, so the training events' is no guide.
    fitted = LogisticRegression(C=_C / examples.checkpoints, class_weight="balanced", max_iter=1000)
    fitted.fit(features, labels != NO_RUMOUR)
    layer = nn.Linear(features.shape[1], 1)
    layer.load_state_dict(
        {"weight": torch.tensor(fitted.coef_), "bias": torch.tensor(fitted.intercept_)}
    )
    return layer
