"""The faults. Each returns once the part that it struck is back."""

import asyncio
import shutil
import signal
import time
from datetime import UTC, datetime

from model.messages import LIVE
from replay.kafka import Outgoing, partition_of
from streamer.cluster.connect import SESSION_SECONDS
from tests.faults.rig import PARTITIONS
from tests.helpers import post, run, wait_for

STRANGER = "stranger-"  # begins the ids of threads that are not PHEME's


def _kill(role):
    def strike(rig, rng, turn):
        rig.stop(rng.choice(rig.all(role)))
        time.sleep(rng.uniform(0, 2))
        rig.start(role)

    return strike


def _join_or_leave(role):
    def strike(rig, rng, turn):
        members = rig.all(role)
        if len(members) < rng.choice((2, 3, 3)):
            rig.start(role)
        else:
            leaver = rng.choice(members)
            assert rig.stop(leaver, signal.SIGTERM) == 0 or not leaver.heartbeat.exists()
            assert "Traceback" not in leaver.log.read_text() or not leaver.heartbeat.exists()

    return strike


def kill_publisher(rig, rng, turn):
    rig.stop(turn.publisher)
    rig.start("replay", *turn.publisher.arguments)


def pause_agent(rig, rng, turn):
    agent = rng.choice(rig.all("agent"))
    agent.send_signal(signal.SIGSTOP)
    time.sleep(SESSION_SECONDS + rng.uniform(2, 5))
    agent.send_signal(signal.SIGCONT)


def _restart(name):
    def strike(rig, rng, turn):
        service = getattr(rig, name)
        service.stop(rng.choice((signal.SIGKILL, signal.SIGTERM)))
        time.sleep(rng.uniform(0, 4))
        service.start()

    return strike


def fill_redis(rig, rng, turn):
    rig.limit_redis(1)
    time.sleep(rng.uniform(2, 6))
    rig.limit_redis(0)


def send_rubbish(rig, rng, turn):
    """The one with a wrong key would add a reply to a real thread."""
    topic, source = rig.kafka.topic("posts"), rng.choice(turn.sources)
    own, real = f"{STRANGER}{turn.feed}", source["thread_id"]
    misplaced = post("misplaced", thread=real, feed=turn.feed)
    misplaced.created_at = datetime.fromisoformat(source["created_at"])
    odd = [
        post(own, thread=own, feed=turn.feed),
        post("loop", 1, thread=own, feed=turn.feed).model_copy(update={"parent_id": "loop"}),
        post("hen", 2, "egg", own, feed=turn.feed),
        post("egg", 3, "hen", own, feed=turn.feed),
    ]
    for year in (1970, 2099):
        for feed in (LIVE, turn.feed):
            odd.append(post(f"{own}-{year}", thread=f"{own}-{year}", feed=feed))
            odd[-1].created_at = datetime(year, 1, 2, tzinfo=UTC)
    rig.send(
        [
            *(Outgoing(topic, real, raw) for raw in (b"{oops", b'{"id": "\xff"}', b" " * 600_000)),
            Outgoing(
                topic, real, misplaced.to_json(), (partition_of(real, PARTITIONS) + 1) % PARTITIONS
            ),
            *(Outgoing(topic, each.thread_id, each.to_json()) for each in odd),
        ]
    )


def wipe_redis(rig, rng, turn):
    rig.redis.flushall()
    _rebuild(rig)


def roll_redis_back(rig, rng, turn):
    log, backup = rig.redis_folder / "appendonlydir", rig.folder / "backup"
    rig.store.stop()
    shutil.copytree(log, backup)
    rig.store.start()
    turn.probe()  # so that there is something to lose
    rig.store.stop()
    shutil.rmtree(log)
    backup.rename(log)
    rig.store.start()
    _rebuild(rig)


def _rebuild(rig):
    stopped = wait_for(lambda: [each for each in rig.all("agent") if each.poll() is not None])
    assert "`rumorwatch rebuild`" in stopped[0].log.read_text()
    members = rig.all("agent") + rig.all("worker")
    for process in members:
        rig.stop(process, signal.SIGTERM)
    groups = [rig.kafka.group(role) for role in ("agent", "worker")]
    wait_for(lambda: not any(asyncio.run(rig.kafka.has_members(group)) for group in groups))
    run("rebuild", env=rig.env)
    for process in members:
        rig.start(process.role)


# By the part that they strike. Faults of different parts overlap.
FAULTS = {
    "agent": {
        "kill agent": _kill("agent"),
        "agent joins or leaves": _join_or_leave("agent"),
        "pause agent": pause_agent,
    },
    "worker": {"kill worker": _kill("worker"), "worker joins or leaves": _join_or_leave("worker")},
    "console": {"kill console": _kill("console")},
    "publisher": {"kill publisher": kill_publisher, "send rubbish": send_rubbish},
    "Kafka": {"restart Kafka": _restart("broker")},
    "Redis": {"restart Redis": _restart("store"), "fill Redis": fill_redis},
}
# These strike alone, since they need an operator.
LOSSES = {"wipe Redis": wipe_redis, "roll Redis back": roll_redis_back}
