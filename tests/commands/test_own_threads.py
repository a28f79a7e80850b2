import pytest

from tests.helpers import post, rows, run, write_posts

ANSWERS = {"true": "support", "false": "deny", "unverified": "query"}


def threads(name, count):
    """Threads whose replies give the answer away, and their labels."""
    posts, labels = [], ""
    for number in range(count):
        thread, label = f"{name}{number}", list(ANSWERS)[number % 3]
        posts += [
            post(thread, thread=thread),
            post("r", 0, None, thread, "", stance=ANSWERS[label]),
        ]
        labels += f"{thread},{label},{name}-{number % 2}\n"
    return posts, labels


@pytest.mark.slow
def test_model_learns_a_users_labels_and_earns_the_right_to_set_them(tmp_path):
    (old, old_labels), (new, new_labels) = threads("old", 60), threads("new", 9)
    labels = tmp_path / "labels.csv"
    labels.write_text(f"thread_id,label,event\n{old_labels}{new_labels}")
    old_file = write_posts(tmp_path / "old.jsonl", [*old, post("unlabelled", thread="unlabelled")])
    new_file, model = write_posts(tmp_path / "new.jsonl", new), tmp_path / "model"

    options = ["--encoder=default", "--set=stance=gold", "--set=epochs=100", "--out", model]
    assert "1 thread without a label" in run("train", old_file, "--labels", labels, *options).stderr

    options = ["--labels", labels, "--model", model, "--stance=gold", "--checkpoints=1h"]
    (scores,) = rows(run("evaluate", new_file, *options))
    assert (scores["examples"], scores["accuracy"], scores["events_seen"]) == (9, 1, "none")
    verdicts = rows(run("score", new_file, "--model", model, "--at=1h"))
    assert [verdict["label"] for verdict in verdicts[1:3]] == ["false", "unverified"]
