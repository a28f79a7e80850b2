"""The compose files, as far as they can be tried without a Docker engine."""

import json
import shutil
import subprocess

import pytest

from tests.helpers import ROOT, unavailable, wait_for


def compose_services(*files):
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            version = subprocess.run([*command, "version"], capture_output=True, text=True)
            if version.returncode == 0 and "Docker Compose" in version.stdout:
                options = [f"--file={ROOT / 'docker' / file}" for file in files]
                config = subprocess.check_output([*command, *options, "config", "--format=json"])
                return json.loads(config)["services"]
    return unavailable("Docker Compose 2 or newer not installed")


def test_ports_are_on_loopback_and_lasting_services_have_health_checks_and_volumes():
    services = compose_services("compose.yaml")
    assert set(services) == {"kafka", "redis", "agent", "worker", "console", "replay"}
    hosts = [port["host_ip"] for each in services.values() for port in each.get("ports", [])]
    assert hosts == ["127.0.0.1"] * 3
    assert all("healthcheck" in services[name] for name in services.keys() - {"replay"})
    assert all(each["volumes"] for each in services.values())


def test_gpu_override_gives_agent_and_worker_a_gpu_and_keeps_their_addresses():
    services = compose_services("compose.yaml", "compose.gpu.yaml")
    for name in ("agent", "worker"):
        (device,) = services[name]["deploy"]["resources"]["reservations"]["devices"]
        assert device["capabilities"] == ["gpu"]
        assert services[name]["environment"]["RUMORWATCH_KAFKA"] == "kafka:19092"


@pytest.mark.kafka
@pytest.mark.corpora
def test_command_lines_and_health_checks_of_the_compose_file_work(cluster, tmp_path):
    services = compose_services("compose.yaml")
    cluster.env["RUMORWATCH_TOKEN"] = "a-token-for-a-test"
    for name in ("agent", "worker", "console", "replay"):
        given = {key for key, value in services[name]["environment"].items() if value}
        assert given - {"RUMORWATCH_HOST", "RUMORWATCH_CONSOLE_URL"} <= cluster.env.keys()

        def local(word, name=name):
            return word.replace("/tmp/alive", str(tmp_path / name))

        if check := services[name].get("healthcheck"):
            probe = ["sh", "-c", local(check["test"][1])]
            assert subprocess.run(probe, capture_output=True).returncode != 0
        cluster.start(*map(local, services[name]["command"]))
        if check:
            wait_for(lambda probe=probe: subprocess.run(probe, capture_output=True).returncode == 0)
    assert len(cluster.read(at_least=28 * 28)) == 28 * 28
