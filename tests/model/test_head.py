"""The paper's equations, against values worked out apart from the code."""

import math

import numpy as np
import pytest
import torch

from model.crowd import CrowdHead
from model.head import (
    CovariateAttention,
    class_weights,
    focal_loss,
    mean_by_stance,
    stance_distribution,
    thread_vector,
)
from model.specs import HeadSpec
from model.stance import Role, StanceLayer

COUNTS = torch.tensor([[2.0, 0, 1, 1]])


def test_thread_vector_is_the_source_and_four_means_each_with_its_stance():
    sums = torch.tensor([[[9.0], [6], [0], [5], [-1]]])
    vector = thread_vector(sums, torch.tensor([[0.0, 0, 1, 0]]), COUNTS)
    assert vector.view(5, 5).tolist() == [
        [9, 0, 0, 1, 0],
        [3, 1, 0, 0, 0],
        [0, 0, 0, 0, 0],
        [5, 0, 0, 1, 0],
        [-1, 0, 0, 0, 1],
    ]


def test_stance_distribution_sums_to_one_or_is_zero_without_replies():
    assert stance_distribution(COUNTS).tolist() == [[0.5, 0, 0.25, 0.25]]
    assert stance_distribution(torch.zeros(1, 4)).tolist() == [[0, 0, 0, 0]]


def test_mean_depth_vector_is_each_stances_own_histogram():
    depths = torch.tensor([[[0.0, 1, 1], [0, 0, 0], [0, 1, 0], [0, 0, 1]]])
    assert mean_by_stance(depths, COUNTS)[0, :2].tolist() == [[0, 0.5, 0.5], [0, 0, 0]]


def test_attention_matches_torchs_own_head_by_head():
    torch.manual_seed(0)
    layer = CovariateAttention(4, HeadSpec(hidden=8, attention_heads=2, depth_levels=3, dropout=0))
    rows = torch.randn(5, 4, 4)
    heads = [
        torch.nn.functional.scaled_dot_product_attention(
            *(rows @ each.weight[part].T for each in (layer.query, layer.key, layer.value))
        )
        for part in (slice(0, 4), slice(4, 8))
    ]
    assert torch.allclose(layer(rows), layer.merge(torch.stack(heads, 1).flatten(1)), atol=1e-5)


def test_class_weight_is_n_over_the_class_count_and_zero_if_absent():
    assert class_weights(torch.tensor([0, 0, 0, 2])).tolist() == pytest.approx([4 / 3, 0, 4])


@pytest.mark.parametrize("gamma", [0, 2])
def test_focal_loss(gamma):
    logits = torch.tensor([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]]).log()
    loss = focal_loss(logits, torch.tensor([0, 2]), torch.tensor([2.0, 1, 3]), gamma)
    expected = (-2 * 0.5**gamma * math.log(0.5) - 3 * 0.2**gamma * math.log(0.8)) / 2
    assert loss.mean().item() == pytest.approx(expected)


def test_crowd_head_weighs_unusual_shares_and_has_no_opinion_on_usual_ones():
    usual = torch.zeros(1, 4, 3)
    usual[0, 1, 1], usual[0, 3, 1] = 1, 3
    head, vectors = CrowdHead(1), torch.zeros(3, 5, 1)
    head.learn_usual(vectors[:1], usual)
    head.weight.data[1, 1], head.weight.data[4 + 1, 2] = 1, 1  # any denial, and a direct one
    denied = torch.zeros(1, 4, 3)
    denied[0, 1], denied[0, 3] = torch.tensor([0, 1, 2]), torch.tensor([0, 1, 4])
    logits = head(vectors, None, torch.cat([0 * usual, 5 * usual, denied]))
    assert not logits[:2].any()
    assert logits[2].tolist() == pytest.approx([0, (3 - 8 / 4) / 10, (1 - 2 / 4) / 4])


def test_crowd_head_reads_how_firmly_the_source_claims_but_only_so_far():
    weight = np.zeros((3, 4, 1))
    weight[Role.SOURCE, 0] = 0.5
    head, vectors, depths = CrowdHead(1), torch.zeros(3, 5, 1), torch.zeros(3, 4, 3)
    head.read_sources_as(StanceLayer(weight, np.zeros((3, 4))), scale=2)
    head.learn_usual(vectors[:1], depths[:1])
    head.weight.data[8, 0] = 1  # the source's support
    vectors[:, 0, 0] = torch.tensor([0, math.log(9 / 7), 9])  # supports at 0.25, 0.3 and 1
    assert head(vectors, None, depths)[:, 0].tolist() == pytest.approx([0, 0.05, 0.1], abs=1e-6)
