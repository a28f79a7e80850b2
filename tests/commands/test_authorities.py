"""The real models, on made-up stories that they were not trained on."""

import json
import subprocess
import sys

import pytest

from model.matching.authorities import Authority
from model.matching.entailment import Confirmer
from model.matching.memo import Memo
from model.matching.timelines import Entry, Pair, Rumour
from model.matching.verifier import verify
from tests.helpers import REPEATS, RESOLUTIONS, STORY, last_revisions, rows, run, write_posts
from tests.matcher.rig import new_matcher, rumour, send, standing, statement

FERRY = "BREAKING: the Skerry ferry has sunk with 200 passengers on board"
DENIAL = "Reports that the Skerry ferry has sunk are false. It is safely in harbour."
ARABIC = "عاجل: غرق عبارة الركاب قرب جزيرة المرجان"


@pytest.mark.large
@pytest.mark.parametrize(
    ("claim", "text", "label"),
    [
        (FERRY, DENIAL, "false"),
        (FERRY, "What is being circulated about the Skerry ferry is untrue.", "false"),
        (FERRY, "We confirm that the Skerry ferry sank today with 200 passengers aboard.", "true"),
        (FERRY, "The Skerry ferry's summer timetable for passengers is now online.", None),
        (FERRY, "Reports that the post office is closing are false.", None),
        (FERRY, "The Skerry ferry has sunk with 200 on board. Do not spread rumours.", "true"),
        (FERRY, "We can neither confirm nor deny that the Skerry ferry has sunk.", None),
        (FERRY, "❌ The Skerry ferry has sunk with 200 passengers on board ❌", "false"),
        ("It is fake news that the Skerry ferry has sunk", DENIAL, "true"),
        (
            "No Skerry ferries sail today",
            "Skerry ferries sail as usual today. It is a hoax.",
            "false",
        ),
        (ARABIC, "لا صحة لما يتم تداوله عن غرق عبارة قرب جزيرة المرجان.", "false"),
        (ARABIC, "مواعيد جديدة لرحلات عبارة الركاب إلى جزيرة المرجان.", None),
        (ARABIC, "نؤكد غرق عبارة الركاب قرب جزيرة المرجان ونرجو عدم تداول الشائعات", "true"),
    ],
)
def test_statement_labels_a_thread_only_if_it_bears_on_it(confirmer, claim, text, label):
    found = send(new_matcher(confirmer=confirmer), rumour(claim), statement(text))
    assert standing(found).get(("s", "st")) == label


@pytest.mark.large
@pytest.mark.parametrize(
    ("claim", "text", "reversed_label"),
    [
        (FERRY, "The reports circulating that the Skerry ferry has sunk are accurate.", "false"),
        (
            "Schools will not open on Monday",
            "It is not true that schools stay shut Monday.",
            "true",
        ),
        (
            "Schools will not close on Monday",
            "Rumours that schools close Monday are false.",
            "false",
        ),
        ("The Skerry ferry has not sunk", DENIAL, "false"),
        ("The vaccine is not safe", "Claims that the vaccine is unsafe are false.", "true"),
        ("The mayor was not arrested", "Reports that the mayor was arrested are untrue.", "false"),
        ("لا توجد رحلات من المطار اليوم", "رحلات المطار تعمل اليوم ولا صحة لما يتم تداوله", "true"),
    ],
)
def test_phrase_of_denial_does_not_reverse_a_label(confirmer, claim, text, reversed_label):
    found = send(new_matcher(confirmer=confirmer), rumour(claim), statement(text))
    assert standing(found).get(("s", "st")) != reversed_label


@pytest.mark.large
@pytest.mark.parametrize(("text", "label"), [("Not true.", "false"), ("We are checking.", None)])
def test_reply_is_read_with_the_source_that_it_answers(confirmer, text, label):
    found = send(new_matcher(confirmer=confirmer), rumour(FERRY), statement(text, thread="s"))
    assert standing(found).get(("s", "st")) == label


@pytest.mark.large
@pytest.mark.parametrize(("topic", "speaks"), [("accidents at sea", True), ("football", False)])
def test_topic_need_not_be_named_in_the_source(confirmer, topic, speaks):
    matcher = new_matcher(Authority("twitter", "police", topics=(topic,)), confirmer=confirmer)
    assert bool(send(matcher, rumour(FERRY), statement(DENIAL))) == speaks


@pytest.mark.large
def test_verify_finds_evidence_in_the_other_language(confirmer):
    texts = [f"Berth {n} is being repainted this week." for n in range(14)]
    texts.append("Reports that a passenger ferry has sunk near Coral Island are false.")
    timeline = [Entry("port", str(n), text) for n, text in enumerate(texts)]
    (result,) = verify([Rumour("", ARABIC, timeline)], confirmer)
    assert result.ranked[0][0] == timeline[-1]


@pytest.mark.gpu
@pytest.mark.large
def test_cuda_judges_as_the_cpu_does(confirmer):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    pairs = [Pair(FERRY, DENIAL), Pair(ARABIC, DENIAL)]
    assert Confirmer.shipped(Memo(), "cuda")(pairs) == pytest.approx(confirmer(pairs), abs=1e-3)


@pytest.mark.large
def test_verify_labels_rumours_and_scores_those_with_gold_labels(tmp_path):
    timeline = [["port", str(n), f"Berth {n} is being repainted this week."] for n in range(20)]
    timeline += [["port", "denial", DENIAL], ["port", "link", "https://example.org"]]
    given = [
        {"id": "a", "rumor": FERRY, "timeline": timeline, "label": "REFUTES"}
        | {"evidence": [timeline[-2]]},
        {"id": "b", "rumor": "The queen has abdicated", "timeline": timeline},
        {"id": "c", "rumor": FERRY, "timeline": []},
        {"id": "d", "rumor": "😱 https://example.org", "timeline": timeline},
    ]
    result = run("verify", "-", input=json.dumps(given))
    refuted, *others = rows(result)
    assert (refuted["predicted_label"], len(refuted["predicted_evidence"])) == ("REFUTES", 5)
    assert refuted["predicted_evidence"][0][:3] == timeline[-2]
    assert [row["predicted_label"] for row in others] == ["NOT ENOUGH INFO"] * 3
    assert "On 1 labelled rumour: macro-F1 1.000, strict macro-F1 1.000" in result.stderr


@pytest.mark.large
def test_demo_ends_as_score_does_with_the_dam_denied():
    listed = STORY.with_name("authorities.csv")
    offline = rows(
        run("score", STORY, REPEATS, "--authorities", listed, "--resolutions", RESOLUTIONS)
    )
    assert last_revisions(rows(run("demo", "--speed=max", "--no-console"))) == last_revisions(
        offline
    )
    assert {verdict["revision"] for verdict in offline} == {0}
    assert {(v["thread_id"], v["label"], v["basis"]) for v in offline if v["label"]} == {
        ("dam", "false", "authority"),
        ("mayor", "false", "resolution"),
        ("mayor-again", "false", "repeat"),
        ("mayor-late", "false", "repeat"),
    }
    labelled = [verdict for verdict in offline if verdict["basis"] == "authority"]
    assert [v["checkpoint_minutes"] for v in labelled] == [None, *range(120, 1441, 60)]
    assert {v["reasons"][0]["by"] for v in labelled} == {"Marrowby Water"}
    own = {(v["thread_id"], v["priority"], v["leaning"]) for v in offline if v["by_authority"]}
    assert own == {("water", 0, "unverified")}


@pytest.mark.large
def test_conflicting_statements_leave_no_label_and_raise_the_priority(tmp_path):
    confirmed = "We confirm that the Skerry ferry sank today with 200 passengers aboard."
    posts = [rumour(FERRY), statement(DENIAL, -60), statement(confirmed, 30, "later", "water")]
    (tmp_path / "a.csv").write_text("platform,account\ntwitter,police\ntwitter,water")
    source = write_posts(tmp_path / "posts.jsonl", posts)
    result = run("score", source, "--authorities", tmp_path / "a.csv", "--checkpoints", "0,1h")
    first, *_, last = [verdict for verdict in rows(result) if verdict["thread_id"] == "s"]
    assert (first["checkpoint_minutes"], first["label"]) == (0, "false")
    assert (last["label"], last["basis"], last["priority"]) == (None, "authority", 1)
    assert [reason["label"] for reason in last["reasons"]] == ["false", "true"]


def test_without_its_models_the_demo_goes_on_and_score_says_why_it_cannot(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    demo = run("demo", "--speed=max", "--no-console", env=offline)
    assert "goes on without its authority" in demo.stderr
    assert demo.stderr.count("repeats in other words may get no label") == 1
    assert {verdict["basis"] for verdict in rows(demo)} == {"crowd", "resolution"}
    listed = STORY.with_name("authorities.csv")
    result = run("score", STORY, "--authorities", listed, env=offline, status=1)
    assert (result.stdout, "cannot load the model" in result.stderr) == ("", True)


def test_authorities_file_is_read_once():
    result = run(
        "score", STORY, "--at=0", "--authorities", "/dev/stdin", input="platform,account\n"
    )
    assert result.stderr.count("lists no authority") == 1


def test_nothing_large_is_loaded_when_no_authority_is_listed(tmp_path):
    (tmp_path / "a.csv").write_text("platform,account\n")
    command = [sys.executable, "-X", "importtime", "-m", "streamer", "score", STORY]
    result = subprocess.run(
        [*command, "--authorities", tmp_path / "a.csv"], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert imported & {"torch", "transformers", "onnxruntime"} == {"onnxruntime"}
