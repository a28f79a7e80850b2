"""The work that a post costs, counted in what is read from the store and written to it."""

from collections import Counter
from itertools import count

import pytest

from streamer.engine import settling
from streamer.stores.sqlite import SqliteStore
from tests.engine.rig import Rig, reference
from tests.helpers import deletion, post

BATCH = SHARE = 20


class CountingStore(SqliteStore):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def get(self, partition, fields):
        self.counts.update(calls=1, items=len(fields))
        return super().get(partition, fields)

    def members(self, partition, pages):
        found = super().members(partition, pages)
        self.counts.update(calls=1, items=sum(map(len, found)))
        return found

    def commit(self, partition, expected_head, changes):
        self.counts.update(calls=1, items=len(changes.fields))
        super().commit(partition, expected_head, changes)


def cost(earlier, batch):
    rig = Rig(CountingStore())
    rig.send(earlier, until="end")
    rig.store.counts.clear()
    assert rig.send(batch)
    return rig.store.counts


@pytest.mark.parametrize("parent", [lambda n: "s", lambda n: "r1", lambda n: f"r{n - 1}"])
def test_work_for_a_post_does_not_grow_with_its_thread(parent):
    def thread(size):
        return [post("s"), *(post(f"r{n}", 1, parent(n), stance="deny") for n in range(2, size))]

    new = [post("new", 1, "r2", stance="deny"), deletion("r5")]
    small, large = cost(thread(50), new), cost(thread(2000), new)
    assert large["calls"] == small["calls"]
    assert large["items"] <= small["items"] + 3  # the best reasons may be other replies


def test_round_trips_do_not_grow_with_the_batch():
    sources = [post(f"t{n}", thread=f"t{n}") for n in range(300)]
    replies = [post("r", 1, "unknown", f"t{n}", stance="deny") for n in range(300)]
    assert cost(sources, replies)["calls"] == cost(sources, replies[:1])["calls"]


def star(size, parent="s"):
    return [post(f"r{n}", n % 70, parent, stance="deny") for n in range(size)]


def chain(size):
    return [post(f"r{n}", 1, f"r{n - 1}" if n else "s", stance="deny") for n in range(size)]


def bush(size):
    return [*star(size // 2, "p"), *(post(f"c{n}", 9, f"r{n}") for n in range(size // 2))]


SHAPES = {
    "source first": lambda size: [post("s"), *star(size)],
    "source last": lambda size: [*star(size), post("s")],
    "source's time corrected": lambda size: [post("s", 7), *star(size), post("s")],
    "parent last": lambda size: [post("s"), *star(size, "p"), post("p", 3)],
    "grandparent last": lambda size: [post("s"), *bush(size), post("p", 3)],
    "parent deleted": lambda size: [post("s"), post("p"), *star(size, "p"), deletion("p")],
    "chain backwards": lambda size: [post("s"), *reversed(chain(size))],
    "chain and source backwards": lambda size: [*reversed(chain(size)), post("s")],
}


@pytest.fixture
def small_share(monkeypatch):
    monkeypatch.setattr(settling, "REPLIES_PER_STEP", SHARE)


def work_of_each_batch(posts):
    rig, work = Rig(CountingStore()), []
    for start in count(0, BATCH):
        rig.store.counts.clear()
        rig.send(posts[start : start + BATCH], until="end" if start == 0 else None)
        if not rig.store.counts["items"]:
            break
        work.append(rig.store.counts["items"])
    assert rig.last().items() >= reference(posts).items()
    return work


@pytest.mark.usefixtures("small_share")
@pytest.mark.parametrize("shape", SHAPES)
def test_large_thread_costs_no_more_for_a_post_or_in_one_batch_than_a_small_one(shape):
    small, large = (work_of_each_batch(SHAPES[shape](size)) for size in (200, 1000))
    assert sum(large) / 1000 <= 1.2 * sum(small) / 200
    assert max(large) <= 1.2 * max(small)


@pytest.mark.usefixtures("small_share")
@pytest.mark.parametrize("shape", ["source last", "parent last"])
def test_other_threads_go_on_while_one_settles_and_it_is_published_once(store, shape):
    *early, late = posts = SHAPES[shape](10 * SHARE)
    other = [post("b", 2, "a", "t"), post("a", 1, "t", "t"), post("t", thread="t")]
    rig = Rig(store)
    rig.send(early)
    assert rig.send([late], until="end") == []
    for each in other:
        rig.restart()
        rig.send([each])
    assert rig.last() == reference(other)
    assert {verdict["revision"] for verdict in rig.send(settle=True)} == {0}
    assert rig.last() == reference(posts + other)


@pytest.mark.usefixtures("small_share")
def test_more_unsettled_threads_than_one_batch_opens_all_settle():
    names = [f"t{n}" for n in range(150)]
    replies = [post(f"r{n}", 1, thread=name) for name in names for n in range(4)]
    sources = [post(name, thread=name) for name in names]
    rig = Rig()
    rig.send(replies)
    rig.send(sources, until="end", settle=True)
    assert rig.last() == reference(replies + sources)


@pytest.mark.usefixtures("small_share")
def test_source_that_is_deleted_while_its_thread_settles_ends_it_at_once(store):
    rig = Rig(store)
    rig.send(star(10 * SHARE))
    rig.send([post("s")], until="end")
    assert [verdict["content"] for verdict in rig.send([deletion("s")])] == [None]
    assert rig.send(settle=True) == []
