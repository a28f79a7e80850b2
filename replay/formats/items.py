"""What a format makes of a record."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

Record = dict[str, Any]
Fields = dict[str, Any]  # a post's, not yet checked, with its times as they were spelt


class Skipped(NamedTuple):
    """A sound record that is no post."""

    kind: str  # in the plural, as the report lists it


class Carried(NamedTuple):
    """A post that came along inside another. It counts once, and only if it has no own record."""

    fields: Fields


class Renamed(NamedTuple):
    """X gives each edit a new id."""

    id: str
    original: str


class Account(NamedTuple):
    """An account has gone, with every post whose id has this start, or it has come back."""

    prefix: str
    removed: bool
    at: int


Item = Fields | Skipped | Carried | Renamed | Account


class Format(Protocol):
    def recognises(self, record: Record) -> bool: ...

    def parts(self, record: Record) -> Iterable[Record]:
        """Take a page or a tree apart, so that one bad post in it costs no other."""

    def read(self, part: Record) -> Iterable[Item]: ...
