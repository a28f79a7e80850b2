import pytest

from model.errors import UserError
from model.messages import Finding
from streamer.engine.ledger import Grid
from streamer.engine.store import Changes, Field
from streamer.engine.tracker import Batch, Tracker
from tests.engine.rig import LEVELS, MINUTES, READER, WIDTH, Rig, depths, micros, reference
from tests.helpers import at, deletion, post


def numbers(verdicts):
    return [(verdict["minutes"], verdict["revision"]) for verdict in verdicts]


def test_checkpoints_fire_without_traffic(store):
    rig = Rig(store)
    assert numbers(rig.send([post("s")], until=0)) == [(0, 0)]
    assert rig.send(until=4.999) == []
    assert numbers(rig.send(until=15)) == [(5, 0), (15, 0)]
    assert numbers(rig.send(until="end")) == [(60, 0)]
    assert rig.send(until="end") == []


def test_a_post_dated_2099_fires_nothing():
    rig = Rig()
    rig.send([post("s")], until=0)
    assert rig.send([post("t", 84 * 365 * 1440, thread="t"), post("r", 84 * 365 * 1440)]) == []


def test_late_replies_revise_once_and_only_the_checkpoints_that_count_them():
    rig = Rig()
    rig.send([post("s")], until=20)
    assert numbers(rig.send([post("a", 3), post("b", 4)])) == [(5, 1), (15, 1)]
    assert numbers(rig.send(until=60)) == [(60, 0)]


def test_repeats_and_replies_after_the_last_checkpoint_revise_nothing():
    rig = Rig()
    rig.send([post("s"), post("a", 3)], until="end")
    assert rig.send([post("s"), post("a", 3), post("late", 61)]) == []


def test_reply_before_its_source_counts_once_the_source_arrives():
    rig = Rig()
    assert rig.send([post("a", -10, "s")], until="end") == []
    assert [depths(verdict) for verdict in rig.send([post("s")])] == [[0, 1, 0, 0, 0]] * 4


def test_reply_is_at_depth_one_until_its_parent_comes_and_again_once_that_is_deleted():
    rig = Rig()
    assert depths(rig.send([post("s"), post("b", 2, "a")], until="end")[-1]) == [0, 1, 0, 0, 0]
    assert depths(rig.send([post("a", 1, "s")])[-1]) == [0, 1, 1, 0, 0]
    assert depths(rig.send([deletion("a")])[-1]) == [0, 1, 0, 0, 0]


def test_parent_dated_after_its_child_deepens_only_later_checkpoints():
    verdicts = Rig().send([post("s"), post("a", 10, "s"), post("b", 2, "a")], until="end")
    assert [depths(each) for each in verdicts[1:3]] == [[0, 1, 0, 0, 0], [0, 1, 1, 0, 0]]


def test_edit_that_carries_its_own_time_moves_no_checkpoint():
    rig = Rig()
    rig.send([post("s")], until="end")
    revised = rig.send([post("s", 2, text="new", edited_at=at(2))])
    assert [(v["as_of"], v["revision"]) for v in revised] == [(at(m), 1) for m in MINUTES]
    assert revised[0]["content"]["text"] == "new"


def test_original_that_comes_after_its_edit_sets_the_threads_time():
    rig = Rig()
    posts = [post("s", 2, text="new", edited_at=at(2)), post("a", 6), post("b", 16), post("s")]
    for each in posts:
        rig.send([each], until="end")
    assert reference(posts).items() <= rig.last().items()


@pytest.mark.parametrize("order", ["sad", "sda", "dsa", "das", "asd", "ads"])
def test_deleted_source_ends_its_thread_with_one_verdict_that_is_current(store, order):
    messages = {"s": post("s"), "a": post("a", 3), "d": deletion("s", created_at=at(4))}
    rig = Rig(store)
    for letter in order + order:
        rig.send([messages[letter]], until=10)
    rig.send(until="end")
    endings = [verdict for verdict in rig.published if verdict["content"] is None]
    assert endings == [max(rig.published, key=lambda v: (v["as_of"], v["revision"]))]
    assert endings[0]["as_of"] == at(60)
    stored = [Field(b"4:live:s", name) for name in (b"thread", b"reply:a")]
    assert b"text of" not in b"".join(filter(None, store.get(0, stored)))


def test_feeds_have_their_own_clocks_and_state(store):
    rig = Rig(store)
    rig.send([post("s", feed="one"), post("a", 1, feed="one")], until="end", feed="one")
    assert rig.send([post("s", feed="two")]) == []
    assert [depths(each) for each in rig.send(until=5, feed="two")] == [[0] * LEVELS] * 2


def test_checkpoints_stored_before_a_crash_are_published_after_it(store):
    rig = Rig(store)
    next(rig.tracker.advance(0, rig.batch([post("s")], until=5)))
    rig.restart()
    assert numbers(rig.send()) == [(0, 0), (5, 0)]
    assert rig.send() == []
    rig.restart()
    assert rig.send() == []


def test_batch_that_loses_a_race_is_folded_on_top_of_the_winner(store, monkeypatch):
    slow, quick = Rig(store), Rig(store)
    commit = store.commit

    def overtaken(*arguments):
        monkeypatch.setattr(store, "commit", commit)
        quick.send([post("s"), post("a", 1)], until="end")
        commit(*arguments)

    monkeypatch.setattr(store, "commit", overtaken)
    slow.send([post("s"), post("b", 2)], until="end")
    assert slow.last() == reference([post("s"), post("a", 1), post("b", 2)])


def test_clock_that_jumps_past_many_threads_fires_them_all():
    rig = Rig()
    rig.send([post(f"t{n}", thread=f"t{n}") for n in range(1200)])
    assert len(rig.send(until="end")) == 1200 * len(MINUTES)


@pytest.mark.parametrize(
    ("minutes", "encoder", "named"), [((0, 7), "x", "checkpoints"), (MINUTES, "y", "encoder x")]
)
def test_state_from_another_setup_is_refused(minutes, encoder, named):
    rig = Rig()
    rig.send([post("s")])
    with pytest.raises(UserError, match=named):
        Tracker(rig.store, Grid(minutes, LEVELS, WIDTH), encoder).offsets(0)


def test_change_in_the_number_of_partitions_is_refused():
    rig = Rig()
    rig.send([post("s")])
    with pytest.raises(UserError, match=r"from 1 to 3, .* afresh under another RUMORWATCH_NAMES"):
        Tracker(rig.store, Grid(MINUTES, LEVELS, WIDTH), "x", partitions=3).offsets(0)


def test_state_in_a_format_that_cannot_be_read_is_refused():
    rig = Rig()
    rig.store.commit(0, None, Changes(b"\x81\xa5later\x01"))
    with pytest.raises(UserError, match=r"not in format .* `rumorwatch rebuild`"):
        rig.send([post("s")])


def finding(minutes, **fields):
    return Finding(
        id="f", thread_id="s", basis="authority", label="false", at=at(minutes), text="No", **fields
    )


def test_finding_causes_a_verdict_at_once_and_stays_for_later_checkpoints():
    rig = Rig()
    rig.send([post("s")], until=20)
    verdicts = rig.send(findings=[finding(10)]) + rig.send(until="end")
    assert numbers(verdicts) == [(None, 0), (15, 1), (60, 0)]
    assert verdicts[0]["as_of"] == at(10)
    assert all(verdict["findings"] == ["f"] for verdict in verdicts)


def test_finding_from_before_the_source_is_in_the_first_verdict():
    rig = Rig()
    rig.send(findings=[finding(-30)])
    (first,) = rig.send([post("s")], until=0)
    assert (first["minutes"], first["findings"]) == (0, ["f"])


def test_withdrawn_finding_leaves_every_verdict_and_cannot_come_back():
    rig = Rig()
    rig.send([post("s")], until="end", findings=[finding(10)])
    revised = rig.send(findings=[finding(10, withdrawn=True)])
    assert numbers(revised) == [(None, 1), (15, 1), (60, 1)]
    assert not any(verdict["findings"] for verdict in revised)
    assert rig.send(findings=[finding(10)]) == []


def test_finding_of_a_greater_revision_stands_and_revises_only_if_it_differs():
    rig = Rig()
    rig.send([post("s")], until="end", findings=[finding(10, withdrawn=True, revision=1)])
    assert rig.send(findings=[finding(10, revision=2)])[-1]["findings"] == ["f"]
    assert rig.send(findings=[finding(10, revision=4)]) == []
    assert rig.send(findings=[finding(10, withdrawn=True, revision=3)]) == []


def test_clock_of_one_batch_is_not_kept():
    rig = Rig()
    list(rig.tracker.advance(0, Batch(READER.read([post("s")]), clocks={"live": micros(60)})))
    assert rig.send([post("t", thread="t")]) == []


def test_batch_is_not_stored_on_a_state_that_went_back_after_it_was_checked(store):
    tracker = Tracker(store, Grid(MINUTES, LEVELS, WIDTH), "encoder")
    list(tracker.advance(0, Batch(offsets={"posts": 3})))
    with pytest.raises(UserError, match="rumorwatch rebuild"):
        list(tracker.advance(0, Batch(offsets={"posts": 9}, follows={"posts": 5})))
    assert tracker.offsets(0) == {"posts": 3}
