"""Which statements reach which threads, in any order and over a restart."""

import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.matching.authorities import Authority
from model.times import to_micros
from replay.pacing import Step
from streamer.embedded import Embedded
from streamer.matcher import matcher as matcher_module
from streamer.settings import Settings
from tests.helpers import at, deletion
from tests.matcher.rig import (
    WATER,
    WordConfirmer,
    new_matcher,
    rumour,
    send,
    standing,
    statement,
)

DAYS_3 = 3 * 24 * 60
DENIED = {("s", "st"): "false"}


def test_finding_carries_the_statement_and_its_authority():
    (finding,) = send(new_matcher(), rumour(), statement(url="https://example.org/st"))
    assert (finding.basis, finding.label, finding.at) == ("authority", "false", at(10))
    assert (finding.text, finding.by) == ("dam no", "City police")
    assert (finding.url, finding.confidence) == ("https://example.org/st", 0.9)


@pytest.mark.parametrize("statement_first", [True, False])
@pytest.mark.parametrize(
    ("minutes", "counts"),
    [(-DAYS_3 - 1, False), (-DAYS_3, True), (DAYS_3, True), (DAYS_3 + 1, False)],
)
def test_statement_reaches_three_days_each_way(minutes, counts, statement_first):
    matcher, posts = new_matcher(), [rumour(), statement(minutes=minutes)]
    found = [f for each in posts[:: -1 if statement_first else 1] for f in send(matcher, each)]
    assert standing(found) == (DENIED if counts else {})


@pytest.mark.parametrize(
    ("fields", "counts"),
    [
        ({"author": "@Police", "platform": "X"}, True),
        ({"author": "https://twitter.com/police"}, True),
        ({"author": "City police"}, False),
        ({"author": "police_"}, False),
        ({"author": "https://twitter.com.example.org/police"}, False),
        ({"author": "reader", "meta": {"name": "police"}}, False),
        ({"platform": "bluesky"}, False),
        ({"platform": None}, False),
        ({"feed": "another"}, False),
    ],
)
def test_only_the_listed_account_on_its_platform_makes_statements(fields, counts):
    assert standing(send(new_matcher(), rumour(), statement(**fields))) == (
        DENIED if counts else {}
    )


def test_look_alike_letter_is_another_account():
    matcher = new_matcher(Authority("twitter", "kent"))
    assert send(matcher, rumour(), statement(author="\N{KELVIN SIGN}ent")) == []


def test_authoritys_own_thread_gets_no_finding_from_itself_or_another():
    own = [statement("dam yes", id_="s"), statement("dam yes"), statement(id_="r", thread="s")]
    assert send(new_matcher(), *own, statement(id_="w", author="water")) == []


def test_bare_denial_counts_only_for_the_source_that_it_answers():
    posts = [rumour(), rumour(thread="t"), statement("no", thread="s"), statement("no", id_="b")]
    posts.append(statement("no", id_="deep", thread="t", parent="someone"))
    assert standing(send(new_matcher(), *posts)) == DENIED


def test_doubtful_statement_and_source_without_a_claim_make_no_finding():
    posts = [rumour(), statement("dam perhaps"), rumour("bridge", thread="t")]
    assert send(new_matcher(), *posts, statement("bridge no", id_="b")) == []


def test_authority_with_topics_speaks_only_on_them():
    posts = [rumour("dam flood in town"), rumour("dam floodlights off", thread="t"), statement()]
    matcher = new_matcher(Authority("twitter", "police", topics=("crime", "Flood")))
    assert standing(send(matcher, *posts)) == DENIED


def test_deleted_statement_is_withdrawn_without_its_text_and_never_returns():
    matcher = new_matcher()
    (finding,) = send(matcher, rumour(), statement())
    (withdrawal,) = send(matcher, deletion("st", "st"))
    assert (withdrawal.withdrawn, withdrawal.text) == (True, "")
    assert withdrawal.revision > finding.revision
    assert send(matcher, statement(), statement(edited_at=at(20))) == []


def test_edits_to_either_post_are_judged_again():
    matcher = new_matcher()
    found = send(matcher, rumour(), statement())
    found += send(matcher, statement("dam yes", edited_at=at(20)))
    assert standing(found) == {("s", "st"): "true"}
    found += send(matcher, rumour("bridge is down", edited_at=at(30)))
    assert standing(found) == {}
    found += send(matcher, rumour("dam is down", edited_at=at(40)))
    assert standing(found) == {("s", "st"): "true"}


def test_only_likely_pairs_reach_the_large_model_and_repeats_cause_no_work():
    confirmer = WordConfirmer()
    matcher = new_matcher(confirmer=confirmer)
    posts = [rumour(), rumour("mayor has fled", thread="t"), statement()]
    send(matcher, *posts)
    assert send(matcher, *posts, statement("bridge yes", id_="b")) == []
    assert confirmer.judged == {("dam has burst", "dam no"): 1}


@pytest.mark.parametrize("is_reply", [False, True])
def test_restart_publishes_only_what_changed_meanwhile(is_reply):
    thread = "other" if is_reply else "st"
    posts = [rumour(), statement(thread=thread)]
    published = send(new_matcher(), *posts)

    def after_restart(posts, *listed):
        matcher = new_matcher(*listed)
        matcher.remember(published)
        return [finding.withdrawn for finding in send(matcher, *posts)]

    assert after_restart(posts) == []
    assert after_restart(posts[:1]) == []  # the statement has passed its topic's retention
    assert after_restart([*posts, deletion("st", thread)]) == [True]
    assert after_restart(posts[1:]) == []  # and here the source has
    assert after_restart([deletion("st", thread)]) == [True]
    assert after_restart(posts, WATER) == [True]


SUBJECT, EDITED = st.sampled_from(["dam", "bridge"]), st.sampled_from([None, at(1), at(2)])
MINUTES = st.sampled_from([0, 10, DAYS_3 + 5])
POSTS = st.one_of(
    st.builds(
        rumour, SUBJECT.map("{} is down".format), MINUTES, st.sampled_from("st"), edited_at=EDITED
    ),
    st.builds(
        statement,
        st.builds("{} {}".format, SUBJECT, st.sampled_from(["yes", "no", "open"])),
        MINUTES,
        st.sampled_from("ab"),
        st.sampled_from(["police", "water"]),
        edited_at=EDITED,
    ),
    st.sampled_from("ab").map(lambda id_: deletion(id_, id_)),
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(POSTS, min_size=4, max_size=12), st.randoms())
def test_order_repeats_and_unfinished_work_make_no_difference(posts, luck):
    expected = standing(send(new_matcher(), *posts))
    matcher, found = new_matcher(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matcher_module, "_RETRIEVED", 1)
        for each in luck.sample(posts * 2, 2 * len(posts)):
            matcher.take([each])
            found += [f for _ in range(luck.randrange(4)) for f in matcher.step() or ()]
        assert standing([*found, *matcher.finish()]) == expected


def monitor(confirmer):
    steps = [Step([rumour(), statement()], to_micros(at(10))), Step([], to_micros(at(5000)))]
    return Embedded(Settings()).monitor(steps, "live", new_matcher(confirmer=confirmer))


def test_slow_matcher_holds_up_no_verdict_and_revises_them_afterwards():
    released = threading.Event()

    class Stuck(WordConfirmer):
        def __call__(self, pairs):
            assert released.wait(60)
            return super().__call__(pairs)

    verdicts = []
    for batch in monitor(Stuck()):
        verdicts += [v for v in batch if v.thread_id == "s"]
        if verdicts[-1].checkpoint_minutes == 1440:
            released.set()
    last = [(v.revision, v.label) for v in verdicts if v.checkpoint_minutes == 1440]
    assert last == [(0, None), (1, "false")]


def test_matcher_that_fails_ends_the_run():
    class Broken(WordConfirmer):
        def __call__(self, pairs):
            raise MemoryError

    with pytest.raises(MemoryError):
        list(monitor(Broken()))
