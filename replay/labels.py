"""A user's file of thread labels: CSV, JSON Lines, or one JSON object from id to label."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from model.errors import UserError
from model.messages import VERACITIES, Veracity
from replay.records import Record, by_word, cell, csv_records, is_json, json_records, read_text

_LABELS: dict[str, Veracity | None] = {veracity: veracity for veracity in VERACITIES}
_LABELS |= {"nonrumour": None, "nonrumor": None}


class Label(NamedTuple):
    veracity: Veracity | None
    event: str | None


def read_labels(path: Path) -> dict[str, Label]:
    """Return each thread's label. Any doubt is an error, since it would be trained on."""
    text = read_text(path)
    labels: dict[str, Label] = {}
    records = _json_labels(text) if is_json(text) else csv_records(text, ("thread_id", "label"))
    try:
        for place, record in records:
            thread_id, label = _label(by_word(record), place)
            if labels.setdefault(thread_id, label) != label:
                raise ValueError(f"{place}: thread {thread_id} already has another label or event")
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: {error}.") from None
    return labels


def _label(record: Record, place: str) -> tuple[str, Label]:
    thread_id, event = cell(record, "threadid", place), cell(record, "event", place)
    if not thread_id or "label" not in record:
        raise ValueError(f"{place}: needs a thread_id and a label")
    # Only spelling may vary: "true?" is a doubt, not a label.
    name = re.sub(r"[\s_-]", "", str(record["label"]).lower())
    if name not in _LABELS:
        raise ValueError(
            f"{place}: {record['label']!r} is not true, false, unverified or non-rumour"
        )
    return thread_id, Label(_LABELS[name], event or None)


def _json_labels(text: str) -> Iterator[tuple[str, Record]]:
    for place, record in json_records(text):
        if by_word(record).keys() & {"threadid", "label"}:
            yield place, record
        else:
            yield from ((f"thread {k}", {"thread_id": k, "label": v}) for k, v in record.items())
