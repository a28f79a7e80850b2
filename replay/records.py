"""Records from a small file that a person keeps: CSV as spreadsheets save it, or JSON."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from model.errors import UserError
from model.messages import whole_characters

_ROUNDED = re.compile(r"\d[.,]\d+e\+\d+", re.IGNORECASE)
_INVISIBLE = re.compile(
    "[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
)  # pasted along unseen
_NOT_BLANK = re.compile(r"[^\s\ufeff]")

Record = dict[str, Any]


def read_text(path: Path) -> str:
    raw = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as UTF-8.") from None


def is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def word(text: object) -> str:
    """Return a column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(text).lower())


def by_word(record: Record) -> Record:
    return {word(name): value for name, value in record.items() if name}


def cell(record: Record, name: str, place: str) -> str:
    """Return a field as text. Raises `ValueError` for an id that has lost digits."""
    given = "" if record.get(name) is None else str(record[name])
    text = _INVISIBLE.sub("", given).strip()
    if "\n" in text:
        raise ValueError(f"{place}: the {name} spans lines. Close its quotes")
    if _ROUNDED.fullmatch(text):
        raise ValueError(f"{place}: a spreadsheet has rounded {text}. Save the ids as text")
    return re.sub(r"^(\d{1,15})\.0$", r"\1", text)  # a whole number that went through a float


def csv_records(text: str, columns: tuple[str, ...]) -> Iterator[tuple[str, Record]]:
    """Yield each row and its place. The header is the first line that has the first column."""
    lines = io.StringIO(text, newline=None).readlines()
    # A spreadsheet may have a title above its header.
    cells = (map(word, re.split(r"[,;\t|]", line)) for line in lines)
    top = next((n for n, names in enumerate(cells) if word(columns[0]) in names), None)
    if top is None:
        raise ValueError(f"no line names the columns. Begin with {','.join(columns)}")
    delimiter = max(",;\t|", key=lines[top].count)
    rows = csv.DictReader(lines[top:], delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        if any(isinstance(value, str) and value.strip() for value in row.values()):
            yield f"line {top + rows.line_num}", row


def json_records(text: str) -> Iterator[tuple[str, Record]]:
    """Yield each object and its place, from JSON Lines or arrays."""
    text = whole_characters(text.encode(errors="replace")).decode()
    decoder, position, line = json.JSONDecoder(), 0, 1
    while start := _NOT_BLANK.search(text, position):
        value, end = decoder.raw_decode(text, start.start())
        line += text.count("\n", position, end)
        position = end
        for number, record in enumerate(value if isinstance(value, list) else [value], start=1):
            place = f"item {number}" if isinstance(value, list) else f"line {line}"
            if not isinstance(record, dict):
                raise ValueError(f"{place}: not a JSON object")
            yield place, record
