"""SIGTERM at the worst moments. Each process sends it to itself."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.kafka

_PROGRAM = """
import os, signal, sys, time
from streamer.cli.main import main

def stop(*_):
    print("stopping", flush=True)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(1)

{moment}
main()
"""

# Python drops an exception that is raised in a finaliser, and its imports run many.
_IN_AN_IMPORT = """
class Finalised:
    __del__ = stop

def on_event(event, arguments):
    if event == "import" and arguments[0] == "streamer.cluster.connect":
        Finalised()

sys.addaudithook(on_event)
"""

_AS_FAUST_STARTS_ITS_THREAD = """
from mode.threads import WorkerThread

run = WorkerThread.run
WorkerThread.run = lambda thread: (stop(), run(thread))
"""

_WHEN_THE_GROUP_CANNOT_BE_LEFT = """
import asyncio
from aiokafka.consumer.group_coordinator import GroupCoordinator

async def join(*_):
    stop()
    await asyncio.Future()

GroupCoordinator._do_rejoin_group = join
"""


@pytest.mark.parametrize(
    ("role", "moment"),
    [
        *(pytest.param(role, _IN_AN_IMPORT, id=role) for role in ("agent", "worker", "console")),
        pytest.param("agent", _AS_FAUST_STARTS_ITS_THREAD, id="Faust"),
        pytest.param("agent", _WHEN_THE_GROUP_CANNOT_BE_LEFT, id="agent in a rebalance"),
        pytest.param("worker", _WHEN_THE_GROUP_CANNOT_BE_LEFT, id="worker in a rebalance"),
    ],
)
def test_a_process_stops_cleanly(cluster, tmp_path, role, moment):
    result = subprocess.run(
        [sys.executable, "-c", _PROGRAM.format(moment=moment), role],
        capture_output=True,
        text=True,
        timeout=60,
        env=os.environ | cluster.env | {"TMPDIR": str(tmp_path), "RUMORWATCH_PORT": "0"},
    )
    assert result.returncode == 0, result.stderr
    assert "stopping" in result.stdout
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.glob("tmp*"))
