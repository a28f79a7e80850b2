"""The paper's tables, on a tiny encoder."""

import csv

import pytest
from sklearn.metrics import f1_score

from tests.helpers import rows, run

pytestmark = [pytest.mark.corpora, pytest.mark.slow]


@pytest.fixture
def reproduce(tiny_bert, tmp_path):
    def table(name, *options):
        quick = ["--encoder", tiny_bert, "--set=epochs=2", "--set=batch_size=128", "--seeds=1"]
        result = run("reproduce", name, *quick, "--out", tmp_path, *options)
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        return {(row["data"], row["model"]): row for row in rows(result)}

    return table


def read(path):
    return list(csv.DictReader(path.open()))


def test_table5_scores_each_pheme_rumour_once_and_quotes_the_rivals(reproduce, tiny_bert, tmp_path):
    table = reproduce("table5", "--other-encoder", tiny_bert)
    ours = [
        row
        for row in read(tmp_path / "table5-predictions.csv")
        if (row["data"], row["model"]) == ("pheme", "with stance")
    ]
    assert len(ours) == len({row["thread_id"] for row in ours}) == 2402
    pooled = f1_score(*([row[key] for row in ours] for key in ("gold", "leaning")), average="macro")
    assert table["pheme, pooled", "with stance"]["macro_f1"] == round(pooled, 4)
    assert table["pheme, mean of folds", "with stance"]["reported_macro_f1"] == 0.666
    assert table["rumoureval2017", "majority class"]["accuracy"] == round(8 / 28, 4)
    rival = table["rumoureval2019", "S-CoM"]
    assert (rival["macro_f1"], rival["reported_macro_f1"]) == (None, 0.636)
    assert len(read(tmp_path / "table5-mcnemar.csv")) == 3

    gap = reproduce("gap", "--tuned-seeds=1")
    honest, peeked = (gap["rumoureval2019", f"epoch chosen on {part}"] for part in ("dev", "test"))
    assert honest["macro_f1"] == table["rumoureval2019", "with stance"]["macro_f1"]
    assert peeked["macro_f1"] >= honest["macro_f1"]
    assert ("rumoureval2017", "top 2 layers tuned, 2 epochs, chosen on dev") in gap


def test_table6_has_nine_ablations_of_each_corpus(reproduce):
    ablated = [data for data, model in reproduce("table6") if model.startswith("without")]
    assert ablated == ["rumoureval2017"] * 9 + ["rumoureval2019"] * 9


def test_table7_tests_each_platform_on_its_own_threads(reproduce, tmp_path):
    table = reproduce("table7", "--seeds=2")
    assert table["reddit to twitter", "whole model"]["macro_f1_sd"] is not None
    tested = {(r["data"], r["thread_id"]) for r in read(tmp_path / "table7-predictions.csv")}
    counts = [sum(data.endswith(name) for data, _ in tested) for name in ("twitter", "reddit")]
    assert counts == [2 * 56, 2 * 25]


def test_grid_ranks_its_trials_on_dev(reproduce, tmp_path):
    assert ("rumoureval2017", "best on dev") in reproduce("grid", "--trials=1")
    first, second = (float(row["dev_macro_f1"]) for row in read(tmp_path / "grid-trials.csv"))
    assert first >= second


def test_fig2_draws_a_users_model_unless_it_saw_the_test_threads(tiny_bert, tmp_path):
    options = ["--encoder", tiny_bert, "--set=epochs=1", "--seeds=1", "--out", tmp_path]
    summary = rows(run("reproduce", "fig2", *options, "--compare=default"))
    drawn = next(r for r in summary if (r["series"], r["stance"]) == ("compared: default", "gold"))
    (scores,) = rows(run("evaluate", "rumoureval2017:test", "--stance=gold", "--checkpoints=1h"))
    assert drawn["macro_f1"] == scores["macro_f1"]

    leaky = tmp_path / "leaky"
    run("train", "rumoureval2019:dev", "--encoder=default", "--set=epochs=1", "--out", leaky)
    said = run("reproduce", "fig2", *options, "--compare", leaky, status=1).stderr
    assert "--exclude rumoureval2017:test" in said
