"""A real Kafka broker and a real Redis on this machine, on loopback only."""

import asyncio
import base64
import hashlib
import logging
import shutil
import socket
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from model.errors import UserError
from replay.kafka import Kafka
from streamer.local.supervisor import Supervisor
from streamer.stores.redis import RedisStore

LOOPBACK = "127.0.0.1"

_POM = Path(__file__).with_name("pom.xml")
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_PACKAGES = {
    "java": "Java 17 or newer (apt install default-jre-headless, or brew install openjdk)",
    "mvn": "Maven (apt install maven, or brew install maven)",
    "redis-server": "Redis (apt install redis-server, or brew install redis)",
}

log = logging.getLogger(__name__)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


def start_redis(supervisor: Supervisor, home: Path, port: int, *more: str) -> str:
    """Start Redis with its data under `home`, and return its address once it answers."""
    program = _program("redis-server")
    folder = _claim(home, "redis", port)
    options = {"bind": LOOPBACK, "port": port, "dir": folder, "appendonly": "yes", "save": ""}
    arguments = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
    supervisor.start("Redis", [program, *arguments, *more], folder / "redis.log")
    url = f"redis://{LOOPBACK}:{port}"

    def answers() -> bool:
        try:
            RedisStore(url, "").close()
        except UserError:
            return False
        return True

    supervisor.wait_until(answers, "Redis")
    return url


def start_kafka(
    supervisor: Supervisor,
    home: Path,
    cache: Path,
    port: int,
    more: Mapping[str, str] | None = None,
) -> str:
    """Start a broker with its data under `home`, and return its address once it answers."""
    java = _program("java")
    folder = _claim(home, "kafka", port)
    # Beside us on a few cores, Java's optimising compiler and G1 take more than they give.
    frugal = "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"
    jvm = [java, *frugal, "-Dlog4j2.level=WARN", "-cp", str(_jars(cache) / "*")]
    address, controller = f"{LOOPBACK}:{port}", f"{LOOPBACK}:{free_port()}"
    properties = {
        "process.roles": "broker,controller",
        "node.id": "1",
        "controller.quorum.voters": f"1@{controller}",
        "listeners": f"PLAINTEXT://{address},CONTROLLER://{controller}",
        "advertised.listeners": f"PLAINTEXT://{address}",
        "controller.listener.names": "CONTROLLER",
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT",
        "log.dirs": "data",  # relative, since this file's syntax cannot hold every path
        "offsets.topic.replication.factor": "1",
        "offsets.topic.num.partitions": "1",
        "transaction.state.log.replication.factor": "1",
        "transaction.state.log.min.isr": "1",
        "transaction.state.log.num.partitions": "1",
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": "0",
        **(more or {}),
    }
    config = folder / "server.properties"
    config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    if not (folder / "data" / "meta.properties").exists():
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c", config.name]
        _run([*jvm, *tool], folder, f"cannot set up Kafka, which needs {_PACKAGES['java']}")
    supervisor.start("Kafka", [*jvm, "kafka.Kafka", config], folder / "kafka.log", cwd=folder)
    supervisor.wait_until(lambda: asyncio.run(Kafka(address, "", 1).answers()), "Kafka")
    return address


def _jars(cache: Path) -> Path:
    jars = cache / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}"
    if not jars.is_dir():
        maven = _program("mvn")
        log.info("Fetching Kafka's jars with Maven, once only")
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as draft:
            shutil.copy(_POM, draft)
            options = ["-B", "-q", "-DoutputDirectory=jars", "-DincludeScope=runtime"]
            _run([maven, *options, _COPY_JARS], Path(draft), "Maven cannot fetch Kafka")
            Path(draft, "jars").rename(jars)
    return jars


def _run(command: Sequence[str], folder: Path, failure: str) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = " ".join((result.stdout + result.stderr).strip().splitlines()[:2])
        raise UserError(f"{failure}: {cause}")


def _program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise UserError(f"{name} is not on the PATH. Install {_PACKAGES[name]}.")


def _claim(home: Path, service: str, port: int) -> Path:
    """Return the service's folder. Each port has its own, so two servers never share one."""
    if is_listening(port):
        raise UserError(
            f"port {port} is in use. Stop what listens there, or pass --{service}-port."
        )
    folder = home / "services" / f"{service}-{port}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder
