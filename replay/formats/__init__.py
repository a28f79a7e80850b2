"""The third stage of reading: one module a platform, and the choice between them."""

from collections.abc import Iterator
from typing import Any

from model.errors import BadMessageError
from replay.dialect import Dialect
from replay.formats import bluesky, jetstream, mastodon, reddit, x_v1, x_v2
from replay.formats.columns import ABSENT, Columns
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
_WRAPPERS = (
    *("data", "posts", "statuses", "results", "tweets", "comments", "items", "records"),
    *("messages", "things", "status", "context"),
)
_PROSE = ("text", "title")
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
                self._of_table[names] = self._platform(_as_platforms_write(record))
            if name := self._of_table[names]:
                yield from self._read(name, _as_platforms_write(record))
            else:
                yield self.columns.read(record)
        elif isinstance(record, list):
            for each in record:
                yield from self.items(each)
        elif not isinstance(record, dict):
            yield BadMessageError("not a JSON object")
        elif name := self._platform(record):
            yield from self._read(name, record)
        elif inner := _inside(record):
            yield from self.items(inner)
        else:
            yield self.columns.read(record)

    def _platform(self, record: Record) -> str | None:
        if self._told in PLATFORMS:
            is_wrapper = _inside(record) and not PLATFORMS[self._told].recognises(record)
            return None if is_wrapper else self._told
        if self._told == "posts" or "thread_id" in record:
            return None
        for name, platform in PLATFORMS.items():
            if platform.recognises(record):
                return name
        return None

    def _read(self, name: str, record: Record) -> Iterator[Item | BadMessageError]:
        try:
            for part in PLATFORMS[name].parts(record):
                try:
                    named = self.columns.named_in(part)
                    for item in PLATFORMS[name].read(named | part if named else part):
                        yield item | named if named and isinstance(item, dict) else item
                except MISSHAPEN as error:
                    yield _misshapen(name, error)
        except MISSHAPEN as error:
            yield _misshapen(name, error)


def _as_platforms_write(row: Cells) -> Record:
    return {
        name.lower().replace(" ", "_"): ""
        if cell in ABSENT and name.lower() not in _PROSE
        else cell
        for name, cell in row.items()
    }


def _inside(record: Record) -> list[Any]:
    """Return the records that an object only wraps."""
    if isinstance(ids := record.get("id"), dict):  # a table by columns, as pandas writes one
        columns = {name: column for name, column in record.items() if isinstance(column, dict)}
        return [{name: column.get(row) for name, column in columns.items()} for row in ids]
    if ids is not None or "text" in record:
        return []
    wrapped = [record[key] for key in _WRAPPERS if isinstance(record.get(key), list | dict)]
    by_id = all(isinstance(each, dict) for each in record.values())
    return wrapped or ([*record.values()] if by_id else [])


def _misshapen(name: str, error: Exception) -> BadMessageError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else "a field has the wrong type"
    return error if isinstance(error, BadMessageError) else BadMessageError(f"as {name}, {cause}")
