"""Services that fail under a running agent and worker."""

import asyncio
import time

import pytest
import redis
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from model.messages import Finding
from replay.kafka import committed_offsets, partition_of
from streamer.local.services import free_port
from tests.cluster.conftest import Cluster, addresses
from tests.helpers import background, live, post, require, run, wait_for, wait_for_line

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
    assert "`rumorwatch rebuild`" in agent.log.read_text()
    assert "lacks offsets 0 to 0" in run("agent", env=cluster.env, status=1).stderr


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


def test_agent_stops_if_redis_loses_only_a_finding(cluster, client):
    agent = cluster.start("agent", until="Agent:")
    cluster.send(source := live("s"))
    cluster.read("stances", at_least=1)
    before = {key: client.dump(key) for key in client.keys(f"{{{cluster.kafka.namespace}:*")}
    denial = Finding(
        id="d", thread_id="s", basis="authority", label="false", at=source.created_at, text="No."
    )
    cluster.send(denial, topic="findings")
    place = TopicPartition(cluster.kafka.topic("findings"), partition_of("s", 4))

    async def committed():
        async with cluster.kafka.admin() as admin:
            return (await committed_offsets(admin, cluster.kafka.group("agent"), [place]))[place]

    wait_for(lambda: asyncio.run(committed()))
    with client.pipeline() as rollback:
        for key, value in before.items():
            rollback.restore(key, 0, value, replace=True)
        rollback.execute()
    assert agent.wait(60) == 1
    assert "`rumorwatch rebuild`" in agent.log.read_text()
    assert f"0 to 0 of {place.topic}" in run("agent", env=cluster.env, status=1).stderr


def test_agent_stops_if_its_topics_are_made_again_and_refilled(cluster):
    agent = cluster.start("agent", until="Agent:")
    cluster.send(post("s", feed="f"))
    cluster.read("stances", at_least=1)
    asyncio.run(cluster.kafka.delete_topics())
    time.sleep(2)  # past the allowance for brokers' clocks
    asyncio.run(cluster.kafka.create_topics())
    cluster.send(*(post(f"r{n}", 1, feed="f") for n in range(5)))
    assert agent.wait(90) == 1
    assert "Kafka was wiped" in agent.log.read_text()
    assert "Kafka was wiped" in run("doctor", env=cluster.env, status=1).stdout


def test_posts_that_expire_unread_are_reported(cluster):
    cluster.send(post("s", feed="f"), post("a", 1, feed="f"), post("b", 2, feed="f"))
    place = TopicPartition(cluster.kafka.topic("posts"), partition_of("s", 4))

    async def expire():
        async with cluster.kafka.admin() as admin:
            await admin.delete_records({place: RecordsToDelete(2)})

    asyncio.run(expire())
    cluster.start("agent", until="Offsets 0 to 1 of")
    assert [each["id"] for each in cluster.read("stances", at_least=1)] == ["b"]


def test_redis_that_cannot_be_written_fails_doctor_and_rebuild_with_one_line(cluster, client):
    cluster.send(post("s", feed="f"))
    client.replicaof("127.0.0.1", free_port())
    try:
        assert "read only replica" in run("doctor", env=cluster.env, status=1).stdout
        assert "read only replica" in run("rebuild", env=cluster.env, status=1).stderr
    finally:
        client.replicaof("NO", "ONE")
