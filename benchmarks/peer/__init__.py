"""The peer: what a good engineer would build in a day, on Quix Streams and a stock MiniLM.

It shares our text cleaning, stance layer, head and decision rule, so that the comparison is of
pipelines. Those were trained on another encoder, so its probabilities are good only for timing.
It takes posts in time order, and knows no revision, edit, deletion, language or finding.
"""

import sys
from pathlib import Path

from streamer.local.supervisor import Supervisor
from streamer.settings import Settings


def start_peer(encoder: Path, supervisor: Supervisor, settings: Settings) -> None:
    for stage, arguments in (("reading", [encoder]), ("tracking", [])):
        command = [sys.executable, "-m", f"{__name__}.{stage}", *arguments]
        supervisor.start(f"the peer's {stage}", command, None, settings.as_environment())
