"""The main job, on a real broker and a real Redis."""

import random
import sys

import pytest

from model.messages import Post, Tick
from streamer.local.services import free_port, is_listening
from tests.helpers import (
    STORY,
    at,
    background,
    last_revisions,
    require,
    rows,
    run,
    wait_for,
    wait_for_line,
    write_posts,
)

pytestmark = pytest.mark.kafka


def close(feed):
    tick = Tick(feed=feed, tick=at(10**7)).model_dump_json().encode()
    return [(None, tick, partition) for partition in range(4)]


def story(feed):
    posts = [Post.model_validate_json(line) for line in STORY.read_bytes().splitlines()]
    return [each.model_copy(update={"feed": feed}) for each in posts]


@pytest.mark.corpora
def test_two_replays_of_rumoureval_2017_each_equal_score(cluster):
    offline = last_revisions(rows(run("score", "rumoureval2017:test")))
    cluster.start("up", "--no-console", until="Ready")
    for replays in (1, 2):
        feed = run("replay", "rumoureval2017:test", env=cluster.env).stdout.strip()
        cluster.read(at_least=replays * len(offline))
        watched = rows(
            run("watch", "--from-start", "--feed", feed, "--idle-exit=1", env=cluster.env)
        )
        assert last_revisions(watched) == offline
        assert {verdict["revision"] for verdict in watched} == {0}
        hourly = [v for v in watched if v["checkpoint_minutes"] >= 60]
        assert len(hourly) == 28 * 24


def test_shuffled_and_repeated_posts_after_the_clock_has_passed_end_as_score_does(cluster):
    offline = last_revisions(rows(run("score", STORY)))
    cluster.start("up", "--no-console", until="Ready")
    posts = story("f") * 2
    random.Random(1).shuffle(posts)
    cluster.send(*close("f"))
    for sent in range(0, len(posts), 10):
        cluster.send(*posts[sent : sent + 10])
        cluster.read("stances", at_least=min(sent + 10, len(posts)))
    wait_for(lambda: last_revisions(cluster.read()) == offline)
    assert max(verdict["revision"] for verdict in cluster.read()) > 0


def test_killed_agent_and_worker_lose_nothing_and_contradict_nothing(cluster, tmp_path):
    posts = [
        each.model_copy(
            update={"thread_id": f"{each.thread_id}{copy}", "text": f"{each.text} {copy}"}
        )
        for copy in range(150)
        for each in story("live")
    ]
    for each in posts:
        each.id = each.thread_id if each.parent_id is None else each.id
    source = write_posts(tmp_path / "posts.jsonl", posts)
    offline = last_revisions(rows(run("score", source)))

    victims = [cluster.start("agent", until="Agent:"), cluster.start("worker", until="Worker:")]
    replay = cluster.start("replay", source, "--speed", 12000)
    assert len(cluster.read(at_least=1)) < len(offline)
    for victim in victims:
        victim.kill()
    for role in ("agent", "agent", "worker"):
        cluster.start(role)

    assert replay.wait(120) == 0
    wait_for(lambda: last_revisions(cluster.read()) == offline)
    by_identity = {}
    for verdict in cluster.read():
        identity = verdict["thread_id"], verdict["as_of"], verdict["revision"]
        assert by_identity.setdefault(identity, verdict) == verdict


def test_watch_filters_by_thread_and_change_and_starts_from_now(cluster):
    cluster.start("up", "--no-console", until="Ready")
    run("replay", STORY, "--feed", "f", env=cluster.env)
    dam = [verdict for verdict in cluster.read(at_least=5 * 28) if verdict["thread_id"] == "dam"]

    def watch(*options):
        return rows(run("watch", "--idle-exit", "0.5", *options, env=cluster.env))

    assert watch() == []
    assert watch("--from-start", "--thread", "dam") == dam
    turns = [
        v for old, v in zip([{}, *dam], dam, strict=False) if old.get("leaning") != v["leaning"]
    ]
    assert watch("--from-start", "--thread", "dam", "--changes") == turns


def test_agent_without_redis_says_so(cluster):
    address = f"127.0.0.1:{free_port()}"
    result = run("agent", "--redis", address, env=cluster.env, status=1)
    assert result.stderr.startswith(f"error: no Redis at {address}. Start one")


def test_services_refuses_a_port_in_use(services):
    port = services["RUMORWATCH_REDIS"].rpartition(":")[2]
    assert f"port {port} is in use" in run("services", "--redis-port", port, status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a child that its parent died")
def test_services_listens_where_the_settings_say_and_dies_with_its_command(tmp_path):
    require("java", "mvn", "redis-server")
    kafka, redis_port, log = free_port(), free_port(), tmp_path / "services.log"
    env = {"RUMORWATCH_KAFKA": f"localhost:{kafka}", "RUMORWATCH_REDIS": f"localhost:{redis_port}"}
    with background(["services"], log, env) as process:
        wait_for_line(process, log, "are ready")
        assert is_listening(kafka)
        assert is_listening(redis_port)
        process.kill()
    wait_for(lambda: not is_listening(kafka) and not is_listening(redis_port))


def test_up_starts_its_own_services_and_keeps_their_data_over_a_restart(tmp_path):
    require("java", "mvn", "redis-server")
    kafka, redis_port, log = free_port(), free_port(), tmp_path / "up.log"
    env = {"RUMORWATCH_KAFKA": f"127.0.0.1:{kafka}"}
    for replays in (1, 2):
        with background(["up", "--kafka-port", kafka, "--redis-port", redis_port], log) as process:
            wait_for_line(process, log, "Ready")
            run("replay", STORY, env=env)
            wait_for(
                lambda expected=replays * 5 * 28: (
                    expected == len(rows(run("watch", "--from-start", "--idle-exit=1", env=env)))
                )
            )
        assert process.returncode == 0
        assert not is_listening(kafka)
        assert not is_listening(redis_port)
