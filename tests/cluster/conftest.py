import asyncio
import json

import pytest

from replay.kafka import Kafka, Outgoing, send_all
from streamer.local.services import free_port, is_listening
from tests.helpers import background, require, wait_for_line


def addresses(log):
    return dict(line.split("=") for line in log.read_text().splitlines() if "=" in line)


@pytest.fixture(scope="session")
def services(home):
    """The real `services` command, and a check that it leaves nothing behind."""
    require("java", "mvn", "redis-server")
    kafka, redis, log = free_port(), free_port(), home / "services.log"
    with background(["services", "--kafka-port", kafka, "--redis-port", redis], log) as process:
        wait_for_line(process, log, "are ready")
        yield addresses(log)
    assert process.returncode == 0
    assert not is_listening(kafka)
    assert not is_listening(redis)


class Cluster:
    """A namespace on the shared services, read and written as any Kafka client would."""

    def __init__(self, services, namespace, folder, stack):
        self.env = services | {"RUMORWATCH_NAMESPACE": namespace}
        self.kafka = Kafka(services["RUMORWATCH_KAFKA"], namespace, 4)
        self._folder, self._stack = folder, stack
        asyncio.run(self.kafka.create_topics())

    def start(self, *arguments, until=None):
        log = self._folder / f"{len(list(self._folder.glob('*.log')))}.log"
        process = self._stack.enter_context(background(arguments, log, self.env))
        process.log = log
        if until:
            wait_for_line(process, log, until)
        return process

    def send(self, *records, topic="posts"):
        """Each record is a post or finding, or a key, a value and perhaps a partition."""
        name = self.kafka.topic(topic)
        messages = [
            Outgoing(name, *each)
            if isinstance(each, tuple)
            else Outgoing(name, each.thread_id, each.model_dump_json().encode())
            for each in records
        ]

        async def produce():
            async with self.kafka.producer() as producer:
                await send_all(producer, messages)

        asyncio.run(produce())

    def read(self, topic="verdicts", at_least=0):
        async def consume():
            values = []
            async with self.kafka.consumer(self.kafka.topic(topic)) as consumer:
                ends = await consumer.end_offsets(list(consumer.assignment()))
                async with asyncio.timeout(120):
                    while len(values) < max(at_least, sum(ends.values())):
                        values.append(json.loads((await consumer.getone()).value))
            return values

        return asyncio.run(consume())


@pytest.fixture
def cluster(services, namespace, tmp_path, stack):
    return Cluster(services, namespace, tmp_path, stack)
