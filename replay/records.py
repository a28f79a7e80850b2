"""Records from a small file that a person keeps: CSV as spreadsheets save it, or JSON."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from model.errors import UserError
from model.messages import whole_characters
from replay.files import UnreadableError, named_file
from replay.tables import NoHeaderError, csv_rows

_PLAIN = re.compile(r"[A-Za-z][!-~]*")  # such as an address
_ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+", re.IGNORECASE)
# A whole number that went through a float or was grouped, or one that was guarded against that.
_DRESSED = re.compile(r"(\d+(?=\.0$)|\d{1,3}(?:,\d{3})+)(?:\.0)?|'(\d+)|=\"(\d+)\"")
_EXACT_DIGITS = 15
_INVISIBLE = re.compile(
    "[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
)  # pasted along unseen
_NOT_BLANK = re.compile(r"[^\s\ufeff]")

Record = dict[str, Any]


def read_text(path: Path) -> str:
    try:
        with named_file(str(path)) as file:
            if file.is_workbook():
                raise UserError(f"{path} is a workbook. Save it as CSV.")
            return file.read().decode(file.encoding())
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except UnreadableError as error:
        raise UserError(f"{path}: {error}.") from None


def is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def word(text: object) -> str:
    """Return a column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(text).lower())


def by_word(record: Record) -> Record:
    return {word(name): value for name, value in record.items() if name}


def cell(record: Record, name: str, place: str) -> str:
    try:
        return short_text("" if record.get(name) is None else str(record[name]), name)
    except ValueError as error:
        raise ValueError(f"{place}: {error}. Save it as text") from None


def short_text(given: str, name: str) -> str:
    """Return an id or a name without what a spreadsheet adds. Raises `ValueError` if it took."""
    if given.isalnum() or _PLAIN.fullmatch(given):
        return given
    text = _INVISIBLE.sub("", given).strip()
    if "\n" in text:
        raise ValueError(f"the {name} spans lines")
    if _ROUNDED.fullmatch(text):
        raise ValueError(f"a spreadsheet has rounded the {name} to {text}")
    if found := _DRESSED.fullmatch(text):
        text = re.sub(r"\D", "", found[found.lastindex or 0])
        if found[1] and len(text) > _EXACT_DIGITS:
            raise ValueError(f"a spreadsheet has rounded the {name} to {found[0]}")
    return text


def csv_records(text: str, columns: tuple[str, ...]) -> Iterator[tuple[str, Record]]:
    """Yield each row and its place. The header is the first line that has the first column."""
    lines = io.StringIO(text, newline=None)
    try:
        rows = csv_rows(lines, lambda names: word(columns[0]) in map(word, names), typed=True)
        for place, row in rows:
            if isinstance(row, ValueError):
                raise ValueError(f"{place}: {row}")
            yield place, row
    except NoHeaderError as error:
        raise ValueError(f"{error}. Begin with {','.join(columns)}") from None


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
