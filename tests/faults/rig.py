"""A whole cluster of one's own, whose parts can be stopped and started."""

import asyncio
import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import redis

from replay.kafka import Kafka, send_all
from streamer.cluster.connect import through_outages
from streamer.local.services import free_port, start_kafka, start_redis
from streamer.local.supervisor import Supervisor
from tests.helpers import COMMAND, wait_for

PARTITIONS = 4
# A service stops with the thread that started it, so these threads last.
_PARENT = ThreadPoolExecutor(2)


class Service:
    def __init__(self, name, start):
        self._name, self._start = name, start
        self.start()

    def start(self):
        self._supervisor = Supervisor()
        self.address = _PARENT.submit(self._start, self._supervisor).result()

    def stop(self, number=signal.SIGKILL):
        self._supervisor.child(self._name).send_signal(number)
        self._supervisor.child(self._name).wait()
        self._supervisor.close()


class Rig:
    def __init__(self, folder, cache, agent=(*COMMAND, "agent")):
        self.folder, self._agent, self._numbers = folder, agent, count()
        kafka_port, redis_port, self.console_port = free_port(), free_port(), free_port()
        self.broker = Service("Kafka", lambda own: start_kafka(own, folder, cache, kafka_port))
        self.store = Service("Redis", lambda own: start_redis(own, folder, redis_port))
        self.redis = redis.Redis.from_url(self.store.address)
        self.redis_folder = folder / "services" / f"redis-{redis_port}"
        self.kafka = Kafka(self.broker.address, "faults", PARTITIONS)
        self.env = {
            "RUMORWATCH_KAFKA": self.broker.address,
            "RUMORWATCH_REDIS": self.store.address,
            "RUMORWATCH_NAMESPACE": self.kafka.namespace,
            "RUMORWATCH_HOME": str(folder),
            "RUMORWATCH_PORT": str(self.console_port),
        }
        self.running, self.verdicts = [], {}
        self._watch = self.start("watch", "--from-start")
        self._lines, self._rest = self._watch.output.open(), ""
        for role in ("agent", "worker", "console"):
            self.start(role)

    def close(self):
        for process in self.running[:]:
            self.stop(process)
        self._lines.close()
        self.redis.close()
        self.store.stop()
        self.broker.stop()

    def start(self, role, *arguments):
        stem = self.folder / f"{next(self._numbers):03}-{role}"
        command = [*(self._agent if role == "agent" else (*COMMAND, role)), *map(str, arguments)]
        if role in ("agent", "worker", "console"):
            command += ["--heartbeat", stem]
        log, output = stem.with_suffix(".log"), stem.with_suffix(".out")
        with log.open("w") as errors, output.open("w") as lines:
            process = subprocess.Popen(
                command, stdout=lines, stderr=errors, env=os.environ | self.env
            )
        vars(process).update(role=role, arguments=arguments, log=log, output=output, heartbeat=stem)
        self.running.append(process)
        return process

    def stop(self, process, number=signal.SIGKILL):
        self.running.remove(process)
        process.send_signal(number)
        return process.wait(60)

    def all(self, role):
        return [process for process in self.running if process.role == role]

    def tend(self):
        """Start again a publisher that met an outage, or any process that did as it started."""
        for process in self.running[:]:
            if process.poll() is None:
                continue
            self.running.remove(process)
            if process.role == "replay" and process.returncode == 0:
                continue
            log = process.log.read_text()
            assert process is not self._watch, log
            assert not process.heartbeat.exists(), f"the {process.role} stopped: {log}"
            assert "Traceback" not in log, log
            outages = "no Kafka", "no Redis", "Check the broker", "Redis failed"
            assert any(cause in log for cause in outages), log
            self.start(process.role, *process.arguments)

    def until(self, condition, seconds=180):
        wait_for(lambda: self.tend() or self.listen() or condition(), seconds)

    def listen(self):
        """Gather the verdicts by feed and identity, and see that twins are equal."""
        *lines, self._rest = (self._rest + self._lines.read()).split("\n")
        for verdict in map(json.loads, lines):
            identity = verdict["thread_id"], verdict["as_of"], verdict["revision"]
            assert (
                self.verdicts.setdefault(verdict["feed"], {}).setdefault(identity, verdict)
                == verdict
            )

    def send(self, messages):
        async def produce():
            async with self.kafka.producer() as producer:
                await send_all(producer, messages)

        asyncio.run(through_outages(self.kafka, produce))

    def limit_redis(self, size):
        def done():
            with suppress(redis.ConnectionError):
                return self.redis.config_set("maxmemory", size)

        wait_for(done)
