"""The checks that the cluster's processes make as they start, made one by one."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Literal

from model.bundle import Bundle
from model.devices import choose_device
from model.errors import UserError
from replay.authorities import read_authorities
from replay.report import counted
from streamer.cluster.connect import kafka_of
from streamer.cluster.continuity import Continuity
from streamer.console.address import listen
from streamer.engine.ledger import Grid
from streamer.engine.tracker import Tracker
from streamer.settings import Settings
from streamer.stores.redis import RedisStore, redis_errors

Outcome = Literal["ok", "FAILED", "skipped"]


def examine(settings: Settings) -> Iterator[tuple[Outcome, str, str]]:
    doctor, passed = _Doctor(settings), set[str]()
    checks: list[tuple[str, Callable[[], str], set[str]]] = [
        ("home", doctor.home, set()),
        ("device", lambda: choose_device(settings.device), set()),
        ("model", doctor.model, {"device"}),
        ("authorities", doctor.authorities, set()),
        ("console", doctor.console, set()),
        ("Kafka", lambda: asyncio.run(doctor.broker()), set()),
        ("topics", lambda: asyncio.run(doctor.topics()), {"Kafka"}),
        ("Redis", doctor.redis, set()),
        ("state", lambda: asyncio.run(doctor.state()), {"model", "topics", "Redis"}),
    ]
    for name, check, needs in checks:
        if lacking := needs - passed:
            yield "skipped", name, f"it needs {' and '.join(sorted(lacking))}"
            continue
        try:
            with redis_errors():
                text = check()
            yield "ok", name, text
            passed.add(name)
        except UserError as error:
            yield "FAILED", name, str(error)
        except OSError as error:
            yield "FAILED", name, f"{error.filename}: {error.strerror}."


class _Doctor:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._kafka = settings, kafka_of(settings)
        self._counts: dict[str, int] = {}

    def home(self) -> str:
        home = self._settings.home
        nearest = next(folder for folder in (home, *home.parents) if folder.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise UserError(f"cannot write in {nearest}. Set RUMORWATCH_HOME to a folder of yours.")
        return str(home)

    def model(self) -> str:
        self._bundle = Bundle.open(self._settings.model)
        self._reader = self._bundle.reader(choose_device(self._settings.device))
        return f"{self._bundle.manifest.name}, with the encoder {self._reader.identity}"

    def authorities(self) -> str:
        read_authorities(self._settings.authorities)
        return str(self._settings.authorities or "none are listed")

    def console(self) -> str:
        # On any port, since a console that is running has its own.
        listen(self._settings.model_copy(update={"port": 0})).close()
        return f"it may listen on {self._settings.host}"

    async def broker(self) -> str:
        async with self._kafka.admin() as admin:
            brokers = counted(len((await admin.describe_cluster())["brokers"]), "broker")
        return f"{self._kafka.address}, {brokers}, {self._kafka.access.protocol}"

    async def topics(self) -> str:
        topics = self._kafka.topics
        async with self._kafka.admin() as admin:
            self._counts = await topics.counts(admin)
            if self._counts:
                partitions = await topics.check(admin, self._counts)
            if missing := [topic for topic in topics.names if topic not in self._counts]:
                await topics.check_may_create(admin, missing)
                return f"{counted(len(missing), 'topic')} will be made at the first start"
        return f"{self._kafka.namespace}.*, with {counted(partitions, 'partition')} each"

    def redis(self) -> str:
        with closing(self._store()) as store:
            memory = store.memory()
            if memory and memory.limit and memory.used >= memory.limit:
                raise UserError("Redis is full, so the agents wait. Raise its maxmemory.")
            store.try_writing()
        if memory is None:
            return "it answers, but refuses INFO: see that maxmemory-policy is noeviction"
        limit = f"{memory.limit / 1e6:,.0f} MB" if memory.limit else "no limit"
        return f"{memory.used / 1e6:,.0f} MB in use, of {limit}"

    async def state(self) -> str:
        kafka, head, posts = self._kafka, self._bundle.manifest.head, self._kafka.topic("posts")
        grid = Grid(self._settings.checkpoints, head.depth_levels, self._reader.width)
        partitions = self._counts.get(posts, kafka.partitions)
        with closing(self._store()) as store:
            tracker = Tracker(store, grid, self._reader.identity, partitions)
            if posts not in self._counts:
                if any(map(tracker.offsets, range(partitions))):
                    raise UserError(
                        f"Redis has state, and Kafka has no {posts}. Check RUMORWATCH_KAFKA, "
                        "or start afresh under another RUMORWATCH_NAMESPACE."
                    )
                return "none yet"
            async with kafka.consumer() as probe:
                await Continuity(kafka, probe, tracker).audit(range(partitions))
        return "it fits the model, the checkpoints and the topics"

    def _store(self) -> RedisStore:
        return RedisStore(self._settings.redis_url, self._settings.namespace)
