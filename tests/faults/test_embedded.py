"""A live `monitor` that is killed, or whose disk fills up, ends with the verdicts of `score`.

Its sender does as the HTTP interface asks: it sends again whatever was not acknowledged, and
nothing else. RUMORWATCH_FAULTS sets the number of kills.
"""

import json
import os
import random
import resource
import signal
import sys
import threading
from collections import deque
from datetime import UTC, datetime, timedelta
from itertools import count

import httpx2
import pytest

from model.messages import Post
from tests.console.rig import running
from tests.helpers import STORY, deletion, last_revisions, rows, run, write_posts

KILLS = int(os.environ.get("RUMORWATCH_FAULTS", 3))
PARCEL = 40


def stories(copies, chance):
    """Copies of the story from two days ago, shuffled, with some replies edited or deleted."""
    story = [Post.model_validate_json(line) for line in STORY.read_bytes().splitlines()]
    shift = datetime.now(UTC) - timedelta(days=2) - story[0].created_at
    posts = []
    for copy in range(copies):
        for original in story:
            ids = {name: getattr(original, name) for name in ("id", "thread_id", "parent_id")}
            renamed = {name: value and f"{value}.{copy}" for name, value in ids.items()}
            post = original.model_copy(update=renamed | {"created_at": original.created_at + shift})
            posts.append(post)
            if not post.is_source and chance.random() < 0.1:
                edit = post.model_copy(update={"text": "Not true", "edited_at": post.created_at})
                posts.append(chance.choice([edit, deletion(post.id, post.thread_id)]))
    chance.shuffle(posts)
    return posts


def parcels(posts):
    records = [json.loads(post.to_json()) for post in posts]
    return deque(records[start : start + PARCEL] for start in range(0, len(records), PARCEL))


def send_next(console, waiting):
    """Return the response, or None if the monitor has gone."""
    try:
        response = console.post("/api/posts", json=waiting[0])
    except httpx2.TransportError:
        return None
    if response.status_code == 202:
        waiting.popleft()
    return response


def finish(folder, env, waiting, posts):
    """Run the monitor again, send the rest, and return its last verdicts and those of `score`."""
    with running(folder, "monitor", env=env) as console:
        while waiting:
            assert send_next(console, waiting).status_code == 202
        threads = [console.get(f"/api/threads/{post.id}") for post in posts if post.is_source]
    found = last_revisions(verdict for each in threads for verdict in each.json()["history"])
    return found, last_revisions(rows(run("score", write_posts(folder / "posts.jsonl", posts))))


def test_kills_at_random_moments_change_no_verdict(tmp_path, namespace, capsys):
    chance, env = random.Random(0), {"RUMORWATCH_NAMESPACE": namespace}
    posts = stories(5 * KILLS, chance)
    waiting, injected = parcels(posts), 0
    for _ in range(KILLS):
        with running(tmp_path, "monitor", env=env) as console:
            for _ in range(chance.randint(1, 2)):
                took = send_next(console, waiting).elapsed.total_seconds()
            # A share of a request's time, so that on any machine it falls in the midst of one.
            killer = threading.Timer(chance.random() * took, console.process.kill)
            killer.start()
            while len(waiting) > 2 * (KILLS - injected) and send_next(console, waiting):
                pass
            killer.join()
            injected += console.process.wait() == -signal.SIGKILL

    found, expected = finish(tmp_path, env, waiting, posts)
    with capsys.disabled():
        print(f"\n{injected} kills of monitor injected, {len(expected)} verdicts compared")
    assert injected == KILLS
    assert found == expected


@pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's limits")
def test_full_disk_ends_it_with_one_line_and_loses_nothing(tmp_path, namespace):
    env, posts = {"RUMORWATCH_NAMESPACE": namespace}, stories(20, random.Random(1))
    waiting = parcels(posts)
    with running(tmp_path, "monitor", env=env) as console:
        resource.prlimit(console.process.pid, resource.RLIMIT_FSIZE, (600_000, 600_000))
        responses = (send_next(console, waiting) for _ in count())
        refusal = next(each for each in responses if each.status_code != 202)
        assert console.process.wait(60) == 1

    assert refusal.status_code == 503
    (line,) = [line for line in console.log.read_text().splitlines() if "cannot write in" in line]
    assert f"{namespace}: disk I/O error. Free some space there, and run the command again" in line
    found, expected = finish(tmp_path, env, waiting, posts)
    assert found == expected
