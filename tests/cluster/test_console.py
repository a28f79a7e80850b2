"""The console and other subscribers on a real broker."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from model.messages import Finding
from streamer.local.services import free_port
from tests.cluster.conftest import Cluster, addresses
from tests.console.rig import RUMOUR, Console, receiver, verdict
from tests.helpers import (
    ROOT,
    STORY,
    background,
    deletion,
    live,
    require,
    rows,
    run,
    wait_for,
    wait_for_line,
)

pytestmark = pytest.mark.kafka


def console_of(cluster, *arguments, until=None):
    process = cluster.start(*arguments, until=until)
    return Console(process, process.log)


def stop(console):
    console.process.terminate()
    assert console.process.wait(60) == 0
    assert "Traceback" not in console.log.read_text()


def problems(console):
    return " ".join(console.get("/healthz").json()["problems"])


def test_console_follows_the_topics_and_a_rebuild_gives_the_same_without_alerting(cluster):
    with receiver() as hook:
        cluster.env["RUMORWATCH_WEBHOOK"] = hook.url
        first = console_of(cluster, "up", until="Ready")
        run("replay", STORY, env=cluster.env)
        first.add(live("s", 400, text=RUMOUR), live("r", 390, "s"), live("x"), deletion("x", "x"))
        wait_for(lambda: hook.taken)
        now = datetime.now(UTC)
        denial = Finding(id="d", thread_id="s", basis="authority", label="false", at=now, text="No")
        cluster.send(denial, topic="findings")
        cluster.send(("k", b"{oops"))
        cluster.send(("k", b"rubbish"), topic="verdicts")
        wait_for(lambda: len(hook.taken) == 2 and "{oops" in first.get("/system").text)
        wait_for(lambda: [v["checkpoint_minutes"] for v in first.queue()].count(1440) == 5)
        wait_for(lambda: re.findall(r"lag\S+ (\S+)\n", first.get("/metrics").text) == ["0.0"] * 3)
        assert problems(first) == ""

        def contents(console):
            paths = ("/api/threads", "/api/threads/dam", "/api/replies?thread_id=dam")
            return [console.get(path).json() for path in paths]

        before = contents(first)
        stop(first)
        cluster.send(verdict("meanwhile", priority=0.9), topic="verdicts")
        cluster.send(verdict("meanwhile", 9, deleted=True, feed="other"), topic="verdicts")
        second = console_of(cluster, "console", "--rebuild")
        wait_for(lambda: len(hook.taken) == 3)
        cluster.send(verdict("meanwhile", 9, deleted=True), topic="verdicts")
        wait_for(lambda: contents(second) == before)
        wait_for(lambda: "rumorwatch_alerts_waiting 0" in second.get("/metrics").text)
    told = [(each["verdict"]["thread_id"], each["event"]) for each in hook.taken]
    assert told == [("s", "priority"), ("s", "label"), ("meanwhile", "priority")]


def test_missing_and_stalled_stages_are_named(cluster):
    console = console_of(cluster, "console")
    wait_for(lambda: "No agent is running" in problems(console))
    assert "No worker is running" in console.get("/").text

    async def sit_in_the_agents_group():
        async with cluster.kafka.consumer(group_id=cluster.kafka.group("agent")) as member:
            member.subscribe([cluster.kafka.topic("posts")])
            await asyncio.to_thread(console.add, live("s"))
            await asyncio.to_thread(wait_for, lambda: "Stalled: the agent" in problems(console))

    asyncio.run(sit_in_the_agents_group())
    assert 'rumorwatch_lag{stage="agent"} 1.0' in console.get("/metrics").text


def test_topics_that_were_made_again_are_read_from_their_start(cluster):
    first = console_of(cluster, "console")
    cluster.send(verdict(text="old"), topic="verdicts")
    wait_for(first.queue)
    stop(first)
    asyncio.run(cluster.kafka.delete_topics())
    asyncio.run(cluster.kafka.create_topics())
    cluster.send(verdict(text="new"), topic="verdicts")
    second = console_of(cluster, "console")
    assert [v["source"]["text"] for v in wait_for(second.queue)] == ["new"]


def test_console_says_that_kafka_has_gone_and_goes_on_when_it_is_back(namespace, tmp_path, stack):
    require("java", "mvn", "redis-server")
    command = ["services", "--kafka-port", free_port(), "--redis-port", free_port()]
    log, home = tmp_path / "services.txt", {"RUMORWATCH_HOME": os.environ["RUMORWATCH_HOME"]}
    with background(command, log, home) as services:
        wait_for_line(services, log, "are ready")
        cluster = Cluster(addresses(log), namespace, tmp_path, stack)
        console = console_of(cluster, "console")
    wait_for(lambda: console.get("/healthz").status_code == 503)
    assert console.post("/api/posts", content=b"[%s]" % live("s").to_json()).status_code == 503

    with background(command, log, home) as services:
        wait_for_line(services, log, "are ready")
        wait_for(lambda: console.get("/healthz").is_success)
        cluster.send(verdict(), topic="verdicts")
        wait_for(console.queue)
        console.add(live("t"))
        assert "t" in [each["id"] for each in cluster.read("posts")]
        stop(console)


def test_watch_resumes_its_group_and_filters_by_label_and_priority(cluster):
    def watch(*options):
        found = rows(run("watch", "--idle-exit=0.5", *options, env=cluster.env))
        return "".join(sorted(each["thread_id"] for each in found))

    cluster.send(verdict("a", label="false"), topic="verdicts")
    assert watch("--group=g") == ""
    cluster.send(verdict("b", priority=0.9), verdict("c", label="true"), topic="verdicts")
    assert watch("--group=g") == "bc"
    assert watch("--group=g", "--from-start") == ""
    assert watch("--from-start", "--label=false", "--label=none") == "ab"
    cluster.send(
        verdict("b", 9, priority=0, deleted=True),
        verdict("a", 5, priority=1, label="false"),
        topic="verdicts",
    )
    assert watch("--from-start", "--min-priority=0.9", "--changes") == "abb"


@contextmanager
def example(command, folder, env):
    with (folder / "printed").open("w") as stream:
        options = {"cwd": folder, "env": os.environ | env, "start_new_session": True}
        process = subprocess.Popen(command, stdout=stream, **options)
    try:
        yield lambda: (folder / "printed").read_text().splitlines()
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_subscribers_in_the_docs_work(cluster, tmp_path):
    require("curl")
    page = (ROOT / "docs" / "subscribing.md").read_text()
    python, posting, following = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    console = console_of(cluster, "console")
    env = cluster.env | {"CONSOLE": console.url}
    subprocess.run(["sh", "-ec", posting], env=os.environ | env, check=True)
    assert [each["text"] for each in cluster.read("posts")] == ["The bridge is down"]

    sent = [verdict(), verdict(minutes=5, replies=1), verdict(revision=1), verdict(feed="replay")]
    sent += [sent[1], verdict(minutes=5, revision=1, replies=2, label="false")]
    cluster.send(*sent, topic="verdicts")
    with example([sys.executable, "-c", python], tmp_path, env) as printed:
        wait_for(lambda: len(printed()) >= 3)
        assert printed() == [
            f"s replies: {n} label: {label}" for n, label in enumerate((None, None, "false"))
        ]

    wait_for(lambda: console.queue(label="false"))
    (last_id, _) = console.events(2, from_start=True, feed="live")[-1]
    kept = tmp_path / "last-event-id"
    with example(["sh", "-c", following], tmp_path, env) as printed:
        wait_for(lambda: kept.exists() and kept.read_text().strip() == last_id)
        assert [json.loads(line)["revision"] for line in printed()] == [1, 1]
    cluster.send(verdict(minutes=15), topic="verdicts")
    with example(["sh", "-c", following], tmp_path, env) as printed:
        assert [json.loads(line)["checkpoint_minutes"] for line in wait_for(printed)] == [15]
