"""How a command takes a request to stop."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager


def stop_as_for_ctrl_c() -> None:
    """So that child processes and temporary files are cleared away."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """For a service, which has no work to lose until its event loop takes the signals over.

    An import may swallow a KeyboardInterrupt, or turn it into an ImportError.
    """
    before = {
        number: signal.signal(number, lambda *_: os._exit(0))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
