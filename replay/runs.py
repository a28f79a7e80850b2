"""Letting each stage of reading work on a run of records before the next stage has its turn."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")

_RUN = 64


def in_runs(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the same items, and then any error, but draw several at a time.

    A record at a time through all the stages is more code than a processor's caches hold, and
    takes half as long again.
    """
    remaining = iter(items)
    while True:
        run: list[Item] = []
        try:
            run.extend(islice(remaining, _RUN))
        except Exception:
            yield from run
            raise
        if not run:
            return
        yield from run
