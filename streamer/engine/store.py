"""What the engine asks of a store. Every call is a fixed number of round trips.

A store holds bytes and knows nothing of what they mean. For each partition it has a head, an
outbox, a queue of due threads for each feed, and threads. A thread has named fields, and named
groups of sorted members.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from model.times import DAY, MAX_AGE

# Counted from a thread's last change. The extra day covers a duplicate that is taken just in time.
KEEP = MAX_AGE + DAY


class ConflictError(Exception):
    """Another process has written the partition since its head was read."""


class Field(NamedTuple):
    thread: bytes
    name: bytes


class Group(NamedTuple):
    thread: bytes
    name: bytes


class Page(NamedTuple):
    """A group's first members, of those that sort after `after`."""

    group: Group
    limit: int
    after: bytes = b""


@dataclass
class Changes:
    """One transaction. Threads are erased first, and those in `fields` are kept for `KEEP`."""

    head: bytes = b""
    outbox: bytes = b""
    erased: set[bytes] = field(default_factory=set)
    fields: dict[Field, bytes] = field(default_factory=dict)
    # True adds a member and False removes it. A member is not empty, and has no byte 255.
    members: dict[Group, dict[bytes, bool]] = field(default_factory=dict)
    # For each feed and thread id: when it is next due, or None to take it off the queue.
    # A feed's queue is kept for `KEEP` after it was last named here.
    due: dict[tuple[str, str], int | None] = field(default_factory=dict)


class Store(Protocol):
    def head(self, partition: int) -> bytes | None: ...

    def outbox(self, partition: int) -> bytes: ...

    def get(self, partition: int, fields: Sequence[Field]) -> list[bytes | None]: ...

    def members(self, partition: int, pages: Sequence[Page]) -> list[list[bytes]]:
        """Return each page's members in order."""

    def due(self, partition: int, feed: str, until: int, limit: int) -> list[str]:
        """Return the threads that are due by `until`, inclusive, earliest first."""

    def commit(self, partition: int, expected_head: bytes | None, changes: Changes) -> None:
        """Apply all the changes, or none and raise `ConflictError` if the head is another."""

    def expire(self, partition: int) -> None:
        """Drop some of what has been kept for long enough, unless the store does so itself."""
