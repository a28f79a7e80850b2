import csv
import re
from itertools import chain

import pytest

from model.bundle import Bundle
from tests.helpers import post, rows, run, write_posts

ANSWERS = {"true": "support", "false": "deny", "unverified": "query"}


def threads(name, count, events=2):
    """Threads whose replies give the answer away, and their labels."""
    posts, labels = [], ""
    for number in range(count):
        thread, label = f"{name}{number}", list(ANSWERS)[number % 3]
        posts += [
            post(thread, thread=thread),
            post("r", 0, None, thread, "", stance=ANSWERS[label]),
        ]
        labels += f"{thread},{label},{name}-{number % events}\n"
    return posts, labels


@pytest.mark.slow
def test_model_learns_a_users_labels_and_earns_the_right_to_set_them(tmp_path):
    (old, old_labels), (new, new_labels) = threads("old", 60), threads("new", 9)
    labels = tmp_path / "labels.csv"
    labels.write_text(f"thread_id,label,event\n{old_labels}{new_labels}")
    old_file = write_posts(tmp_path / "old.jsonl", [*old, post("unlabelled", thread="unlabelled")])
    new_file, model = write_posts(tmp_path / "new.jsonl", new), tmp_path / "model"

    options = ["--encoder=default", "--set=stance=gold", "--out", model]
    assert "1 thread without a label" in run("train", old_file, "--labels", labels, *options).stderr

    options = ["--labels", labels, "--model", model, "--stance=gold", "--checkpoints=1h"]
    (scores,) = rows(run("evaluate", new_file, *options))
    assert (scores["examples"], scores["accuracy"], scores["events_seen"]) == (9, 1, "none")
    assert (scores["share_labelled"], scores["label_precision"]) == (1, 1)
    verdicts = rows(run("score", new_file, "--model", model, "--at=1h"))
    assert [verdict["label"] for verdict in verdicts[:3]] == list(ANSWERS)


@pytest.mark.slow
def test_recipe_is_scored_on_events_that_each_fold_left_out(tmp_path):
    posts, labels = threads("t", 36, events=4)
    (tmp_path / "labels.csv").write_text(f"thread_id,label,event\n{labels}")
    options = [write_posts(tmp_path / "posts.jsonl", posts), "--labels", tmp_path / "labels.csv"]
    options += ["--encoder=default", "--set=stance=gold", "--stance=gold", "--checkpoints=1h"]
    assert "have 4" in run("evaluate", *options, "--folds=5", status=1).stderr

    out = tmp_path / "out"
    (scores,) = rows(run("evaluate", *options, "--folds=2", "--out", out))
    assert (scores["examples"], scores["accuracy"], scores["events_seen"]) == (36, 1, "none")
    first, second = (
        {event for event in Bundle.open(out / fold).manifest.events if event.startswith("t-")}
        for fold in ("fold-1", "fold-2")
    )
    assert (len(first), len(second), first & second) == (2, 2, set())
    assert len(list(csv.DictReader((out / "predictions.csv").open()))) == 36
    for plot in ("scores.png", "calibration.png"):
        assert (out / plot).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("source", "replied", "answers", "reason"),
    [
        ("Die Brücke wurde nach einer Explosion gesperrt", True, ANSWERS, "multilingual"),
        ("The bridge is shut", True, ["true"], "all have one label"),
        ("The bridge is shut", False, ANSWERS, "kind=paper"),
    ],
)
def test_threads_that_can_teach_nothing_are_refused(tmp_path, source, replied, answers, reason):
    posts = [post(label, thread=label, text=source) for label in answers]
    posts += [post("r", thread=label) for label in answers if replied]
    labels = tmp_path / "labels.csv"
    labels.write_text("thread_id,label\n" + "".join(f"{label},{label}\n" for label in answers))
    options = ["--labels", labels, "--encoder=default", "--out", tmp_path / "model"]
    file = write_posts(tmp_path / "posts.jsonl", posts)
    assert reason in run("train", file, *options, status=1).stderr


def test_shipped_model_is_evaluated_without_loading_torch(tmp_path):
    posts, labels = threads("t", 6)
    (tmp_path / "labels.csv").write_text(f"thread_id,label,event\n{labels}")
    options = [write_posts(tmp_path / "posts.jsonl", posts), "--labels", tmp_path / "labels.csv"]
    result = run("evaluate", *options, "--device=cpu", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert imported & {"torch", "onnxruntime"} == {"onnxruntime"}
    assert rows(result)[-1]["examples"] == 6


@pytest.mark.large
def test_simulated_checker_holds_out_each_of_many_events_once_in_ten_groups(tmp_path):
    posts = [post(f"t{n}", n, thread=f"t{n}", text="The dam has burst") for n in range(60)]
    labels = [f"t{n},{'false' if n % 2 else 'non-rumour'},day{n // 2}" for n in range(60)]
    (tmp_path / "labels.csv").write_text("\n".join(["thread_id,label,event", *labels]))
    options = [write_posts(tmp_path / "posts.jsonl", posts), "--labels", tmp_path / "labels.csv"]
    result = run("evaluate", *options, "--resolve=0.1", "--seeds=1", "--encoder=default")
    groups = [names.split(", ") for names in re.findall(r"Without (.+): ", result.stderr)]
    assert len(groups) == 10
    assert sorted(chain(*groups)) == sorted(f"day{n}" for n in range(30))
    scores = rows(result)[-1]
    assert (scores["resolutions"], scores["non_rumours"], scores["label_precision"]) == (3, 30, 1)
