"""Health, metrics, topics and `doctor`, as an operator meets them."""

import asyncio

import httpx2
import pytest
import redis
from aiokafka.admin import NewPartitions
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from prometheus_client.parser import text_string_to_metric_families

from streamer.local.services import free_port
from tests.helpers import live, post, run, wait_for

pytestmark = pytest.mark.kafka


def get(port, path):
    return httpx2.get(f"http://127.0.0.1:{port}{path}")


def total(port, name):
    families = text_string_to_metric_families(get(port, "/metrics").text)
    return sum(s.value for each in families for s in each.samples if s.name == f"rumorwatch_{name}")


def administer(cluster, method, argument):
    async def call():
        async with cluster.kafka.admin() as admin:
            return await getattr(admin, method)(argument)

    return asyncio.run(call())


def test_each_process_tells_its_health_and_counts_its_work(cluster):
    agent, worker, console = free_port(), free_port(), free_port()
    cluster.start("agent", "--status", agent, until="Agent:")
    cluster.start("worker", "--status", f"127.0.0.1:{worker}", until="Worker:")
    cluster.start("console", "--port", console, until="The console is at")
    for port in (agent, worker, console):
        wait_for(lambda port=port: get(port, "/readyz").status_code == 200)

    cluster.send(live("s"), live("r", thread="s"), ("k", b"{oops"))
    wait_for(lambda: total(agent, "posts_total") == 2 and total(worker, "verdicts_total") == 1)
    stance = cluster.read("stances")[0]["stance"]
    assert f'rumorwatch_posts_total{{stance="{stance}"}}' in get(agent, "/metrics").text
    wait_for(lambda: total(agent, "rejected_total") == 1)
    assert total(worker, "verdict_delay_seconds_count") == 1

    with redis.Redis.from_url(cluster.env["RUMORWATCH_REDIS"]) as client:
        client.config_set("maxmemory", 1)
        try:
            cluster.send(live("t"))
            wait_for(lambda: get(agent, "/readyz").status_code == 503)
            assert "maxmemory" in get(agent, "/readyz").json()["problems"][0]
            assert get(agent, "/healthz").status_code == 200
            wait_for(lambda: total(console, "lag") == 1)
            assert "Redis is full" in run("doctor", env=cluster.env, status=1).stdout
        finally:
            client.config_set("maxmemory", 0)
    wait_for(lambda: get(agent, "/readyz").status_code == 200)
    wait_for(lambda: total(agent, "posts_total") == 3 and total(agent, "own_lag") == 0)


def test_doctor_changes_nothing_and_names_each_remedy(cluster):
    fresh = cluster.env | {"RUMORWATCH_NAMESPACE": f"{cluster.kafka.namespace}-new"}
    for _ in range(2):
        assert "7 topics will be made" in run("doctor", env=fresh).stdout
    assert "factor of 3" in run("doctor", "--replication", 3, env=fresh, status=1).stdout

    agent = cluster.start("agent", until="Agent:")
    cluster.send(post("s", feed="f"))
    cluster.read("stances", at_least=1)
    assert "FAILED" not in run("doctor", env=cluster.env).stdout
    agent.terminate()
    assert agent.wait(60) == 0
    assert "rebuild" in run("doctor", "--checkpoints", "1h", env=cluster.env, status=1).stdout
    with redis.Redis.from_url(cluster.env["RUMORWATCH_REDIS"]) as client:
        client.delete(*client.keys(f"{{{cluster.kafka.namespace}:*"))
    assert "`rumorwatch rebuild`" in run("doctor", env=cluster.env, status=1).stdout


def test_doctor_goes_on_past_a_failure():
    nowhere = f"127.0.0.1:{free_port()}"
    result = run("doctor", "--kafka", nowhere, "--redis", nowhere, "--host", "0.0.0.0", status=1)
    outcomes = {line.split()[1]: line.split()[0] for line in result.stdout.splitlines()}
    assert [name for name in outcomes if outcomes[name] == "FAILED"] == [
        "console",
        "Kafka",
        "Redis",
    ]
    assert (outcomes["model"], outcomes["state"]) == ("ok", "skipped")


def test_a_resolutions_topic_that_expires_is_refused(cluster):
    config = {"retention.ms": "1000", "message.timestamp.type": "LogAppendTime"}
    topic = ConfigResource(ConfigResourceType.TOPIC, cluster.kafka.topic("resolutions"), config)
    administer(cluster, "alter_configs", [topic])
    assert "--add-config retention.ms=-1" in run("worker", env=cluster.env, status=1).stderr


def test_added_partitions_stop_the_agent_before_it_rejects_a_good_post(cluster):
    agent = cluster.start("agent", until="Agent:")
    cluster.send(*(live(f"s{n}") for n in range(20)))
    cluster.read("checkpoints", at_least=20)
    topics = cluster.kafka.topics.names
    administer(cluster, "create_partitions", dict.fromkeys(topics, NewPartitions(5)))
    wait_for(lambda: len(asyncio.run(cluster.kafka.places("posts"))) == 5)
    cluster.send(*(live(f"r{n}", thread=f"s{n}") for n in range(20)))
    assert agent.wait(60) == 1
    assert "from 4 partitions to 5" in agent.log.read_text()
    assert cluster.read("rejected") == []
    wait_for(lambda: not asyncio.run(cluster.kafka.has_members(cluster.kafka.group("agent"))))
    for command in ("agent", "rebuild"):
        assert "another RUMORWATCH_NAMESPACE" in run(command, env=cluster.env, status=1).stderr
