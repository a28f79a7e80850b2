"""Keeping a user's text as text, in a terminal and in a spreadsheet."""

import re
from datetime import datetime

# Control characters move the cursor, and direction overrides reorder the columns after them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")
_FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def terminal_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "-" if value is None else printable(str(value))


def spreadsheet_cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return "'" + value
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return round(value, 4) if isinstance(value, float) else value
