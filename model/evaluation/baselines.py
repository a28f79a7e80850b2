"""What can be had without the model."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from model.evaluation.metrics import majority
from model.head import stance_distribution
from model.training.examples import Examples


def by_majority(train: Examples, test: Examples) -> NDArray[np.int64]:
    return np.full(len(test) * test.checkpoints, majority(train.labels.tolist()))


def by_stance_shares(train: Examples, test: Examples) -> NDArray[np.int64]:
    """Predict by logistic regression on the four stances' shares of the replies."""
    return _regress(train, test, lambda inputs: stance_distribution(inputs["depths"].sum(dim=-1)))


def by_source(train: Examples, test: Examples) -> NDArray[np.int64]:
    """Predict by logistic regression on the source's vector."""
    return _regress(train, test, lambda inputs: inputs["vectors"][:, 0])


def _regress(
    train: Examples, test: Examples, features: Callable[[dict[str, Tensor]], Tensor]
) -> NDArray[np.int64]:
    inputs, labels = train.flat()
    fitted = LogisticRegression(class_weight="balanced", max_iter=1000)
    fitted.fit(features(inputs).numpy(), labels.numpy())
    return np.asarray(fitted.predict(features(test.flat()[0]).numpy()))
