"""Nothing but a partition's head outlasts `KEEP`, and a deleted post leaves at once."""

import sqlite3
from contextlib import closing

import pytest
import redis

from model import times
from model.summary import pack
from streamer.engine import settling
from streamer.engine.store import KEEP
from streamer.stores.redis import RedisStore
from streamer.stores.sqlite import SqliteStore
from tests.engine.rig import READER, Rig
from tests.helpers import deletion, post


@pytest.fixture
def wait(monkeypatch):
    def move(micros):
        later = times.now() + micros
        monkeypatch.setattr(times, "now", lambda: later)

    return move


def leave_things_behind(rig, monkeypatch):
    """An orphan, a finished feed, an abandoned feed, a deleted thread, and an unsettled one."""
    rig.send([post("orphan", 1, "parent", "missing", stance="deny")])
    rig.send([post("s", feed="done"), post("a", 1, feed="done")], until="end", feed="done")
    rig.send([post("s", feed="abandoned")], until=5, feed="abandoned")
    rig.send([deletion("gone", "gone")])
    monkeypatch.setattr(settling, "REPLIES_PER_STEP", 1)
    rig.send([post(f"r{n}", 1) for n in range(9)])
    rig.send([post("s")])


def test_idle_sqlite_ends_with_nothing_but_the_head(tmp_path, monkeypatch, wait):
    rig = Rig(SqliteStore(tmp_path / "state"))
    leave_things_behind(rig, monkeypatch)

    def used_tables():
        with closing(sqlite3.connect(tmp_path / "state")) as db:
            tables = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
            return {t for (t,) in tables if db.execute(f"SELECT 1 FROM {t} LIMIT 1").fetchall()}

    wait(KEEP - times.MINUTE)
    rig.store.expire(0)
    assert used_tables() == {"heads", "threads", "fields", "members", "due", "queues"}
    wait(2 * times.MINUTE)
    rig.send()
    assert used_tables() == {"heads"}
    assert b"text of" not in (tmp_path / "state").read_bytes()


@pytest.mark.redis
def test_every_redis_key_but_the_heads_expires(redis_url, namespace, monkeypatch):
    leave_things_behind(Rig(RedisStore(redis_url, namespace)), monkeypatch)
    with redis.Redis.from_url(redis_url) as client:
        lives = {key.split(b"}:")[1]: client.ttl(key) for key in client.keys(f"{{{namespace}:*")}
    assert {name for name, life in lives.items() if life < 0} == {b"head", b"outbox", b"evicted"}
    assert max(lives.values()) <= KEEP // times.SECOND


def test_queue_does_not_bring_back_a_thread_that_has_expired(tmp_path, wait):
    rig = Rig(SqliteStore(tmp_path / "state"))
    rig.send([post("s")])
    wait(KEEP // 2)
    rig.send([post("t", thread="t")])
    wait(KEEP // 2 + times.MINUTE)
    assert {verdict["thread"] for verdict in rig.send(until="end")} == {"t"}
    assert b"4:live:s" not in (tmp_path / "state").read_bytes()


def test_clock_of_a_finished_feed_lasts_as_long_as_its_threads(wait):
    rig = Rig()
    rig.send([post("s")], until="end")
    for name in "ab":
        wait(KEEP - times.MINUTE)
        assert rig.send([post(name, 1)])


@pytest.mark.parametrize("deleted", ["a", "s"])
def test_deleted_text_and_vector_leave_the_store_with_their_batch(
    store, deleted, tmp_path, request, namespace
):
    path = tmp_path / "state"
    rig = Rig(SqliteStore(path) if isinstance(store, SqliteStore) else store)

    def everything():
        if isinstance(store, SqliteStore):
            return b"".join(file.read_bytes() for file in tmp_path.iterdir())
        with redis.Redis.from_url(request.getfixturevalue("redis_url")) as client:
            values = [client.get(f"{{{namespace}:0}}:outbox")]
            for key in client.keys(f"{{{namespace}:0}}:fields:*"):
                values += client.hvals(key)
            return b"".join(values)

    reply = post("a", 1, text="take this back", stance="deny")
    traces = [reply.text.encode(), pack(READER.read([reply])[0].vector[None])]
    rig.send([post("s"), reply], until="end")
    assert [trace in everything() for trace in traces] == [True, True]
    rig.send([deletion(deleted)])
    assert [trace in everything() for trace in traces] == [False, False]
