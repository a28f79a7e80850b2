"""PHEME is replayed in turns while faults strike, and each turn must end as `score` does.

RUMORWATCH_FAULTS is how many to strike, and RUMORWATCH_SEED chooses them and their moments.
"""

import json
import os
import random
import secrets
import signal
import statistics
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime
from itertools import count, pairwise

import httpx2
import pytest

from model.messages import LIVE
from replay.kafka import partition_of
from replay.publisher import outgoing
from tests.faults.rig import PARTITIONS, Rig
from tests.faults.strikes import FAULTS, LOSSES, STRANGER
from tests.helpers import last_revisions, live, require, rows, run, wait_for, wait_for_line

pytestmark = [pytest.mark.kafka, pytest.mark.corpora]

HOW_MANY = int(os.environ.get("RUMORWATCH_FAULTS", 0))
SEED = int(os.environ.get("RUMORWATCH_SEED", 0))
_THREADS, _TURN_SECONDS = 40, 8
_TURNS_BETWEEN_LOSSES = 20


@pytest.fixture(scope="module")
def pheme():
    require("java", "mvn", "redis-server")
    threads = defaultdict(list)
    for post in rows(run("convert", "pheme")):
        threads[post["thread_id"]].append(post)
    return list(threads.values())


def plan(rng, how_many):
    """Yield each turn's faults. Every kind comes once before any comes again."""
    struck, losses = 0, list(LOSSES.items())
    left = {part: rng.sample([*kinds.items()], len(kinds)) for part, kinds in FAULTS.items()}
    while parts := [part for part in left if left[part]]:
        yield (faults := [left[part].pop() for part in rng.sample(parts, min(3, len(parts)))])
        struck += len(faults)
    for turn in count():
        if turn % _TURNS_BETWEEN_LOSSES < len(losses):
            faults = [losses[turn % _TURNS_BETWEEN_LOSSES]]
        elif struck >= how_many:
            return
        else:
            parts = rng.sample([*FAULTS], rng.randint(3, len(FAULTS)))
            faults = [rng.choice([*FAULTS[part].items()]) for part in parts]
        struck += len(faults)
        yield faults


class Turn:
    """One replay into a feed of its own."""

    def __init__(self, rig, feed, threads):
        self._rig, self.feed, self._file = rig, feed, rig.folder / f"{feed}.jsonl"
        self.posts = [post for thread in threads for post in thread]
        self.sources = [post for post in self.posts if post["id"] == post["thread_id"]]
        self._file.write_text("".join(json.dumps(post) + "\n" for post in self.posts))
        self.expected = last_revisions(rows(run("score", self._file)))

    def begin(self):
        times = sorted(
            datetime.fromisoformat(post["created_at"]).timestamp() for post in self.posts
        )
        speed = sum(min(3600, later - at) for at, later in pairwise(times)) / _TURN_SECONDS
        self.publisher = self._rig.start(
            "replay", self._file, "--feed", self.feed, "--speed", speed
        )
        self._rig.until(lambda: self.feed in self.publisher.output.read_text())

    def strike(self, faults, rng):
        def later(fault, seed):
            own = random.Random(seed)
            time.sleep(own.uniform(0, 0.7 * _TURN_SECONDS))
            fault(self._rig, own, self)

        with ThreadPoolExecutor(len(faults)) as pool:
            for each in [pool.submit(later, fault, rng.random()) for _, fault in faults]:
                each.result()

    def probe(self):
        """Return how long a new post takes to get its verdict, on the slowest partition."""
        began, posts = time.monotonic(), {}
        while len(posts) < PARTITIONS:
            post = live(f"probe-{secrets.token_hex(8)}")
            posts[partition_of(post.id, PARTITIONS)] = post
        self._rig.send(outgoing(self._rig.kafka, posts.values()))
        ids = {post.id for post in posts.values()}
        self._rig.until(lambda: ids <= {key[0] for key in self._rig.verdicts.get(LIVE, ())})
        return time.monotonic() - began

    def published(self):
        verdicts = self._rig.verdicts.get(self.feed, {}).values()
        return last_revisions(v for v in verdicts if not v["thread_id"].startswith(STRANGER))

    def on_console(self):
        url = f"http://127.0.0.1:{self._rig.console_port}/api/threads"
        with suppress(httpx2.TransportError):
            shown = httpx2.get(url, params={"feed": self.feed, "limit": 100}, timeout=30).json()
            return last_revisions(
                v for v in shown["threads"] if not v["thread_id"].startswith(STRANGER)
            )

    def finish(self):
        self._rig.until(lambda: not self._rig.all("replay"))
        self.probe()  # each partition has now been read to the replay's last batch
        self.probe()  # and past it
        assert self.published() == self.expected, "verdicts are missing or wrong"
        latest = {thread: key for key in sorted(self.expected) for thread in key[:1]}
        self._rig.until(
            lambda: self.on_console() == {key: self.expected[key] for key in latest.values()}
        )


def test_no_fault_loses_or_changes_a_verdict(pheme, home, tmp_path):
    rng, turns, struck, waits = random.Random(SEED), [], Counter(), []
    with closing(Rig(tmp_path, home / "cache")) as rig:
        for number, faults in enumerate(plan(rng, HOW_MANY)):
            turns.append(turn := Turn(rig, f"turn-{number}", rng.sample(pheme, _THREADS)))
            turn.begin()
            turn.strike(faults, rng)
            wait, names = turn.probe(), [name for name, _ in faults]
            print(f"{turn.feed}: {', '.join(names)}; at work after {wait:.1f} s", flush=True)
            turn.finish()
            struck.update(names)
            waits += [] if names[0] in LOSSES else [wait]
        assert all(turn.published() == turn.expected for turn in turns)

    assert struck.keys() == {name for kinds in (*FAULTS.values(), LOSSES) for name in kinds}
    posts, verdicts = sum(len(t.posts) for t in turns), sum(len(t.expected) for t in turns)
    print(f"{struck.total()} faults, {posts} posts, {verdicts} verdicts: {dict(struck)}")
    print(f"At work after a median of {statistics.median(waits):.1f} s, at worst {max(waits):.1f}")


def test_an_agent_that_loses_the_broker_as_it_starts_gets_to_work(pheme, home, tmp_path):
    with closing(Rig(tmp_path, home / "cache")) as rig:
        (agent,) = rig.all("agent")
        wait_for_line(agent, agent.log, "Agent:")
        time.sleep(0.2)  # Faust has connected, and subscribes a second later
        rig.broker.stop()
        time.sleep(2)
        rig.broker.start()
        turn = Turn(rig, "turn", pheme[:2])
        turn.begin()
        turn.finish()


def test_the_suite_fails_an_agent_that_acknowledges_before_it_stores(pheme, home, tmp_path):
    hasty = (sys.executable, "-m", "tests.faults.hasty_agent", "agent")
    with closing(Rig(tmp_path, home / "cache", hasty)) as rig:
        turn = Turn(rig, "turn", pheme[:_THREADS])
        rig.stop(rig.all("agent")[0], signal.SIGTERM)
        turn.begin()
        rig.until(lambda: not rig.all("replay"))
        rig.limit_redis(1)
        agent = rig.start("agent")
        wait_for(lambda: "maxmemory" in agent.log.read_text())
        turn.strike([("kill agent", FAULTS["agent"]["kill agent"])], random.Random(SEED))
        rig.limit_redis(0)
        with pytest.raises(AssertionError, match="verdicts are missing or wrong"):
            turn.finish()
