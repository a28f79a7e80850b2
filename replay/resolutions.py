"""A user's file of resolutions, as CSV or JSON."""

import csv
import logging
from pathlib import Path

from model.errors import UserError
from model.messages import validate
from model.resolutions import Resolution
from replay.records import (
    Record,
    by_word,
    cell,
    csv_records,
    is_json,
    json_records,
    read_text,
    word,
)

_COLUMNS = ("id", "claim", "label", "resolved_at")
_FIELDS = {word(name): name for name in Resolution.model_fields}
_PROSE = ("claim", "note")

log = logging.getLogger(__name__)


def read_resolutions(path: Path | None, feed: str | None) -> list[Resolution]:
    """Any doubt is an error, since these set labels. With a `feed`, all are put in it."""
    text = read_text(path) if path else ""
    resolutions, revisions, unknown = [], dict[object, int](), set[str]()
    try:
        records = json_records(text) if is_json(text) else csv_records(text, _COLUMNS)
        for place, record in records if text.strip() else ():
            if any(map(str.strip, record.get(None, ()))):  # type: ignore[call-overload]
                raise ValueError(f"{place}: more cells than columns. Put the claim in quotes")
            resolution = _resolution(by_word(record), place)
            resolution.feed = feed or resolution.feed
            # Of two lines that nothing else orders, the later corrects the earlier.
            key = resolution.feed, resolution.id, resolution.resolved_at
            revisions[key] = resolution.revision = resolution.revision or revisions.get(key, -1) + 1
            resolutions.append(resolution)
            unknown |= by_word(record).keys() - _FIELDS.keys()
    except (ValueError, csv.Error, RecursionError) as error:
        raise UserError(f"{path}: {str(error).rstrip('.')}.") from None
    if unknown:
        log.warning("%s: ignoring %s", path, ", ".join(sorted(unknown)))
    return resolutions


def _resolution(record: Record, place: str) -> Resolution:
    fields = {}
    for key in record.keys() & _FIELDS.keys():
        value = record[key]
        if isinstance(value, str):
            value = value.strip() if key in _PROSE else cell(record, key, place)
        fields[_FIELDS[key]] = value
    try:
        return validate(Resolution, fields)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
