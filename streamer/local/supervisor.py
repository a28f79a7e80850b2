"""Child processes: started one by one, watched together, and stopped in reverse."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from model.errors import UserError
from streamer.settings import Settings

_START_SECONDS = 600  # a first start may have to download an encoder
_STOP_SECONDS = 30
_PR_SET_PDEATHSIG = 1

_libc = ctypes.CDLL(None)


class Supervisor(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._children: list[tuple[str, subprocess.Popen[bytes], Path | None]] = []

    def start(
        self,
        name: str,
        command: Sequence[str | Path],
        log: Path | None = None,
        variables: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        """Start a child that writes to `log`, or else to our standard error."""
        output = self.enter_context(log.open("wb")) if log else sys.stderr
        # In a session of its own it misses Ctrl-C, so that Kafka outlives those that use it.
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, **(variables or {})},
            cwd=cwd,
            start_new_session=True,
            preexec_fn=_stop_with_parent if sys.platform == "linux" else None,
        )
        self.callback(_stop, child)
        self._children.append((name, child, log))

    def start_engine(self, settings: Settings) -> None:
        self.start_roles(settings, "agent", "worker")

    def start_roles(self, settings: Settings, *roles: str) -> None:
        """Start commands of ours, and wait until all are at work."""
        folder = Path(self.enter_context(TemporaryDirectory()))
        for role in roles:
            # -P keeps a user's own model.py, in the current folder, from being imported.
            command = [sys.executable, "-P", "-m", "streamer", role, "--heartbeat"]
            self.start(f"the {role}", [*command, folder / role], None, settings.as_environment())
        self.wait_until(
            lambda: all((folder / role).exists() for role in roles), f"the {' or '.join(roles)}"
        )

    def child(self, name: str) -> subprocess.Popen[bytes]:
        return next(child for each, child, _ in self._children if each == name)

    def check(self) -> None:
        """Raise if a child has ended."""
        for name, child, log in self._children:
            if (status := child.poll()) is not None:
                where = f"in {log}" if log else "above"
                raise UserError(f"{name} stopped with status {status}. Its log is {where}.")

    def wait_until(self, ready: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise UserError(f"{what} did not answer within {_START_SECONDS} seconds.")
            time.sleep(0.1)

    def watch(self) -> None:
        """Run until interrupted, or until a child ends."""
        while True:
            self.check()
            time.sleep(0.2)


def _stop_with_parent() -> None:
    """Have Linux stop this child even when its parent is killed outright."""
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(_STOP_SECONDS)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        child.kill()
        child.wait()
