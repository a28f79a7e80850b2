"""The metrics, against values worked out by hand."""

import math

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from model.evaluation import metrics

TRUE, FALSE, UNVERIFIED = range(3)


@pytest.mark.parametrize(
    ("gold", "leaning", "error"),
    [
        (TRUE, TRUE, 0.3),
        (TRUE, FALSE, 1),
        (FALSE, UNVERIFIED, 1),
        (UNVERIFIED, FALSE, 0.7),
        (UNVERIFIED, UNVERIFIED, 0),
    ],
)
def test_rmse_as_rumoureval_scores_each_case(gold, leaning, error):
    rmse = metrics.rumoureval_rmse([gold, TRUE], [leaning, TRUE], [0.7, 1])
    assert rmse == pytest.approx(error / math.sqrt(2))


def test_calibration_error_weighs_each_tenth_by_its_size():
    bins = metrics.reliability([0.42, 0.44, 0.46, 1.0], [True, False, False, False])
    assert bins == [pytest.approx((3, 0.44, 1 / 3)), (1, 1, 0)]
    assert metrics.calibration_error(bins) == pytest.approx((3 * (0.44 - 1 / 3) + 1) / 4)


def test_mcnemar_counts_only_the_threads_that_one_side_gets_right():
    gold, first, second = [0] * 9, [0] * 7 + [1, 1], [0] + [1] * 6 + [0, 2]
    assert metrics.mcnemar(gold, first, second) == pytest.approx(2 * (1 + 7) / 2**7)
    assert metrics.mcnemar(gold, first, first) == 1


def test_auc_has_an_interval_even_with_one_rumour():
    gold, priorities = [True, False, False], [0.9, 0.1, 0.2]
    assert metrics.bootstrap_interval(metrics.auc, gold, priorities, stratify=True) == (1, 1)


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_auc_is_scikit_learns_however_many_scores_tie(levels):
    random = np.random.default_rng(levels)
    gold, scores = random.random(200) < 0.3, random.integers(levels, size=200) / levels
    assert metrics.auc(gold, scores) == pytest.approx(roc_auc_score(gold, scores))
