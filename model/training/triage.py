"""Fitting the priority: the chance that a thread is a rumour at all."""

import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from model.judge import triage_features
from model.training.examples import NO_RUMOUR, Examples

_C = 0.001  # the best of 0.001, 0.003 and 0.02 on held-out events


def fit_triage(examples: Examples) -> nn.Linear:
    inputs, labels = examples.flat()
    features = triage_features(inputs["vectors"], inputs["depths"]).numpy()
    fitted = LogisticRegression(C=_C, max_iter=1000).fit(features, labels != NO_RUMOUR)
    layer = nn.Linear(features.shape[1], 1)
    layer.load_state_dict(
        {"weight": torch.tensor(fitted.coef_), "bias": torch.tensor(fitted.intercept_)}
    )
    return layer
