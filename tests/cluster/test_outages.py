"""Services that fail under a running agent and worker."""

import asyncio
import time

import pytest
import redis

from streamer.local.services import free_port
from tests.cluster.conftest import Cluster, addresses
from tests.helpers import background, post, require, run, wait_for_line

pytestmark = pytest.mark.kafka


@pytest.fixture
def client(cluster):
    with redis.Redis.from_url(cluster.env["RUMORWATCH_REDIS"]) as opened:
        yield opened


@pytest.mark.parametrize("more_posts", [True, False])
def test_agent_stops_rather_than_count_on_a_wiped_redis(cluster, client, more_posts):
    agent = cluster.start("agent", until="Agent:")
    cluster.send(post("s", feed="f"))
    cluster.read("stances", at_least=1)
    client.delete(*client.keys(f"{{{cluster.kafka.namespace}:*"))
    if more_posts:
        cluster.send(post("a", 1, feed="f"))
    assert agent.wait(60) == 1
    assert "the state in Redis lacks offsets 0 to 0" in agent.log.read_text()


def test_agent_refuses_state_that_outlived_its_topics(cluster):
    agent = cluster.start("agent", until="Agent:")
    cluster.send(post("s", feed="f"))
    cluster.read("stances", at_least=1)
    agent.terminate()
    assert agent.wait(60) == 0
    asyncio.run(cluster.kafka.delete_topics())
    assert "Kafka was wiped" in run("agent", env=cluster.env, status=1).stderr


def test_agent_holds_its_batch_while_redis_is_full(cluster, client):
    agent = cluster.start("agent", until="Agent:")
    client.config_set("maxmemory", 1)
    try:
        cluster.send(post("s", feed="f"))
        wait_for_line(agent, agent.log, "maxmemory")
        assert cluster.read("stances") == []
    finally:
        client.config_set("maxmemory", 0)
    assert [each["id"] for each in cluster.read("stances", at_least=1)] == ["s"]
    assert "text of s" not in agent.log.read_text()


def test_lost_broker_is_reported_and_never_passes_for_a_quiet_topic(namespace, tmp_path, stack):
    require("java", "mvn", "redis-server")
    kafka, redis_port, log = free_port(), free_port(), tmp_path / "services.txt"
    with background(["services", "--kafka-port", kafka, "--redis-port", redis_port], log) as own:
        wait_for_line(own, log, "are ready")
        cluster = Cluster(addresses(log), namespace, tmp_path, stack)
        processes = [
            cluster.start(role, "--heartbeat", tmp_path / role, until=f"{role.title()}:")
            for role in ("agent", "worker")
        ]
        watch = cluster.start("watch", "--idle-exit", 15, until="Watching")

    wait_for_line(processes[1], processes[1].log, "does not answer")
    silent_since = time.time()
    assert watch.wait(60) == 1
    assert "verdicts may be missing" in watch.log.read_text()
    assert (tmp_path / "worker").stat().st_mtime <= silent_since
    for process in processes:
        process.terminate()
    for process in processes:
        assert process.wait(60) == 0
        assert "Traceback" not in process.log.read_text()
