"""One contract, for both stores."""

import pytest
import redis

from model import times
from model.errors import UserError
from streamer.engine.store import KEEP, Changes, ConflictError, Field, Group, Page
from streamer.local.services import free_port
from streamer.stores.redis import RedisStore
from streamer.stores.sqlite import SqliteStore

A, B = Field(b"t", b"a"), Field(b"u", b"\x00\xff")


def test_empty_store_has_nothing(store):
    assert (store.head(0), store.outbox(0), store.get(0, [A])) == (None, b"", [None])
    assert (store.members(0, [Page(Group(b"t", b"g"), 9)]), store.due(0, "f", 9, 9)) == ([[]], [])


def test_commit_is_read_back_in_the_order_asked_and_only_in_its_partition(store):
    store.commit(0, None, Changes(b"1", b"out", fields={A: b"x", B: b"y"}))
    assert (store.head(0), store.outbox(0)) == (b"1", b"out")
    assert store.get(0, [A, B, Field(b"t", b"none"), A]) == [b"x", b"y", None, b"x"]
    assert (store.head(1), store.get(1, [A])) == (None, [None])


@pytest.mark.parametrize("stale", [None, b"0"])
def test_commit_on_a_stale_head_changes_nothing(store, stale):
    store.commit(0, None, Changes(b"1", fields={A: b"x"}))
    with pytest.raises(ConflictError):
        store.commit(0, stale, Changes(b"2", fields={A: b"lost"}))
    assert (store.head(0), store.get(0, [A])) == (b"1", [b"x"])


def test_members_are_sorted_limited_and_apart_from_a_group_with_a_longer_name(store):
    short, long = Group(b"t", b"g"), Group(b"t", b"g1")
    members = {short: {b"c": True, b"a": True, b"b": True}, long: {b"z": True}}
    store.commit(0, None, Changes(b"1", fields={A: b""}, members=members))
    store.commit(0, b"1", Changes(b"2", fields={A: b""}, members={short: {b"a": False}}))
    asked = [Page(short, 9), Page(short, 1), Page(short, 9, after=b"b"), Page(long, 5)]
    assert store.members(0, asked) == [[b"b", b"c"], [b"b"], [b"c"], [b"z"]]


def test_due_threads_come_earliest_first_and_to_the_microsecond(store):
    now = times.now()
    due = {("f", "late"): now + 1, ("f", "b"): now, ("f", "é"): now - 1, ("g", "other"): 0}
    store.commit(0, None, Changes(b"1", due=due))
    assert (store.due(0, "f", now, 9), store.due(0, "f", now, 1)) == (["é", "b"], ["é"])
    store.commit(0, b"1", Changes(b"2", due={("f", "é"): None, ("f", "b"): now + 2}))
    assert store.due(0, "f", now + 1, 9) == ["late"]


def test_erased_thread_keeps_only_what_the_same_commit_writes(store):
    group, kept = Group(b"t", b"g"), Field(b"t", b"new")
    store.commit(0, None, Changes(b"1", fields={A: b"x", B: b"y"}, members={group: {b"m": True}}))
    store.commit(0, b"1", Changes(b"2", erased={b"t"}, fields={kept: b"z"}))
    assert store.get(0, [A, B, kept]) == [None, b"y", b"z"]
    assert store.members(0, [Page(group, 9)]) == [[]]


def test_thread_expires_when_it_has_not_changed_for_long_enough(store, monkeypatch):
    group, long_ago = Group(b"t", b"g"), times.now() - KEEP - 5 * times.SECOND
    with monkeypatch.context() as patch:
        patch.setattr(times, "now", lambda: long_ago)
        store.commit(0, None, Changes(b"1", fields={A: b"x"}, members={group: {b"m": True}}))
    store.commit(0, b"1", Changes(b"2", fields={B: b"y"}))
    store.expire(0)
    assert store.get(0, [A, B]) == [None, b"y"]
    assert store.members(0, [Page(group, 9)]) == [[]]


def test_sqlite_state_outlives_its_connection(tmp_path):
    first = SqliteStore(tmp_path / "state")
    first.commit(0, None, Changes(b"1", fields={A: b"x"}))
    first.close()
    assert SqliteStore(tmp_path / "state").get(0, [A]) == [b"x"]


def test_damaged_sqlite_file_is_named(tmp_path):
    (tmp_path / "state").write_text("not a database " * 100)
    with pytest.raises(UserError, match=f"state in {tmp_path} is damaged"):
        SqliteStore(tmp_path / "state")


def test_full_sqlite_takes_none_of_a_commit_and_all_of_it_once_there_is_room(tmp_path):
    store = SqliteStore(tmp_path / "state")
    store.commit(0, None, Changes(b"1", fields={A: b"x"}))
    changes = Changes(b"2", fields={A: b"new", B: bytes(100_000)})
    store._db.execute("PRAGMA max_page_count = 20")
    with pytest.raises(UserError, match=f"cannot write in {tmp_path}: .* is full. Free some"):
        store.commit(0, b"1", changes)
    assert (store.head(0), store.get(0, [A, B])) == (b"1", [b"x", None])
    store._db.execute("PRAGMA max_page_count = 1000")
    store.commit(0, b"1", changes)
    assert store.get(0, [A, B]) == [b"new", bytes(100_000)]


@pytest.mark.redis
def test_dropping_a_namespace_spares_one_with_a_longer_name(redis_url, namespace):
    ours, other = RedisStore(redis_url, namespace), RedisStore(redis_url, namespace + "2")
    for each in (ours, other):
        each.commit(0, None, Changes(b"1", fields={A: b"x"}))
    ours.drop_namespace()
    assert redis.Redis.from_url(redis_url).keys(f"{{{namespace}:*") == []
    assert other.get(0, [A]) == [b"x"]


def test_missing_redis_is_named_without_its_password():
    port = free_port()
    with pytest.raises(UserError, match=f"no Redis at 127.0.0.1:{port}\\. Start one") as caught:
        RedisStore(f"redis://:hunter2@127.0.0.1:{port}", "n")
    assert "hunter2" not in str(caught.value)
