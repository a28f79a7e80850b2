import pytest
import torch

from model.decision import decide
from model.messages import Finding
from model.training.calibration import label_threshold
from tests.helpers import START

CROWD = (0.7, 0.2, 0.1)


def found(basis, label, **fields):
    return Finding(id="f", thread_id="s", basis=basis, label=label, at=START, text="", **fields)


@pytest.mark.parametrize(
    ("priority", "threshold", "label"),
    [(0.9, None, None), (0.9, 0.75, None), (0.9, 0.7, "true"), (0.2, 0.7, None)],
)
def test_crowd_earns_a_label_only_past_the_threshold_and_for_a_rumour(priority, threshold, label):
    decision = decide(CROWD, priority, [], threshold)
    assert (decision.leaning, decision.label, decision.basis) == ("true", label, "crowd")


def test_strongest_basis_wins_and_moves_the_probabilities():
    findings = [found("authority", "true"), found("repeat", "false", confidence=0.9)]
    decision = decide(CROWD, 0.5, findings, None)
    assert (decision.leaning, decision.label, decision.basis) == ("false", "false", "repeat")
    assert decision.probabilities == {"true": 0.07, "false": 0.92, "unverified": 0.01}
    assert decision.priority == 0.04


@pytest.mark.parametrize(("confidence", "false"), [(0.2, 0.312), (0.9, 0.704)])
def test_hint_pulls_by_its_odds_and_never_all_the_way(confidence, false):
    hint = found("repeat", "false", confidence=confidence, doubtful=True)
    decision = decide(CROWD, 0.5, [hint], None)
    assert (decision.probabilities["false"], decision.label) == (false, None)


def test_conflicting_findings_set_no_label_and_call_for_a_person():
    decision = decide(CROWD, 0.3, [found("authority", "true"), found("authority", "false")], 0.5)
    assert (decision.label, decision.priority) == (None, 1)


@pytest.mark.parametrize(
    ("right", "wrong", "rows_per_thread", "threshold"),
    [(95, 5, 1, 0.65), (82, 18, 1, None), (95, 5, 20, None)],
)
def test_label_threshold_needs_enough_threads_that_are_right(
    right, wrong, rows_per_thread, threshold
):
    sure, unsure = [[0.9, 0.05, 0.05]] * (right + wrong), [[0.62, 0.19, 0.19]] * 100
    labels = torch.tensor([0] * right + [1] * (wrong + 100))
    assert label_threshold(torch.tensor(sure + unsure), labels, rows_per_thread) == threshold
