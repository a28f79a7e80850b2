"""What the shipped model says of threads that it was never shown."""

import pytest

from tests.helpers import post, rows, run, write_posts

CLAIM = "BREAKING: Reports of an explosion at the central station, at least 12 feared dead"
SMALL_TALK = [
    "Planted some tulip bulbs with my niece this afternoon",
    "why do I always get hungry right after brushing my teeth",
    "Off to band practice, back later",
]
THREADS = {
    "denied": [
        CLAIM,
        "That's not true",
        "Fake, this photo is from 2016",
        "No, it's a hoax",
        "Lies",
    ],
    "backed": [CLAIM, "I can confirm, I'm at the station", "Police have just confirmed this"],
    "debunk": ["FALSE: there was no explosion at the central station, it is a hoax"],
    "linked": [CLAIM, "@someone https://example.org/a"],
    "foreign": ["Urgente: explosión en la estación central, hay muertos", "Es mentira", "Fake"],
    **{f"talk{number}": [text, "haha", "Enjoy!"] for number, text in enumerate(SMALL_TALK)},
}


@pytest.fixture(scope="module")
def posts(tmp_path_factory):
    written = [
        post(f"{thread}-{minute}" if minute else thread, minute, None, thread, text)
        for thread, texts in THREADS.items()
        for minute, text in enumerate(texts)
    ]
    return write_posts(tmp_path_factory.mktemp("posts") / "posts.jsonl", written)


@pytest.fixture(scope="module")
def verdicts(posts):
    return {(v["thread_id"], v["checkpoint_minutes"]): v for v in rows(run("score", posts))}


def test_thread_without_replies_is_not_confident_whatever_its_wording(verdicts):
    assert max(max(verdicts[id_, 0]["probabilities"].values()) for id_ in THREADS) < 0.6


def test_denials_lean_a_thread_to_false_and_are_its_reasons_but_earn_no_label(verdicts):
    denied, backed = verdicts["denied", 60], verdicts["backed", 60]
    assert (denied["leaning"], denied["label"]) == ("false", None)
    assert denied["probabilities"]["false"] > backed["probabilities"]["false"]
    assert [reason["stance"] for reason in denied["reasons"]] == ["deny"] * 3
    assert [reason["stance"] for reason in backed["reasons"]] == ["support"] * 2


def test_reply_that_is_only_a_link_takes_no_side(verdicts):
    assert (verdicts["linked", 60]["stances"]["comment"], verdicts["linked", 60]["reasons"]) == (
        1,
        [],
    )


def test_small_talk_gets_a_low_priority_and_a_claim_a_high_one(verdicts):
    assert max(v["priority"] for (id_, _), v in verdicts.items() if id_.startswith("talk")) < 0.2
    assert verdicts["denied", 0]["priority"] > 0.5


def test_unread_language_gets_no_confidence(posts, verdicts):
    verdict = verdicts["foreign", 60]
    assert (set(verdict["probabilities"].values()), verdict["understood"]) == ({0.3333}, False)
    assert verdicts["denied", 60]["understood"]
    (reply,) = [row for row in rows(run("stance", posts)) if row["id"] == "foreign-1"]
    assert (reply["stance"], set(reply["probabilities"].values())) == ("comment", {0.25})
