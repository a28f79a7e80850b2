"""What can be had without the model."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

Label = TypeVar("Label")


def majority(labels: Iterable[Label]) -> Label:
    return Counter(labels).most_common(1)[0][0]


def by_stance_shares(
    train_shares: NDArray[np.float32], labels: NDArray[np.int64], shares: NDArray[np.float32]
) -> NDArray[np.int64]:
    """Predict by logistic regression on the four stances' shares of the replies."""
    fitted = LogisticRegression(class_weight="balanced").fit(train_shares, labels)
    return np.asarray(fitted.predict(shares))
