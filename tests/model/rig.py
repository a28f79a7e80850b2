"""The shipped model, with texts and threads to run it on."""

import json

import numpy as np
import pytest
import torch

from model.bundle import Bundle
from tests.helpers import STORY

BUNDLE = Bundle.open("default")
TEXTS = [json.loads(line)["text"] for line in STORY.read_text().splitlines()] + ["", "long " * 9999]
NEEDS_GPU = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
CUDA = pytest.param("cuda", marks=NEEDS_GPU)


def cosines(first, second):
    return torch.cosine_similarity(torch.tensor(first).float(), torch.tensor(second).float())


def threads(count):
    """Return the head's inputs for threads with real sources, and up to a million replies."""
    model, random = BUNDLE.manifest, np.random.default_rng(0)
    known = BUNDLE.reader("cpu").encoder.encode(TEXTS) / model.encoder.scale
    usual = random.choice([0, 0.3, 3, 30_000], (count, 1, 1))
    depths = random.poisson(usual, (count, 4, model.head.depth_levels)).astype(float)
    vectors = random.choice(known, (count, 5))
    vectors[:, 1:] *= depths.sum(axis=-1, keepdims=True)
    stances = np.eye(4)[random.integers(4, size=count)]
    return {"vectors": vectors, "source_stance": stances, "depths": depths}
