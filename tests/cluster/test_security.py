"""A broker that wants TLS, a login and rights, and a Redis that wants TLS and a password."""

import asyncio
import json
import shlex
import subprocess
from types import SimpleNamespace

import pytest
import redis
from aiokafka.admin import NewTopic
from aiokafka.protocol.admin import CreateAclsRequest

from replay.kafka import Kafka
from streamer.local.services import LOOPBACK, free_port, start_kafka, start_redis
from streamer.local.supervisor import Supervisor
from tests.helpers import STORY, background, last_revisions, require, rows, run, wait_for_line

pytestmark = pytest.mark.kafka

SECRET, WRONG = "s3cret-of-the-desk", "wr0ng-but-private"
# As Kafka's protocol numbers them.
_RESOURCES, _PREFIXED, _ALLOW = {"--topic": 2, "--group": 3}, 4, 3
_OPERATIONS = {"Read": 3, "Write": 4, "DescribeConfigs": 10}


@pytest.fixture(scope="module")
def secured(home, tmp_path_factory):
    require("java", "mvn", "redis-server", "openssl")
    folder = tmp_path_factory.mktemp("secured")
    cert, key, both = folder / "cert.pem", folder / "key.pem", folder / "both.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=desk -addext"
    subprocess.run(
        [*request.split(), f"subjectAltName=IP:{LOOPBACK}", "-keyout", key, "-out", cert],
        check=True,
        capture_output=True,
    )
    both.write_text(key.read_text() + cert.read_text())
    plain, controller, sasl, mutual, tls = (f"{LOOPBACK}:{free_port()}" for _ in range(5))
    listeners = f"PLAINTEXT://{plain},SASL_SSL://{sasl},SSL://{mutual}"
    login = "org.apache.kafka.common.security"
    properties = {
        "controller.quorum.voters": f"1@{controller}",
        "listeners": f"{listeners},CONTROLLER://{controller}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
        "SASL_SSL:SASL_SSL,SSL:SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": cert,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f"{login}.plain.PlainLoginModule "
        f'required user_desk="{SECRET}";',
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:CN=desk",
    }
    redis_tls = {
        "port": tls.split(":")[1],
        "cert-file": cert,
        "key-file": key,
        "auth-clients": "no",
    }
    with Supervisor() as supervisor:
        start_kafka(supervisor, folder, home / "cache", int(plain.split(":")[1]), properties)
        words = [
            str(word) for name, value in redis_tls.items() for word in (f"--tls-{name}", value)
        ]
        with redis.Redis.from_url(start_redis(supervisor, folder, free_port(), *words)) as client:
            client.config_set("requirepass", SECRET)
        env = {
            "RUMORWATCH_KAFKA": sasl,
            "RUMORWATCH_KAFKA_USER": "desk",
            "RUMORWATCH_KAFKA_PASSWORD": SECRET,
            "RUMORWATCH_KAFKA_CA": str(cert),
            "RUMORWATCH_REDIS": f"rediss://:{SECRET}@{tls}?ssl_ca_certs={cert}",
        }
        yield SimpleNamespace(env=env, plain=plain, mutual=mutual, tls=tls, cert=cert, key=key)


async def administer(address, script):
    """Do what Kafka's shell tools would with these lines."""
    async with Kafka(address, "", 1).admin() as admin:
        for words in filter(None, (shlex.split(line, True) for line in script.splitlines())):

            def given(flag, words=words):
                return [words[at + 1] for at, word in enumerate(words) if word == flag]

            if words[0] == "kafka-topics.sh":
                config = dict(each.split("=") for each in given("--config"))
                sizes = int(*given("--partitions")), int(*given("--replication-factor"))
                await admin.create_topics([NewTopic(*given("--topic"), *sizes, None, config)])
            for operation in given("--operation"):
                (flag,) = _RESOURCES.keys() & words
                resource = _RESOURCES[flag], *given(flag), _PREFIXED
                right = *given("--allow-principal"), "*", _OPERATIONS[operation], _ALLOW
                await admin._send_request(CreateAclsRequest(*resource, *right))


def replay_through(env, log):
    with background(["--log-format", "json", "up"], log, env) as up:
        wait_for_line(up, log, "Ready")
        results = [
            run("replay", STORY, env=env),
            run("watch", "--from-start", "--idle-exit", 8, env=env),
        ]
        results.append(run("doctor", env=env))
    assert last_revisions(rows(results[1])) == last_revisions(rows(run("score", STORY)))
    assert up.returncode == 0
    assert SECRET not in log.read_text() + "".join(each.stdout + each.stderr for each in results)


def test_runs_with_a_login_and_no_admin_rights_on_topics_made_from_its_list(
    secured, namespace, tmp_path
):
    env = secured.env | {"RUMORWATCH_NAMESPACE": namespace}
    assert "`rumorwatch topics` prints" in run("agent", env=env, status=1).stderr
    assert "`rumorwatch topics` prints" in run("doctor", env=env, status=1).stdout
    script = run("topics", "--partitions", 2, "--replication", 1, env=env).stdout
    assert SECRET not in script
    asyncio.run(administer(secured.plain, script))
    replay_through(env, log := tmp_path / "up.log")

    lines = [line for line in log.read_text().splitlines() if "The console is at" not in line]
    entries = [json.loads(line) for line in lines]
    assert {"streamer.cluster.agent", "streamer.cluster.worker"} <= {e["logger"] for e in entries}


def test_runs_with_a_client_certificate(secured, namespace, tmp_path):
    env = secured.env | {
        "RUMORWATCH_NAMESPACE": namespace,
        "RUMORWATCH_KAFKA": f"ssl://{secured.mutual}",
        "RUMORWATCH_KAFKA_USER": "",
        "RUMORWATCH_KAFKA_PASSWORD": "",
        "RUMORWATCH_KAFKA_CERT": str(secured.cert),
        "RUMORWATCH_KAFKA_KEY": str(secured.key),
    }
    replay_through(env, tmp_path / "up.log")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"KAFKA_PASSWORD": WRONG}, "refuses the user desk"),
        ({"KAFKA_CA": ""}, "set RUMORWATCH_KAFKA_CA"),
        ({"KAFKA_CA": "{key}"}, "must be PEM"),
        ({"KAFKA_MECHANISM": "scram-sha-512"}, "does not take SCRAM-SHA-512"),
        ({"KAFKA_CA": "", "KAFKA_USER": "", "KAFKA_PASSWORD": ""}, "RUMORWATCH_KAFKA_PROTOCOL"),
        ({"KAFKA_PROTOCOL": "plaintext"}, "takes no user"),
        ({"KAFKA": f"desk:{WRONG}@{LOOPBACK}"}, "the login goes in"),
        ({"REDIS": f"rediss://:{WRONG}@{{tls}}?ssl_ca_certs={{cert}}"}, "refuses us"),
        ({"REDIS": f"rediss://:{SECRET}@{{tls}}"}, "ssl_ca_certs"),
        ({"REDIS": f"redis://:{SECRET}@{{tls}}"}, "rediss://"),
        ({"REDIS": f"rediss://:{WRONG}/1@{{tls}}"}, "percent-encode"),
        ({"REDIS": f"rediss://:{SECRET}@{{tls}}?colour=red"}, "colour"),
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(secured, changes, cause):
    changed = {f"RUMORWATCH_{name}": text.format(**vars(secured)) for name, text in changes.items()}
    result = run("doctor", env=secured.env | changed, status=1)
    assert cause in (output := result.stdout + result.stderr)
    assert SECRET not in output
    assert WRONG not in output
