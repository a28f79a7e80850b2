"""A real Redis that is full, or that may evict keys."""

from contextlib import closing

import pytest
import redis

from model.errors import UserError
from streamer.local.services import free_port, start_redis
from streamer.local.supervisor import Supervisor
from streamer.stores.redis import RedisStore
from tests.engine.rig import Rig, reference
from tests.helpers import post, require

pytestmark = pytest.mark.redis


@pytest.fixture
def url(tmp_path):
    """A server of its own, since these tests change its settings."""
    require("redis-server")
    with Supervisor() as supervisor:
        yield start_redis(supervisor, tmp_path, free_port())


@pytest.fixture
def server(url):
    with redis.Redis.from_url(url) as client:
        yield client


def threads(first, count=100):
    names = [f"t{n}" for n in range(first, first + count)]
    return [
        post(post_id, 1, thread=name, text=f"{name} {post_id} " * 25, stance="deny")
        for name in names
        for post_id in (name, "reply")
    ]


def contents(server):
    return {key: server.dump(key) for key in server.scan_iter(count=10_000)}


@pytest.mark.parametrize("room", [0, 300_000, 700_000])
def test_full_redis_takes_all_of_a_batch_or_none(url, server, room):
    rig, sent = Rig(RedisStore(url, "n")), []
    server.config_set("maxmemory", server.info("memory")["used_memory"] + room)
    for first in range(0, 5000, 100):
        before, sent = contents(server), [*sent, threads(first)]
        try:
            rig.send(threads(first))
        except redis.OutOfMemoryError:
            break
    else:
        pytest.fail("Redis never filled up")
    assert contents(server) == before

    server.config_set("maxmemory", 0)
    rig.send(threads(first), until="end")
    assert rig.last() == {key: value for each in sent for key, value in reference(each).items()}


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-ttl"])
def test_policy_that_evicts_is_refused_once_there_is_a_limit(url, server, policy):
    server.config_set("maxmemory-policy", policy)
    rig = Rig(RedisStore(url, "n"))
    rig.send([post("s")])
    server.config_set("maxmemory", "1gb")
    with pytest.raises(UserError, match=f"{policy}, .* Set it to noeviction"):
        RedisStore(url, "n")
    with pytest.raises(UserError, match=policy):
        rig.send([post("a", 1)])


def test_keys_evicted_between_two_commits_stop_the_state_until_it_is_rebuilt(url, server):
    rig = Rig(RedisStore(url, "n"))
    rig.send(threads(0))
    server.config_set("maxmemory-policy", "volatile-ttl", "maxmemory", 1)
    server.ping()
    server.config_set("maxmemory-policy", "noeviction", "maxmemory", 0)
    with pytest.raises(UserError, match=r"has evicted keys.*`rumorwatch rebuild`"):
        Rig(RedisStore(url, "n")).send(threads(100), until="end")
    rig.store.drop_namespace()
    rig.send(threads(0), until="end")
    assert rig.last() == reference(threads(0))


def test_redis_that_refuses_info_is_used_with_a_warning(url, server, caplog):
    server.execute_command("ACL", "SETUSER", "default", "-info")
    with closing(RedisStore(url, "n")) as store:
        assert store.memory() is None
        assert Rig(store).send([post("s")], until=0)
    assert "refuses INFO" in caplog.text
