"""The shipped model, and the agreement of its runtimes."""

from dataclasses import replace

import numpy as np
import pytest
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer

from model.bundle import SHIPPED, TOKENIZER, load_torch_encoder
from model.encoders.base import Tokens
from model.encoders.network import MeanPooled, pretrained_tokenizer
from model.encoders.onnx import OnnxEncoder
from model.encoders.pytorch import TorchEncoder
from model.training.cache import CachedEncoder
from model.training.presets import PAPER
from streamer.settings import Settings
from tests.helpers import post
from tests.model.rig import BUNDLE, CUDA, TEXTS, cosines, threads


@pytest.mark.parametrize("runtime", ["onnx", "cpu", CUDA])
def test_vector_is_the_same_to_the_bit_in_any_batch(runtime):
    if runtime == "onnx":
        encoder = BUNDLE.reader("cpu").encoder
    else:
        fine = BUNDLE.manifest.encoder.model_copy(update={"scale": 4096})
        encoder = load_torch_encoder(SHIPPED, fine, runtime)
    alone = np.concatenate([encoder.encode([text]) for text in TEXTS])
    assert np.array_equal(encoder.encode(TEXTS[::-1] * 15), np.tile(alone[::-1], (15, 1)))


def test_torch_reads_the_same_weights_as_onnx():
    on_torch = load_torch_encoder(SHIPPED, BUNDLE.manifest.encoder, "cpu").encode(TEXTS)
    assert cosines(on_torch, BUNDLE.reader("cpu").encoder.encode(TEXTS)).min() > 0.97

    inputs = threads(7)
    assert BUNDLE.torch_judge("cpu")(**inputs) == pytest.approx(
        BUNDLE.judge("cpu")(**inputs), abs=1e-6
    )


def test_reader_encodes_a_text_once_and_none_in_another_language():
    class Recording:
        def encode(self, texts):
            asked.extend(texts)
            return np.ones((len(texts), BUNDLE.manifest.width), np.int16)

    asked = []
    reader = replace(BUNDLE.reader("cpu"), encoder=Recording())
    texts = ["Is that so?", "Это ложь", "Is that so?"]
    readings = reader.read([post(str(n), text=text) for n, text in enumerate(texts)])
    assert [reading.vector.any() for reading in readings] == [True, False, True]
    (foreign,) = reader.read([post("1", text="Это ложь")])
    assert (foreign.stance, foreign.probabilities) == ("comment", [0.25] * 4)
    assert asked == ["Is that so?"]


def test_texts_with_the_same_tokens_go_through_the_graph_once():
    def graph(ids):
        seen.extend(ids.tolist())
        return ids[:, -2:-1].astype(np.float32)

    seen = []
    tokenizer = Tokenizer.from_file(str(SHIPPED / TOKENIZER))
    encoder = OnnxEncoder(graph, Tokens(tokenizer, BUNDLE.manifest.encoder), 1)
    vectors = encoder.encode(["@ann FAKE", "real", "@bo @cy fake"])
    assert vectors[:, 0].tolist() == [tokenizer.token_to_id(w) for w in ("fake", "real", "fake")]
    assert len(seen) == 2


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
