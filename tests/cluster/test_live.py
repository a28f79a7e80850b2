"""The live feed, as a user's own producer meets it."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from aiokafka import AIOKafkaProducer

from model.messages import Finding
from replay.kafka import partition_of
from tests.helpers import deletion, live, wait_for

pytestmark = pytest.mark.kafka


def test_checkpoint_fires_by_the_wall_clock_and_a_finding_and_a_deletion_follow(cluster):
    cluster.start("up", "--no-console", until="Ready")
    source = live("s", seconds_ago=297)
    cluster.send(source, live("r", 200, "s"))
    first, second = cluster.read(at_least=2)
    assert datetime.now(UTC) >= source.created_at + timedelta(minutes=5)
    assert [(v["feed"], v["checkpoint_minutes"], v["replies"]) for v in (first, second)] == [
        ("live", 0, 0),
        ("live", 5, 1),
    ]

    now = datetime.now(UTC)
    denial = Finding(id="d", thread_id="s", basis="authority", label="false", at=now, text="No.")
    cluster.send(denial, topic="findings")
    third = cluster.read(at_least=3)[-1]
    assert (third["label"], third["basis"], third["checkpoint_minutes"]) == (
        "false",
        "authority",
        None,
    )
    assert third["reasons"][0]["kind"] == "statement"

    cluster.send(deletion("s"))
    last = cluster.read(at_least=4)[-1]
    assert (last["deleted"], last["source"]["text"], last["reasons"]) == (True, "", [])


def test_backlog_in_time_order_causes_no_revision(cluster):
    replies = [live(f"r{n}", 4000 - n * 0.6, "s") for n in range(6000)]
    cluster.send(live("s", 4001), *replies)
    cluster.start("up", "--no-console", until="Ready")
    cluster.read("stances", at_least=6001)
    wait_for(lambda: cluster.read(at_least=5)[-1]["checkpoint_minutes"] == 60)
    assert [verdict["revision"] for verdict in cluster.read()] == [0] * 5


def test_bad_messages_are_rejected_with_reasons_and_stop_nothing(cluster):
    cluster.start("up", "--no-console", until="Ready")
    bad = {
        "not JSON": ("k", b"{oops"),
        "UTF-8": ("k", b'{"id": "\xff"}'),
        "not a JSON object": ("k", b"[1]"),
        "no value": ("k", None),
        "512 KiB": ("k", b" " * 600_000),
        "created_at: Field required": ("k", b'{"id": "k", "thread_id": "k", "text": ""}'),
        "murmur2_random": ("x", live("x").to_json(), (partition_of("x", 4) + 1) % 4),
        "7 days ago": live("old", 8 * 86400),
        "an hour ahead": live("future", -72 * 365 * 86400),
        "takes no ticks": (None, b'{"feed": "live", "tick": "2099-01-01T00:00:00Z"}', 0),
    }
    cluster.send(*bad.values(), live("good"))
    cluster.send(("k", b"rubbish"), topic="checkpoints")
    rejected = cluster.read("rejected", at_least=len(bad) + 1)
    for reason in bad:
        assert any(reason in each["reason"] for each in rejected), reason
    assert {"{oops", "rubbish"} <= {each["excerpt"] for each in rejected}
    assert [(v["thread_id"], v["checkpoint_minutes"]) for v in cluster.read(at_least=1)] == [
        ("good", 0)
    ]


def test_transaction_markers_are_no_loss_and_do_not_hold_the_clock(cluster):
    async def produce():
        address, name = cluster.kafka.address, cluster.kafka.namespace
        async with AIOKafkaProducer(bootstrap_servers=address, transactional_id=name) as producer:
            for each in (live("s", 400), live("r", 390, "s")):
                async with producer.transaction():
                    await producer.send(cluster.kafka.topic("posts"), each.to_json(), b"s")

    asyncio.run(produce())
    cluster.start("up", "--no-console", until="Ready")
    assert [verdict["replies"] for verdict in cluster.read(at_least=2)] == [0, 1]
