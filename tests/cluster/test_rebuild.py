import asyncio

import pytest
import redis

from tests.helpers import STORY, deletion, last_revisions, rows, run, wait_for, write_posts

pytestmark = pytest.mark.kafka


def test_rebuild_after_redis_is_lost_keeps_resolutions_and_continues_revisions(cluster, tmp_path):
    posts = rows(run("convert", STORY))
    source, reply = posts[0], next(post for post in posts if post["id"] != post["thread_id"])
    checked = tmp_path / "checked.csv"
    checked.write_text(
        f"id,thread_id,label,resolved_at\nr,{source['id']},false,{reply['created_at']}"
    )
    late = write_posts(tmp_path / "late.jsonl", [deletion(reply["id"], reply["thread_id"])])
    inputs = STORY, "--resolutions", checked

    before = last_revisions(rows(run("score", *inputs)))
    up = cluster.start("up", "--no-console", until="Ready")
    run("replay", *inputs, "--feed", "f", env=cluster.env)
    wait_for(lambda: last_revisions(cluster.read()) == before)
    assert "needs every agent stopped" in run("rebuild", env=cluster.env, status=1).stderr
    with redis.Redis.from_url(cluster.env["RUMORWATCH_REDIS"]) as client:
        client.delete(*client.keys(f"{{{cluster.kafka.namespace}:*"))
    run("replay", late, "--feed", "f", env=cluster.env)
    assert up.wait(90) == 1
    assert "rumorwatch rebuild" in up.log.read_text()

    published = len(cluster.read())
    wait_for(lambda: not asyncio.run(cluster.kafka.has_members(cluster.kafka.group("agent"))))
    wait_for(lambda: not asyncio.run(cluster.kafka.has_members(cluster.kafka.group("worker"))))
    run("rebuild", env=cluster.env)
    after = last_revisions(rows(run("score", late, *inputs)))
    assert after != before
    up = cluster.start("up", "--no-console", until="Ready")
    wait_for(lambda: last_revisions(cluster.read()) == after)
    wait_for(lambda: len(cluster.read()) >= published + len(after))
    identities = {}
    for verdict in cluster.read():
        identity = verdict["thread_id"], verdict["as_of"], verdict["revision"]
        assert identities.setdefault(identity, verdict) == verdict
    assert up.poll() is None
