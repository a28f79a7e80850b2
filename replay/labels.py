"""A user's file of thread labels: CSV, JSON Lines, or one JSON object from id to label."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from model.errors import UserError
from model.messages import VERACITIES, Veracity

_LABELS: dict[str, Veracity | None] = {veracity: veracity for veracity in VERACITIES}
_LABELS |= {"nonrumour": None, "nonrumor": None}
_ROUNDED = re.compile(r"\d[.,]\d+e\+\d+", re.IGNORECASE)

Record = dict[str, Any]


class Label(NamedTuple):
    veracity: Veracity | None
    event: str | None


def read_labels(path: Path) -> dict[str, Label]:
    """Return each thread's label. Any doubt is an error, since it would be trained on."""
    raw = path.read_bytes()
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    labels: dict[str, Label] = {}
    read = _json_records if text.lstrip().startswith(("{", "[")) else _csv_records
    try:
        for place, record in read(text):
            thread_id, label = _label({_word(k): v for k, v in record.items() if k}, place)
            if labels.setdefault(thread_id, label) != label:
                raise ValueError(f"{place}: thread {thread_id} already has another label or event")
    except (ValueError, csv.Error) as error:
        raise UserError(f"{path}: {error}.") from None
    return labels


def _word(text: object) -> str:
    return re.sub(r"[\W_]", "", str(text).lower())


def _label(record: Record, place: str) -> tuple[str, Label]:
    thread_id, event = (
        "" if record.get(name) is None else str(record[name]).strip()
        for name in ("threadid", "event")
    )
    if not thread_id or "label" not in record:
        raise ValueError(f"{place}: needs a thread_id and a label")
    if _ROUNDED.fullmatch(thread_id):
        raise ValueError(f"{place}: a spreadsheet has rounded {thread_id}. Save the ids as text")
    # Only spelling may vary: "true?" is a doubt, not a label.
    name = re.sub(r"[\s_-]", "", str(record["label"]).lower())
    if name not in _LABELS:
        raise ValueError(
            f"{place}: {record['label']!r} is not true, false, unverified or non-rumour"
        )
    return thread_id, Label(_LABELS[name], event or None)


def _csv_records(text: str) -> Iterator[tuple[str, Record]]:
    lines = io.StringIO(text, newline=None).readlines()
    # A spreadsheet may have a title above its header.
    top = next((n for n, line in enumerate(lines) if "threadid" in _word(line)), None)
    if top is None:
        raise ValueError("no line names the columns. Begin with thread_id,label")
    delimiter = max(",;\t|", key=lines[top].count)
    rows = csv.DictReader(lines[top:], delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        if any(isinstance(cell, str) and cell.strip() for cell in row.values()):
            yield f"line {top + rows.line_num}", row


def _json_records(text: str) -> Iterator[tuple[str, Record]]:
    decoder, position, line = json.JSONDecoder(), 0, 1
    while start := re.compile(r"\S").search(text, position):
        value, end = decoder.raw_decode(text, start.start())
        line += text.count("\n", position, end)
        position = end
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise ValueError(f"line {line}: not a JSON object")
            if {"threadid", "label"}.intersection(map(_word, record)):
                yield f"line {line}", record
            else:
                yield from (
                    (f"thread {k}", {"thread_id": k, "label": v}) for k, v in record.items()
                )
