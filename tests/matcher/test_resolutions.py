import random
from pathlib import Path

import pytest

from model.decision import decide, telling
from model.matching.timelines import Judges
from model.resolutions import Resolution
from tests.helpers import at, deletion
from tests.matcher.rig import new_matcher, rumour, send

CLAIM = "The suspect in the Harlow bank robbery has been arrested"
REPEAT = "Police have arrested the Harlow bank robbery suspect"


def resolution(claim=CLAIM, minutes=60, id_="r", label="false", **fields):
    return Resolution(id=id_, claim=claim, label=label, resolved_at=at(minutes), **fields)


def judged(entails, equivalence=0):
    """A matcher whose two models give every pair the same score."""
    return new_matcher(
        judges=Judges(lambda p: [entails] * len(p), lambda p: [equivalence] * len(p))
    )


def agreeing():
    return judged(1)


def standing(findings):
    last = {(f.thread_id, f.id): f for f in sorted(findings, key=lambda f: f.revision)}
    return {key: f.model_copy(update={"revision": 0}) for key, f in last.items() if not f.withdrawn}


def decision(findings, thread="s"):
    own = sorted(
        (f for f in standing(findings).values() if f.thread_id == thread), key=lambda f: f.at
    )
    found = decide([0.4, 0.3, 0.3], 0.9, telling(own), None)
    return found.label, found.basis, found.leaning


def test_resolution_labels_its_thread_and_repeats_until_corrected_and_withdrawn():
    matcher, first = agreeing(), resolution(thread_id="s")
    found = send(
        matcher, rumour(CLAIM), rumour(REPEAT, 5, "t"), rumour("Lovely cake sale", 5, "u"), first
    )
    assert [decision(found, thread) for thread in "stu"] == [
        ("false", "resolution", "false"),
        ("false", "repeat", "false"),
        (None, "crowd", "true"),
    ]
    found += send(matcher, resolution(thread_id="s", label="unverified", revision=1), first)
    assert [decision(found, thread)[0] for thread in "st"] == ["unverified"] * 2
    found += send(matcher, Resolution(id="r", withdrawn=True), resolution(minutes=99))
    assert standing(found) == {}


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        (rumour(CLAIM, 60 + 24 * 60), ("false", "repeat", "false")),
        (rumour(CLAIM, 61 + 24 * 60), (None, "crowd", "false")),
        (rumour(CLAIM, -8 * 24 * 60), (None, "crowd", "true")),
        (rumour(CLAIM, feed="other"), (None, "crowd", "true")),
        (rumour(CLAIM + "?"), (None, "crowd", "false")),
        (rumour(CLAIM.replace("has", "has not")), (None, "crowd", "true")),
        (rumour("Bank holiday traffic is awful"), (None, "crowd", "true")),
        (rumour(CLAIM + " #NotTrue"), (None, "crowd", "true")),
        (rumour(CLAIM + " 🙄"), (None, "crowd", "true")),
        (rumour(CLAIM + ", trolls say"), (None, "crowd", "true")),
        (rumour(CLAIM.replace("has", "hasnt")), (None, "crowd", "true")),
        (rumour(CLAIM + ". Can't believe it"), ("false", "repeat", "false")),
        (rumour(CLAIM + ". Don't go there!"), ("false", "repeat", "false")),
        (rumour(CLAIM + ". Don't believe it"), (None, "crowd", "true")),
        (rumour(CLAIM + " #hoax"), (None, "crowd", "true")),
    ],
)
def test_late_or_doubtful_repeat_moves_the_leaning_and_a_contrary_one_nothing(post, expected):
    assert decision(send(agreeing(), resolution(), post)) == expected


@pytest.mark.parametrize(
    ("claim", "post"),
    [
        ("Look at this!!! https://a.example", "Look at this!!! https://b.example"),
        ("Police shot a protester in Leeds", "Police were shot by a protester in Leeds"),
        ("Town hall on fire #kendal", "Town hall on fire #penrith"),
        (CLAIM * 9 + ". He is guilty", CLAIM * 9 + ". He is innocent"),
    ],
)
def test_caption_tag_or_unread_ending_passes_no_label(claim, post):
    assert decision(send(agreeing(), resolution(claim), rumour(post)))[0] is None


def test_post_that_contradicts_the_claim_does_not_lean_its_way():
    matcher = judged(-1)
    assert send(matcher, resolution(), rumour(CLAIM.replace("arrested", "released"))) == []


@pytest.mark.parametrize(("equivalence", "label"), [(0.85, "true"), (0.75, None)])
def test_post_that_adds_only_trifles_to_a_true_claim_is_true(equivalence, label):
    found = send(judged(0.2, equivalence), resolution(label="true"), rumour(REPEAT))
    assert decision(found)[0] == label


def test_closer_resolution_with_another_label_holds_a_label_back():
    loose = resolution("Harlow bank robbery suspect now in custody")
    assert decision(send(agreeing(), rumour(REPEAT), loose))[0] == "false"
    expired = resolution(REPEAT, -5, "q", "true", valid_until=at(-1))
    assert decision(send(agreeing(), rumour(REPEAT), loose, expired)) == (None, "crowd", "true")


def test_conflicting_resolutions_set_no_label():
    found = send(agreeing(), rumour(REPEAT), resolution(), resolution(id_="q", label="true"))
    assert decision(found)[:2] == (None, "repeat")


@pytest.mark.parametrize("seed", range(4))
def test_order_of_arrival_changes_nothing_and_neither_does_the_future(seed):
    rng = random.Random(seed)
    endings = [
        "",
        " downtown",
        " at home",
        " by armed officers",
        " after a chase",
        " in a car park",
    ]
    threads = [rumour(CLAIM + rng.choice(endings), rng.randrange(3000), f"t{n}") for n in range(8)]
    checks = [
        resolution(
            REPEAT + rng.choice(endings),
            rng.randrange(3000),
            f"r{n % 9}",
            rng.choice(["true", "false"]),
        )
        for n in range(12)
    ]
    messages = [*threads, *checks, Resolution(id="r0", withdrawn=True), deletion("x", "x")]
    whole, matcher = standing(send(agreeing(), *messages)), agreeing()
    assert whole
    assert (
        standing(f for each in rng.sample(messages, len(messages)) for f in send(matcher, each))
        == whole
    )
    later = standing(send(agreeing(), *messages, resolution(minutes=3001, id_="later")))
    assert {key: f for key, f in later.items() if f.id != "later"} == whole


def test_restarted_matcher_publishes_only_what_differs():
    messages = rumour(CLAIM), rumour(REPEAT, 5, "t"), resolution(thread_id="s")
    published, matcher = send(agreeing(), *messages), agreeing()
    matcher.remember(published)
    assert send(matcher, *messages) == []


@pytest.mark.large
def test_paraphrases_are_labelled_and_near_misses_are_not(confirmer):
    labelled = {True: [], False: []}
    matcher = new_matcher(judges=confirmer.reader.judges)
    for n, block in enumerate(
        Path(__file__).with_name("repeats.txt").read_text().split("\n\n")[1:]
    ):
        claim, *lines = block.strip().splitlines()
        kinds, texts = zip(*(line.split(": ", 1) for line in lines), strict=True)
        posts = [rumour(text, 0, str(i), feed=str(n)) for i, text in enumerate(texts)]
        found = send(
            matcher, resolution(claim, label=("true", "false")[n % 2], feed=str(n)), *posts
        )
        for i, kind in enumerate(kinds):
            labelled[kind == "same"].append(decision(found, str(i))[0] is not None)
    same, near = labelled[True], labelled[False]
    print(f"paraphrases: {sum(same)} of {len(same)}; near misses: {sum(near)} of {len(near)}")
    assert min(len(same), len(near)) >= 100
    assert sum(same) > 0.7 * len(same)
    assert sum(near) < 0.05 * len(near)
