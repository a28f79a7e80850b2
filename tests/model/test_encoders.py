"""The shipped model, and the agreement of its runtimes."""

import json

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from model.bundle import SHIPPED, Bundle, load_torch_encoder
from model.encoders.base import Tokens
from model.encoders.network import MeanPooled, pretrained_tokenizer
from model.encoders.pytorch import TorchEncoder
from model.training.cache import CachedEncoder
from model.training.presets import PAPER
from streamer.settings import Settings
from tests.helpers import STORY, post

TEXTS = [json.loads(line)["text"] for line in STORY.read_text().splitlines()] + ["", "long " * 9999]
BUNDLE = Bundle.open("default")
CUDA = pytest.param(
    "cuda",
    marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")],
)


def cosines(first, second):
    return torch.cosine_similarity(torch.tensor(first).float(), torch.tensor(second).float())


@pytest.mark.parametrize("runtime", ["onnx", "cpu", CUDA])
def test_vector_is_the_same_to_the_bit_in_any_batch(runtime):
    if runtime == "onnx":
        encoder = BUNDLE.reader("cpu").encoder
    else:
        fine = BUNDLE.manifest.encoder.model_copy(update={"scale": 4096})
        encoder = load_torch_encoder(SHIPPED, fine, runtime)
    alone = np.concatenate([encoder.encode([text]) for text in TEXTS])
    assert np.array_equal(encoder.encode(TEXTS[::-1] * 5)[: len(TEXTS)][::-1], alone)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_torch_reads_the_same_weights_as_onnx(device):
    on_torch = load_torch_encoder(SHIPPED, BUNDLE.manifest.encoder, device).encode(TEXTS)
    assert cosines(on_torch, BUNDLE.reader("cpu").encoder.encode(TEXTS)).min() > 0.97

    random = np.random.default_rng(0)
    inputs = {
        "vectors": random.normal(size=(7, 5, BUNDLE.manifest.width)),
        "source_stance": np.eye(4)[random.integers(4, size=7)],
        "depths": random.poisson(0.3, (7, 4, BUNDLE.manifest.head.depth_levels)).astype(float),
    }
    assert BUNDLE.torch_judge(device)(**inputs) == pytest.approx(
        BUNDLE.judge("cpu")(**inputs), abs=1e-6
    )


def test_frozen_encoder_is_the_mean_of_the_first_20_tokens(tiny_bert):
    texts = ["short one", "word " * 50]
    tokens = Tokens(pretrained_tokenizer(tiny_bert), PAPER.encoder)
    vectors = TorchEncoder(MeanPooled.pretrained(tiny_bert), tokens, 1024, "cpu").encode(texts)
    tokenizer, model = (
        AutoTokenizer.from_pretrained(tiny_bert),
        AutoModel.from_pretrained(tiny_bert),
    )
    for text, vector in zip(texts, vectors, strict=True):
        batch = tokenizer(text, truncation=True, max_length=20, return_tensors="pt")
        expected = model(**batch).last_hidden_state[0].mean(0).detach().numpy()
        assert vector / 1024 == pytest.approx(expected, abs=1e-3)


def test_cache_encodes_a_text_once_and_never_mixes_encoders(tmp_path):
    class Constant:
        def __init__(self, value):
            self.value, self.asked = value, []

        def encode(self, texts):
            self.asked += texts
            return np.full((len(texts), 2), self.value, np.int16)

    CachedEncoder(Constant(1), PAPER.encoder, tmp_path).encode(["a"])
    again = Constant(1)
    assert CachedEncoder(again, PAPER.encoder, tmp_path).encode(["a", "b", "b"]).sum() == 6
    assert again.asked[1:] == ["b"]
    assert CachedEncoder(Constant(2), PAPER.encoder, tmp_path).encode(["a"]).tolist() == [[2, 2]]


def test_shipped_model_tells_plain_stances_apart_and_yields_to_a_given_one():
    texts = ["Is this confirmed? What is your source?", "That is not true. It's a lie.", "So sad"]
    posts = [post(str(n), text=text) for n, text in enumerate(texts)]
    readings = BUNDLE.reader("cpu").read([*posts, post("given", text="So sad", stance="support")])
    assert [reading.stance for reading in readings] == ["query", "deny", "comment", "support"]


def test_shipped_weights_fit_in_30_mb():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 30_000_000


@pytest.mark.corpora
def test_shipped_model_saw_no_test_thread():
    library = Settings().library
    seen = BUNDLE.seen()
    assert {thread.id for thread in library.threads("rumoureval2019:train")} <= seen
    for split in ("rumoureval2017:test", "rumoureval2019:test"):
        assert seen.isdisjoint(thread.id for thread in library.threads(split))
