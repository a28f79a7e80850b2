"""Timing a command from a cold process to its exit, with its peak memory.

A child's peak starts from its parent's, so this file, run as a script, stands between the two.
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

COMMAND = [sys.executable, "-P", "-m", "streamer"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def time_command(
    arguments: Sequence[str | Path], variables: Mapping[str, str], output: Path = Path(os.devnull)
) -> Cost:
    """Run `rumorwatch` with these arguments, and its standard output going to a file."""
    command = [sys.executable, "-P", __file__, output, *COMMAND, *arguments]
    result = subprocess.run(command, env={**os.environ, **variables}, capture_output=True)
    if result.returncode:
        raise SystemExit(f"`{arguments[0]}` failed:\n{result.stderr.decode()}")
    return Cost(*json.loads(result.stdout))


def main(output: str, *command: str) -> None:
    with Path(output).open("wb") as stream:
        start = time.perf_counter()
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=stream)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(json.dumps(Cost(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)))
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
