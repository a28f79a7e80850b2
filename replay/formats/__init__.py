"""The third stage of reading: one module a platform, and the choice between them."""

from collections.abc import Iterator
from typing import Any

from model.errors import BadMessageError
from replay.dialect import Dialect
from replay.formats import bluesky, jetstream, mastodon, reddit, x_v1, x_v2
from replay.formats.columns import Columns
from replay.formats.items import Format, Item, Record
from replay.tables import Cells

PLATFORMS: dict[str, Format] = {
    "jetstream": jetstream,
    "reddit": reddit,
    "x-v1": x_v1,
    "x-v2": x_v2,
    "mastodon": mastodon,
    "bluesky": bluesky,
}
# Where APIs and people put a list of records.
_LISTS = ("data", "posts", "statuses", "results", "tweets", "comments", "items", "records")
# What a record of another shape raises in a format.
MISSHAPEN = (KeyError, TypeError, AttributeError, ValueError, IndexError, OverflowError)


class Formats:
    """Each record is recognised by itself, so a file may mix them."""

    def __init__(self, dialect: Dialect) -> None:
        self.columns, self._told = Columns(dialect.column), dialect.format
        self._of_table: dict[tuple[str, ...], str | None] = {}

    def items(self, record: Any) -> Iterator[Item | BadMessageError]:
        if type(record) is Cells:
            if (names := tuple(record)) not in self._of_table:
                self._of_table[names] = self._platform(record)
            name = self._of_table[names]
            yield from _read(name, record) if name else [self.columns.read(record)]
        elif isinstance(record, list):
            for each in record:
                yield from self.items(each)
        elif not isinstance(record, dict):
            yield BadMessageError("not a JSON object")
        elif name := self._platform(record):
            yield from _read(name, record)
        elif "id" not in record and (lists := [k for k in _LISTS if type(record.get(k)) is list]):
            for key in lists:
                yield from self.items(record[key])
        else:
            yield self.columns.read(record)

    def _platform(self, record: Record) -> str | None:
        if self._told == "posts" or self.columns.were_named_for(record):
            return None
        if self._told in PLATFORMS:
            is_list = any(type(record.get(key)) is list for key in _LISTS)
            return None if is_list and not PLATFORMS[self._told].recognises(record) else self._told
        if "thread_id" in record:
            return None
        for name, platform in PLATFORMS.items():
            if platform.recognises(record):
                return name
        return None


def _read(name: str, record: Record) -> Iterator[Item | BadMessageError]:
    try:
        for part in PLATFORMS[name].parts(record):
            try:
                yield from PLATFORMS[name].read(part)
            except MISSHAPEN as error:
                yield _misshapen(name, error)
    except MISSHAPEN as error:
        yield _misshapen(name, error)


def _misshapen(name: str, error: Exception) -> BadMessageError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else "a field has the wrong type"
    return error if isinstance(error, BadMessageError) else BadMessageError(f"as {name}, {cause}")
