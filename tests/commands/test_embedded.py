import csv
import io
import json
import random
import subprocess
import sys
from datetime import timedelta

import pytest
from rich.console import Console

from model.messages import Post, Verdict
from streamer.local.services import free_port
from streamer.output.board import Board
from tests.helpers import (
    COMMAND,
    REPEATS,
    STORY,
    deletion,
    last_revisions,
    post,
    rows,
    run,
    write_posts,
)

HOSTILE = "=cmd() \x1b[2J[bold]x[/bold]\u202e"


@pytest.fixture(scope="module")
def story():
    return rows(run("score", STORY))


def test_score_gives_every_thread_every_checkpoint_once(story):
    dam = [verdict for verdict in story if verdict["thread_id"] == "dam"]
    assert [v["checkpoint_minutes"] for v in dam] == [0, 5, 15, 30, *range(60, 1441, 60)]
    assert [v["replies"] for v in dam[:6]] == [0, 3, 5, 7, 9, 11]
    assert dam[4]["as_of"] == "2025-03-04T10:00:00Z"
    assert len(story) == 5 * 28
    for verdict in story:
        odds = verdict["probabilities"]
        assert sum(odds.values()) == pytest.approx(1, abs=0.001)
        assert odds[verdict["leaning"]] == max(odds.values())


def test_shuffled_and_repeated_input_gives_the_same_verdicts(story):
    lines = STORY.read_text().splitlines() * 2
    random.Random(0).shuffle(lines)
    assert rows(run("score", "-", input="\n".join(lines))) == story


@pytest.mark.corpora
def test_removing_posts_after_hour_one_leaves_the_verdicts_until_then(tmp_path):
    posts = [Post(**row) for row in rows(run("convert", "rumoureval2017:test"))]
    cuts = {p.id: p.created_at + timedelta(hours=1) for p in posts if p.is_source}
    early = [p for p in posts if p.created_at <= cuts[p.thread_id]]
    assert len(early) < len(posts)
    whole, cut = (
        [verdict for verdict in rows(run("score", source)) if verdict["checkpoint_minutes"] <= 60]
        for source in ("rumoureval2017:test", write_posts(tmp_path / "early.jsonl", early))
    )
    assert len(whole) == 28 * 5
    assert cut == whole


@pytest.mark.corpora
def test_gold_stances_are_left_out_unless_asked_for():
    assert not any("stance" in row for row in rows(run("convert", "rumoureval2017:dev")))
    assert all(
        "stance" in row for row in rows(run("convert", "rumoureval2017:dev", "--stance=gold"))
    )


def test_one_checkpoint_alone_is_as_it_is_among_the_others(story):
    assert rows(run("score", STORY, "--at", "1h")) == [
        verdict for verdict in story if verdict["checkpoint_minutes"] == 60
    ]


@pytest.mark.parametrize(
    "command",
    [["demo", "--speed=50000", "--no-statements"], ["monitor", STORY, REPEATS, "--speed=max"]],
)
def test_replayed_in_one_process_the_verdicts_are_those_of_score(command):
    story = rows(run("score", STORY, REPEATS))
    verdicts = rows(run(*command, "--no-console"))
    assert len(verdicts) == len(story)
    assert last_revisions(verdicts) == last_revisions(story)


def test_stance_gives_each_post_in_the_files_order():
    stances = rows(run("stance", STORY))
    assert [row["id"] for row in stances] == [json.loads(line)["id"] for line in STORY.open()]
    assert set(stances[0]) == {"id", "thread_id", "stance", "probabilities"}


def test_deleted_source_gives_one_verdict_without_text_and_meta_is_echoed(tmp_path):
    posts = [post("s"), post("a", 1), deletion("s"), post("t", thread="t", meta={"n": [2**60]})]
    ended, *kept = rows(run("score", write_posts(tmp_path / "p.jsonl", posts)))
    assert (ended["deleted"], ended["source"]["text"], ended["reasons"]) == (True, "", [])
    assert [verdict["source"]["meta"] for verdict in kept] == [{"n": [2**60]}] * 28


def test_broken_line_is_reported_and_the_others_are_scored(story):
    result = run("score", "-", input="{oops\n" + STORY.read_text(), status=1)
    assert rows(result) == story
    assert result.stderr.startswith("error: standard input, line 1: not JSON")
    assert "35 posts read, 0 skipped, 1 rejected (" in result.stderr


def test_text_stays_text_in_csv_in_a_table_and_on_the_board(tmp_path):
    source = write_posts(tmp_path / "p.jsonl", [post("s", text=HOSTILE)])
    (row,) = csv.DictReader(io.StringIO(run("score", source, "--at=0", "--format=csv").stdout))
    assert row["source_text"] == "'" + HOSTILE

    board, screen = Board("title"), Console(file=io.StringIO(), width=120)
    board.add([Verdict(**row) for row in rows(run("score", source))])
    screen.print(board.render(24))
    for shown in (screen.file.getvalue(), run("convert", source, "--format=table").stdout):
        assert "=cmd()  [2J[bold]x[/bold]" in shown
        assert not {"\x1b", "\u202e"} & set(shown)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["score", "nowhere.jsonl"], 1, "cannot read nowhere.jsonl: No such file"),
        (["score", STORY, "--model", "nowhere"], 1, "no model at nowhere"),
        (["score", STORY, "--at", "soon"], 2, "not a time such as 15m"),
        (["score", STORY, "--device", "cuda:99"], 1, "Use --device cpu"),
        (["score", STORY, "--checkpoints", "9d"], 1, "limit of 7 days"),
        (["score"], 2, "Missing argument"),
        (["monitor", STORY, "--speed", "0"], 2, "neither a number above 0 nor `max`"),
        (["monitor", "--no-console"], 2, "needs files to replay"),
        *(
            ([command, "--host", "0.0.0.0"], 1, "needs a token")
            for command in ("demo", "monitor", "console", "up")
        ),
        (["monitor", "--token", "short"], 1, "token: use 12 to 256"),
        (
            ["monitor", "--webhook", "hooks.example/secret"],
            1,
            "webhook: Input should be a valid URL",
        ),
        (["replay", STORY, "--feed", "live"], 2, "follows the wall clock"),
        (["watch", "--namespace", "a b"], 1, "namespace: use up to 128 letters"),
        (["data", "fetch", "phem"], 1, "phem is not a corpus"),
        *(
            ([*command, "--kafka", f"127.0.0.1:{free_port()}"], 1, "no Kafka at 127.0.0.1:")
            for command in (["replay", STORY], ["watch"], ["agent"], ["worker"], ["console"])
        ),
    ],
)
def test_mistake_gets_one_line_that_names_it(arguments, status, message):
    result = run(*arguments, status=status)
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert result.stdout == ""


def test_demo_keeps_nothing_not_even_a_librarys_telemetry(tmp_path):
    environment = {"HOME": str(tmp_path), "RUMORWATCH_DEVICE": "cpu"}
    subprocess.run(
        [*COMMAND, "demo", "--speed=max", "--no-statements", "--no-console"],
        env=environment,
        check=True,
    )
    assert list(tmp_path.iterdir()) == []


def test_closed_pipe_ends_quietly():
    with subprocess.Popen(
        [*COMMAND, "score", STORY], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], {"torch", "numpy", "pydantic"}),
        (["score", STORY], {"torch", "sklearn", "faust"}),
    ],
)
def test_command_imports_nothing_heavy_that_it_does_not_use(arguments, heavy):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not heavy & imported
