"""A user's file of resolutions, as CSV, JSON or ClaimReview."""

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from model.errors import UserError
from model.messages import validate
from model.resolutions import Resolution
from replay.claimreview import is_claimreview, reviews
from replay.dates import Dates
from replay.dialect import Dialect
from replay.records import (
    Record,
    by_word,
    csv_records,
    is_json,
    json_records,
    read_text,
    short_text,
    word,
)
from replay.report import counted

_COLUMNS = ("id", "claim", "label", "resolved_at")
_FIELDS = {word(name): name for name in Resolution.model_fields}
_PROSE = ("claim", "note")
_TIMES = ("resolvedat", "validuntil")

log = logging.getLogger(__name__)


def read_resolutions(
    path: Path | None, feed: str | None, hours: float | None = None
) -> list[Resolution]:
    """Any doubt is an error, since these set labels. With a `feed`, all are put in it."""
    text = read_text(path) if path else ""
    resolutions, revisions, unknown = [], dict[object, int](), set[str]()
    left_out = Counter[str]()
    try:
        records = [(place, by_word(record)) for place, record in _records(text, left_out)]
        dates = Dates(Dialect(), (named.get(key) for _, named in records for key in _TIMES))
        for place, named in records:
            try:
                resolution = _resolution(named | _times(named, dates), hours)
            except ValueError as error:
                raise ValueError(f"{place}: {error}") from None
            resolution.feed = feed or resolution.feed
            # Of two lines that nothing else orders, the later corrects the earlier.
            key = resolution.feed, resolution.id, resolution.resolved_at
            revisions[key] = resolution.revision = resolution.revision or revisions.get(key, -1) + 1
            resolutions.append(resolution)
            unknown |= named.keys() - _FIELDS.keys()
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: {str(error).rstrip('.')}.") from None
    if unknown:
        log.warning("%s: ignoring %s", path, ", ".join(sorted(unknown)))
    for cause, count in left_out.most_common():
        log.warning("%s: left out %s %s", path, counted(count, "review"), cause)
    return resolutions


def _records(text: str, left_out: Counter[str]) -> Iterator[tuple[str, Record]]:
    if not is_json(text):
        yield from csv_records(text, _COLUMNS) if text.strip() else ()
        return
    for place, record in json_records(text):
        if not is_claimreview(record):
            yield place, record
            continue
        # These are other people's, and one that is faulty should not keep thousands out.
        for rating, fields in reviews(record):
            try:
                if not fields["label"]:
                    raise ValueError(f"{rating[:80]!r} is not plainly true, false or unverified")
                _resolution(by_word(fields))
                yield place, fields
            except ValueError as error:
                left_out[f"({error})"] += 1


def _times(record: Record, dates: Dates) -> dict[str, datetime]:
    """A spreadsheet respells times as it saves them. No flag settles a doubt about these."""
    times = {}
    for key in _TIMES:
        if isinstance(given := record.get(key), str) and (text := short_text(given, _FIELDS[key])):
            try:
                times[key] = dates.parse(text)
            except (ValueError, UserError):
                raise ValueError(
                    f"{_FIELDS[key]}: {text[:40]!r} is not plainly one time. "
                    "Write it as 2015-01-07T11:12:00Z"
                ) from None
    return times


def _resolution(record: Record, hours: float | None = None) -> Resolution:
    fields = {}
    for key in record.keys() & _FIELDS.keys():
        value = record[key]
        if isinstance(value, str):
            try:
                value = value.strip() if key in _PROSE else short_text(value, key)
            except ValueError as error:
                raise ValueError(f"{error}. Save it as text") from None
        fields[_FIELDS[key]] = value
    resolution = validate(Resolution, fields)
    if hours is None or resolution.withdrawn or resolution.valid_until:
        return resolution
    return validate(Resolution, fields | {"valid_until": resolution.at + timedelta(hours=hours)})
