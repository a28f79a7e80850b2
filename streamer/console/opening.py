"""A console for a command: its port, its folder, its server, and the address that it prints."""

import fcntl
import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from streamer.console.address import public_url
from streamer.console.app import serving
from streamer.console.desk import Desk
from streamer.settings import Settings


@contextmanager
def claimed(folder: Path) -> Iterator[bool]:
    """Make a private folder, and say whether this process has it to itself."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            alone = True
        except BlockingIOError:
            alone = False
        yield alone


@contextmanager
def open_console(
    settings: Settings,
    listener: socket.socket,
    folder: Path | None,
    title: str,
    ledger: Path | None = None,
) -> Iterator[Desk]:
    """What is given no place is not kept once it is closed."""
    url = public_url(settings, listener)
    with (
        TemporaryDirectory() as temporary,
        closing(
            Desk(
                settings, folder or Path(temporary), url, title, ledger or Path(temporary, "ledger")
            )
        ) as desk,
        serving(desk, listener),
    ):
        yield desk


def announce(desk: Desk, *, stdout_is_free: bool = True) -> None:
    stream, link = sys.stdout if stdout_is_free else sys.stderr, desk.url
    if token := desk.settings.token:
        # Anything but a terminal is likely to be a log.
        link += "/?" + urlencode({"token": token if stream.isatty() else "YOUR_TOKEN"})
    print(f"The console is at {link}", file=stream, flush=True)
