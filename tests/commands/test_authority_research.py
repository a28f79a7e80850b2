"""The parts of `reproduce authority`, at a small size."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from model.matching.entailment import OutputLayer
from model.matching.network import PairNetwork
from model.matching.timelines import BEARINGS, Entry, LabelledPair, Pair, Rumour
from model.progress import unshown
from model.training.bearing import decoys, fit_output
from model.training.descent import seed_all
from model.training.pairs import PairTraining, Tuner
from replay.aured import Aured
from streamer.embedded import Embedded
from streamer.experiments.authority import paper
from streamer.experiments.authority.sheet import Sheet
from streamer.experiments.authority.stream import score_stream
from streamer.settings import Settings
from tests.matcher.rig import WordConfirmer, sketch


def test_the_three_ways_of_voting():
    probabilities = np.array([[0.1, 0.4, 0.5]] * 3 + [[0.5, 0.45, 0.05]] * 2)
    assert paper.votes(probabilities, np.array([10, 30, 30])) == {
        "Weighted voting": 0,
        "Majority voting": 2,
        "Soft voting": 1,
    }


@pytest.mark.parametrize("method", [paper.by_bm25, paper.by_tfidf])
def test_the_papers_sparse_retrievers_put_the_rare_shared_word_first(method):
    scores = method("the ferry sank", ["the port", "the ferry", "", "the mayor"])
    assert (scores.argmax(), scores.argmin()) == (1, 2)


def test_split_network_starts_as_the_whole_one_and_learns(tiny_bert):
    pairs = [Pair("a rumour", text) for text in ("yes", "no it is not", "the weather is fine")]
    tuner = Tuner(tiny_bert, PairTraining(1, 60, 0.01), "cpu", unshown)
    seed_all(0)
    whole = PairNetwork(tiny_bert, "cpu")
    expected = whole.body(**whole.inputs([*map(whole.ids, pairs)])).logits.detach()
    assert tuner.untuned.logits(tuner.states(pairs)) == pytest.approx(expected, abs=1e-5)
    assert tuner.fit(pairs, [2, 0, 1], 0).logits(tuner.states(pairs)).argmax(1).tolist() == [
        2,
        0,
        1,
    ]


@pytest.mark.corpora
@pytest.mark.slow
def test_papers_pipeline_stands_beside_the_reported_figures(tiny_bert, tmp_path):
    def embed(texts):
        return HashingVectorizer(n_features=64).transform(texts).toarray()

    tuner, sheet = Tuner(tiny_bert, PairTraining(1, 1, 1e-3), "cpu", unshown), Sheet()
    paper.Paper(embed, tuner, range(1), unshown).run(Aured.load(Settings().library), sheet)
    sheet.save("authority", tmp_path)
    page = (tmp_path / "authority.md").read_text()
    assert "30 English and 32 Arabic" in page
    assert "| Arabic dev | BM25 | 0.655 (reported 0.783) |" in page
    assert len(sheet.predictions) == 3 * (30 + 32)
    assert (tmp_path / "authority.png").stat().st_size


def test_output_layer_learns_that_two_noes_make_a_yes_and_is_stored_whole(tmp_path):
    features = np.random.default_rng(0).normal(5, 3, (1500, 20))
    above = features[:, -3:] > 5
    classes = np.where(above[:, 0], 2, above[:, 1] != above[:, 2])
    pairs = [LabelledPair(Pair("", ""), BEARINGS[each], "") for each in classes]
    fit_output(features[:1200], pairs[:1200]).save(tmp_path / "layer")
    predicted = OutputLayer.load(tmp_path / "layer")(features[1200:]).argmax(1)
    assert (predicted == classes[1200:]).mean() > 0.8


def test_decoys_are_never_a_storys_own_statements():
    pairs = [
        LabelledPair(Pair(claim, text), "REFUTES", claim)
        for claim, text in [("dam a", "dam no"), ("dam b", "dam no"), ("dam b", "dam, b, no")]
    ]
    assert decoys(pairs, sketch) == [(("dam a", "dam, b, no"), "NOT ENOUGH INFO", "dam a")]


def test_stream_counts_right_wrong_missed_and_unrelated_labels():
    rumours = [
        Rumour("", "dam has burst", [Entry("a", "1", "dam no")], "REFUTES"),
        Rumour("", "bridge is down", [Entry("b", "2", "bridge yes")], "NOT ENOUGH INFO"),
        Rumour("", "mayor has fled", [], "SUPPORTS"),
        Rumour("", "mayor is ill", [], "REFUTES"),
    ]
    sheet, others = Sheet(), ["dam good coffee", *["nice day"] * 3]
    score_stream("", rumours, others, WordConfirmer(), Embedded(Settings()), sheet)
    assert [row["ours"] for row in sheet.rows] == [1 / 2, 1 / 3, 1 / 4]
