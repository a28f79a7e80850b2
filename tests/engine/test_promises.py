"""The stream's first four promises, on generated threads."""

import secrets
from collections import defaultdict
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.times import to_micros
from replay.pacing import paced
from streamer.engine import settling
from streamer.engine.tracker import Batch
from streamer.stores.redis import RedisStore
from tests.engine.rig import MINUTES, READER, Rig, reference
from tests.helpers import at, deletion, post

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
# On the checkpoints, just beside them, before the source and after the last.
TIMES = st.sampled_from([-3, 0, 0.001, 2, 5, 5.001, 9, 15, 40, 60, 60.001, 500])


@st.composite
def conversations(draw):
    """Threads with missing and late parents, cycles, long chains, edits and deletions."""
    posts = []
    for thread in ["s", "t"][: draw(st.integers(1, 2))]:
        start = draw(st.sampled_from([0, 2]))
        ids = [f"r{number}" for number in range(draw(st.integers(0, 10)))]
        originals = [post(thread, start, thread=thread)]
        for number, reply_id in enumerate(ids):
            others = [each for each in ids if each != reply_id]
            anyone = st.sampled_from([thread, None, "missing", *others])
            parent = draw(st.just(ids[number - 1]) | anyone if number else anyone)
            originals.append(post(reply_id, start + draw(TIMES), parent, thread))
        posts += originals
        for number, edited in enumerate(draw(st.lists(st.sampled_from(originals), max_size=3))):
            change = {"text": f"edit {number}", "edited_at": draw(st.sampled_from([None, at(90)]))}
            if not edited.is_source and draw(st.booleans()):
                change |= {"created_at": at(draw(TIMES)), "parent_id": "missing"}
            posts.append(edited.model_copy(update=change))
        if ids:
            posts += [
                deletion(each, thread) for each in draw(st.sets(st.sampled_from(ids), max_size=2))
            ]
    return posts


def deliver_badly(rig, posts, data):
    """Shuffled and repeated, in odd batches, with a clock that jumps, restarts and crashes."""
    repeats = data.draw(st.lists(st.sampled_from(posts), max_size=4))
    waiting = data.draw(st.permutations(posts + repeats))
    while waiting:
        size, until = data.draw(st.integers(1, 5)), data.draw(st.none() | TIMES)
        if data.draw(st.integers(0, 4)) == 0:
            next(rig.tracker.advance(0, rig.batch(waiting[:size], until)), None)  # stored, not sent
            rig.restart()
        rig.send(waiting[:size], until)
        waiting = waiting[size:]
    rig.send(until="end", settle=True)


@seeded
@given(conversations(), st.data())
def test_last_verdicts_depend_on_the_posts_alone(posts, data):
    rig = Rig()
    deliver_badly(rig, posts, data)
    assert rig.last() == reference(posts)


@seeded
@given(conversations(), st.lists(TIMES, max_size=2), st.integers(1, 3), st.data())
def test_last_verdicts_are_the_same_when_work_is_left_to_later_batches(posts, starts, share, data):
    posts = posts + [posts[0].model_copy(update={"created_at": at(-each)}) for each in starts]
    rig = Rig()
    with patch.object(settling, "REPLIES_PER_STEP", share):
        deliver_badly(rig, posts, data)
    assert rig.last().items() >= reference(posts).items()


@pytest.mark.redis
@settings(seeded, max_examples=60)
@given(posts=conversations(), data=st.data())
def test_last_verdicts_depend_on_the_posts_alone_in_redis(redis_url, posts, data):
    rig = Rig(RedisStore(redis_url, secrets.token_hex(6)))
    with patch.object(settling, "REPLIES_PER_STEP", data.draw(st.sampled_from([1, 4096]))):
        deliver_badly(rig, posts, data)
    assert rig.last() == reference(posts)


@seeded
@given(conversations(), st.data())
def test_revisions_count_up_and_one_identity_has_one_content(posts, data):
    rig = Rig()
    deliver_badly(rig, posts, data)
    contents = defaultdict(dict)
    for verdict in rig.published:
        revisions = contents[verdict["thread"], verdict["as_of"]]
        assert revisions.setdefault(verdict["revision"], verdict["content"]) == verdict["content"]
    assert all(list(each) == list(range(len(each))) for each in contents.values())


@seeded
@given(conversations(), st.sampled_from(MINUTES))
def test_later_posts_never_change_an_earlier_checkpoint(posts, minutes):
    # An edit that moves a post applies back to the start, so it is no later post.
    early_ids = {
        (p.thread_id, p.id) for p in posts if not p.deleted and p.created_at <= at(minutes)
    }
    whole, cut = Rig(), Rig()
    whole.send(posts, "end")
    cut.send([p for p in posts if (p.thread_id, p.id) in early_ids], "end")
    early = [key for key in whole.last() if key[1] <= at(minutes)]
    assert [cut.last()[key] for key in early] == [whole.last()[key] for key in early]


@seeded
@given(conversations(), st.integers(1, 4))
def test_a_backlog_in_time_order_causes_no_revision(posts, batch):
    once = {(p.thread_id, p.id): p for p in posts if not p.deleted}.values()
    timed = sorted(((to_micros(p.created_at), p) for p in once), key=lambda pair: pair[0])
    rig, moments = Rig(), []
    for step in paced(timed, batch=batch):
        due = rig.tracker.advance(0, Batch(READER.read(step.posts), ticks={"live": step.clock}))
        moments += [moment for each in due for c in each for moment in c.moments]
    assert [m.revision for m in moments] == [0] * len(MINUTES) * sum(p.is_source for p in once)
