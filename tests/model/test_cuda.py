"""CUDA against the CPU, within the tolerances that the docs state."""

import copy

import numpy as np
import pytest
import torch

from model.bundle import SHIPPED, load_torch_encoder
from model.judge import HalfJudge, Judge
from model.messages import Post
from model.specs import HeadSpec
from tests.helpers import STORY, post, rows, run, write_posts
from tests.model.rig import BUNDLE, NEEDS_GPU, TEXTS, cosines, threads

pytestmark = NEEDS_GPU

HEAD_TOLERANCE = 0.001


def test_half_precision_moves_no_number_of_a_vector_by_more_than_one_step():
    half, single = (
        load_torch_encoder(SHIPPED, BUNDLE.manifest.encoder, device).encode(TEXTS)
        for device in ("cuda", "cpu")
    )
    assert np.abs(half - single).max() <= 1


def test_readings_differ_from_the_cpus_only_as_int8_rounds():
    posts = [post(str(n), text=text) for n, text in enumerate(TEXTS)]
    half, int8 = (BUNDLE.reader(device).read(posts) for device in ("cuda", "cpu"))
    vectors = (np.stack([reading.vector for reading in each]) for each in (half, int8))
    assert cosines(*vectors).min() > 0.99
    gaps = np.abs(np.subtract(*([r.probabilities for r in each] for each in (half, int8))))
    assert gaps.max(axis=1).mean() < 0.02


def test_shipped_head_agrees_with_the_cpu():
    inputs = threads(5000)
    gaps = BUNDLE.judge("cuda")(**inputs) - BUNDLE.judge("cpu")(**inputs)
    assert np.abs(gaps).max() < HEAD_TOLERANCE


def test_papers_head_agrees_with_the_cpu():
    torch.manual_seed(0)
    spec = HeadSpec(kind="paper", depth_levels=BUNDLE.manifest.head.depth_levels)
    judge, inputs = Judge(BUNDLE.manifest.width, spec, triage=True).double().eval(), threads(500)
    gaps = HalfJudge(copy.deepcopy(judge), "cuda")(**inputs) - judge.run(**inputs)
    assert np.abs(gaps).max() < HEAD_TOLERANCE


def test_head_gives_the_same_bits_in_any_batch():
    judge, inputs = BUNDLE.judge("cuda"), threads(5000)
    whole = judge(**inputs)
    for part in (slice(0, 0), slice(0, 1), slice(4321, 4322), slice(7, 3000)):
        assert np.array_equal(judge(**{name: x[part] for name, x in inputs.items()}), whole[part])


def test_score_gives_the_cpus_verdicts(tmp_path):
    # Stances are given, since a reply that is nearly tied may tip either way.
    posts = [Post.model_validate_json(line) for line in STORY.read_bytes().splitlines()]
    file = write_posts(
        tmp_path / "posts.jsonl", [r.counted for r in BUNDLE.reader("cpu").read(posts)]
    )
    on_cuda, on_cpu = (rows(run("score", file, "--device", each)) for each in ("cuda", "cpu"))
    assert on_cpu
    for ours, theirs in zip(on_cuda, on_cpu, strict=True):
        for field in ("thread_id", "as_of", "stances", "label"):
            assert ours[field] == theirs[field]
        for field in ("probabilities", "priority"):
            assert ours[field] == pytest.approx(theirs[field], abs=0.05)
