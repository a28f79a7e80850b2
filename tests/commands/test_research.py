"""Training and evaluating, on a tiny encoder."""

import json

import pytest

from model.bundle import Bundle
from model.errors import UserError
from model.training.presets import PAPER
from tests.helpers import STORY, rows, run

pytestmark = [pytest.mark.corpora, pytest.mark.slow]


def test_settings_change_by_name_and_mistakes_are_named():
    changed = PAPER.changed(["epochs=3", "head.dropout=0.2"])
    assert (changed.fit.epochs, changed.head.dropout, changed.fit.gamma) == (3, 0.2, 2)
    with pytest.raises(UserError, match=r"one of: seed, .*epochs"):
        PAPER.changed(["epoks=3"])
    with pytest.raises(UserError, match=r"head\.dropout"):
        PAPER.changed(["dropout=2"])


def test_paper_preset_trains_a_model_that_refuses_the_threads_it_saw(tiny_bert, tmp_path):
    options = ["--preset=paper", "--encoder", tiny_bert, "--set", "epochs=2", "--out", tmp_path]
    run("train", "rumoureval2017:train", *options)
    assert len(Bundle.open(tmp_path).seen()) == 272 + 25
    assert (
        "trained on all"
        in run("evaluate", "rumoureval2017:dev", "--model", tmp_path, status=1).stderr
    )

    result = run("evaluate", "rumoureval2017", "--model", tmp_path, "--checkpoints=1h")
    assert "Not scoring 297 threads" in result.stderr
    stance, veracity = rows(result)
    assert (stance["examples"], veracity["examples"]) == (1049, 28)
    assert veracity["majority_accuracy"] == round(12 / 28, 4)


def test_default_preset_trains_a_student_that_serves_and_lends_its_encoder(tiny_bert, tmp_path):
    quick = ["meaning_texts=300", "stance_epochs=1", "layers=1", "neurons=32", "epochs=1"]
    first, second = tmp_path / "first", tmp_path / "second"
    options = [f"--set={each}" for each in quick]
    run("train", "rumoureval2019:dev", "--encoder", tiny_bert, *options, "--out", first)
    assert json.loads((first / "config.json").read_text())["num_hidden_layers"] == 1
    assert str(tmp_path.parent).encode() not in (first / "encoder.onnx").read_bytes()

    events = ["pheme:gurlitt", "pheme:putinmissing"]
    run("train", *events, "--encoder", first, "--set=epochs=1", "--out", second)
    lender, borrower = Bundle.open(first), Bundle.open(second)
    assert borrower.manifest.encoder_id == lender.manifest.encoder_id
    assert (lender.manifest.triage, borrower.manifest.triage) == (False, True)
    assert len(borrower.seen()) == 38 + 138 + 238
    names = {verdict["model"] for verdict in rows(run("score", STORY, "--model", second))}
    assert names == {borrower.manifest.name}


def test_training_without_stances_names_the_ways_out(tmp_path):
    result = run("train", "pheme:gurlitt", "--out", tmp_path, status=1)
    assert "--encoder default" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_extra_threads_of_a_held_out_event_stay_out_of_training(tiny_bert, tmp_path):
    options = ["--preset=paper", "--encoder", tiny_bert, "--set=epochs=1", "--checkpoints=1h"]
    extra = ["--also=pheme:germanwings-crash", "--also=pheme:gurlitt"]
    run("evaluate", "rumoureval2017:dev", *options, *extra, "--out", tmp_path)
    events = Bundle.open(tmp_path / "model").manifest.events
    assert ("gurlitt" in events, "germanwings-crash" in events) == (True, False)
