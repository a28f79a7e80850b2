"""What training learns, and the parts that stand in for the head's own."""

import numpy as np
import pytest
import torch

from model.encoders.base import Tokens
from model.encoders.network import MeanPooled, pretrained_tokenizer
from model.head import StanceAggregator, whole_head
from model.judge import tempered
from model.progress import unshown
from model.stance import StanceLayer
from model.threads import LabelledThread
from model.training import ablations, supplement
from model.training.calibration import fit_tempering
from model.training.examples import Examples
from model.training.presets import DEFAULT, PAPER
from model.training.tuning import SplitEncoder, TunedAggregator
from model.training.veracity import fit_head
from tests.helpers import post

SPEC = PAPER.changed(["depth_levels=3"]).head


def examples(depths, labels, events):
    inputs = {
        "vectors": torch.rand(len(labels), 1, 5, 2),
        "source_stance": torch.eye(4)[[0] * len(labels)][:, None],
        "depths": depths[:, None],
    }
    return Examples(inputs, torch.tensor(labels), np.array(events), np.arange(len(labels)))


@pytest.mark.parametrize(
    ("make", "sees_shares", "sees_depth"),
    [
        (whole_head, True, True),
        (ablations.without_attention, True, True),
        (ablations.without_distribution, False, True),
        (ablations.without_depth, True, False),
        (ablations.without_covariates, False, False),
    ],
)
def test_ablation_is_blind_to_what_it_leaves_out(make, sees_shares, sees_depth):
    torch.manual_seed(0)
    depths = torch.zeros(3, 4, 3)
    depths[:, 0, 1], depths[0, 1, 1], depths[1, 1, 1], depths[2, 1, 2] = 1, 1, 5, 1
    logits = make(2, SPEC).eval()(torch.zeros(3, 5, 2), torch.zeros(3, 4), depths)
    differs = [not torch.allclose(logits[0], other, atol=1e-6) for other in logits[1:]]
    assert differs == [sees_shares, sees_depth]


def test_without_stances_every_reply_is_a_comment():
    given = examples(torch.ones(1, 4, 3), [0], ["a"])
    blind = ablations.without_stances(given).inputs
    assert blind["depths"][0, 0].tolist() == [[0] * 3] * 3 + [[4] * 3]
    assert blind["source_stance"].flatten().tolist() == [0, 0, 0, 1]
    source, *replies = given.inputs["vectors"][0, 0]
    expected = torch.stack([source, *torch.zeros(3, 2), sum(replies)])
    assert torch.allclose(blind["vectors"][0, 0], expected)


def test_attended_groups_ignore_the_padding():
    part, groups = ablations.AttendedGroups(2, SPEC).eval(), torch.rand(1, 2, 2)
    padded, stance = torch.cat([groups, torch.zeros(1, 3, 2)], dim=1), torch.ones(1, 4)
    assert torch.allclose(part(groups, stance, None), part(padded, stance, None), atol=1e-5)


def test_tuned_encoder_starts_as_the_frozen_one_and_gets_gradients(tiny_bert):
    spec = PAPER.changed([f"base={tiny_bert}"]).encoder
    posts = [post("s"), post("r", text="a much longer reply than the source is", stance="deny")]
    encoder = SplitEncoder(spec, 1, "cpu")
    frozen = encoder.freeze([LabelledThread(id="s", event="e", posts=posts)], unshown)
    tuned = TunedAggregator(encoder, frozen, SPEC).eval()
    assert isinstance(tuned.aggregator, StanceAggregator)

    whole, vectors = MeanPooled.pretrained(tiny_bert), torch.zeros(1, 5, 32)
    ids = Tokens(pretrained_tokenizer(tiny_bert), spec)([each.text for each in posts])
    vectors[0, [0, 2]] = torch.cat([whole(torch.tensor([row])) for row in ids])
    rest = torch.ones(1, 4), torch.tensor([[0.0, 1, 0, 0]])
    output = tuned(torch.tensor([0]), *rest)
    assert torch.allclose(output, tuned.aggregator(vectors, *rest), atol=1e-4)
    output.sum().backward()
    assert tuned.top[0].output.dense.weight.grad.any()


def lesson_from_denials(labels, denied, events, *settings):
    """How much more a denial says false than true, after training."""
    depths = torch.zeros(len(labels), 4, 3)
    depths[range(len(labels)), [1 if each else 3 for each in denied], 1] = 8
    layer = StanceLayer(np.zeros((3, 4, 2)), np.zeros((3, 4)))
    head = fit_head(examples(depths, labels, events), None, layer, DEFAULT.changed(settings), 0)
    return (head.weight[1, 1] - head.weight[1, 0]).item()


def test_head_learns_what_holds_within_events_and_not_what_parts_them():
    # In each event the denied thread is likelier false. But event a is mostly denied, and true.
    threads = [(0, 1, "a")] * 16 + [(1, 1, "a")] * 4 + [(0, 0, "a")] * 4
    threads += [(1, 0, "b")] * 16 + [(0, 0, "b")] * 4 + [(1, 1, "b")] * 4
    columns = list(zip(*threads, strict=True))
    assert lesson_from_denials(*columns) > 0 > lesson_from_denials(*columns, "event_offsets=false")


def test_events_with_one_label_each_still_teach():
    threads = [0, 1] * 4, [0, 1] * 4, list("abcdefgh")
    assert lesson_from_denials(*threads) == lesson_from_denials(*threads, "event_offsets=false") > 1


def test_strong_signs_that_are_right_no_more_often_than_weak_ones_get_no_more_confidence():
    logits = torch.tensor([[0.5, 0, 0]] * 100 + [[5.0, 0, 0]] * 100)
    labels = torch.tensor([0, 0, 1, 2] * 50)
    odds = tempered(logits, *fit_tempering(logits, labels)).softmax(1)
    assert odds[[0, -1], 0].tolist() == pytest.approx([0.5, 0.5], abs=0.03)


def test_supplement_labels_only_posts_that_are_in_training_and_have_no_gold_stance():
    row = supplement._rows("pheme-stances.csv")[0]
    written = supplement.extra_stances([])
    assert supplement.extra_stances([post(row["id"], platform="twitter", stance="deny")]) == written
    labelled, *rest = supplement.extra_stances([post(row["id"], platform="twitter")])
    assert (labelled.stance, rest) == (row["stance"], written)
