"""The rows of a table, from CSV as spreadsheets save it or from a workbook."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, time
from itertools import islice, zip_longest
from typing import IO

from model.errors import BadMessageError
from model.messages import MAX_MESSAGE_BYTES


class Cells(dict[str, str]):
    """A row, by the names of its columns."""


Row = tuple[str, Cells | BadMessageError]  # after its place
IsHeader = Callable[[Sequence[str]], bool]

_TITLE_ROWS = 100
_DELIMITERS = ",;\t|"
_EXACT_NUMBERS = 1e15  # a spreadsheet keeps 15 digits
_GUARDED = re.compile(r"^'(?=\s*[=+@-])")  # against being taken for a formula
_UNDECODED = re.compile("[\ud800-\udfff]")
_CUT = "the file stops in the middle of a row. If that row is whole, end it with a line break"

csv.field_size_limit(MAX_MESSAGE_BYTES)


class NoHeaderError(ValueError):
    def __init__(self, top: Iterable[Sequence[str]]) -> None:
        super().__init__("no line names the columns")
        self.likeliest = max(([cell for cell in row if cell] for row in top), key=len, default=[])


def csv_rows(lines: Iterator[str], is_header: IsHeader, typed: bool = False) -> Iterator[Row]:
    """There may be a title above the header. In a file `typed` by hand, any row may be short."""
    top: list[list[str]] = []
    for line in islice(lines, _TITLE_ROWS):
        line = line.lstrip("\ufeff")[: csv.field_size_limit()]
        delimiter = max(_DELIMITERS, key=line.count)
        top.append(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        if is_header(top[-1]):
            rows = _split(lines, delimiter, len(top[-1]), len(top) + 1, typed)
            yield from _named(top[-1], rows, "line")
            return
    if any(map(any, top)):
        raise NoHeaderError(top)


def _split(
    lines: Iterator[str], delimiter: str, width: int, number: int, ragged: bool
) -> Iterator[tuple[int, list[str] | BadMessageError]]:
    """A stray quote costs its own line at most: the lines that it swallowed are read again."""
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line.lstrip("\ufeff")

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=delimiter, skipinitialspace=True, strict=True
            ):
                # Much TSV has no quoting, and two texts' quotation marks may pair up.
                if (
                    delimiter == "\t"
                    and taken[1:]
                    and all(t.count("\t") + 1 == width for t in taken)
                ):
                    raise csv.Error
                short = len(cells) < width and any(map(str.strip, cells))
                if short and not ragged and not taken[-1].endswith("\n"):
                    yield number, BadMessageError(_CUT)
                elif all(map(str.isascii, taken)) or not any(map(_UNDECODED.search, taken)):
                    yield number, cells
                else:
                    yield number, BadMessageError("it is in another encoding. Pass --encoding")
                ragged |= short
                number += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            cells = taken[0].rstrip("\n").split(delimiter)
            unquoted = taken[0].count('"') % 2 == 0 and sum('"' in cell for cell in cells) == 1
            if "limit" in str(error) and not taken[1:]:
                yield number, BadMessageError("over the limit of 512 KiB for a cell")
            elif len(cells) == width and (delimiter == "\t" or unquoted):
                yield number, cells
            else:
                yield number, BadMessageError("a quote is not closed, or not doubled")
            again.extendleft(reversed(taken[1:]))
            number += 1
            taken.clear()


def workbook_rows(
    stream: IO[bytes], is_header: IsHeader, passed_over: Callable[[str], None]
) -> Iterator[Row]:
    """Yield the rows of every sheet that has a header, and name the other sheets."""
    from python_calamine import CalamineWorkbook

    book, others, found = CalamineWorkbook.from_filelike(stream), {}, False
    for name in book.sheet_names:
        if not (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height:
            continue
        rows, top = enumerate(([*map(_text, row)] for row in sheet.iter_rows()), start=1), []
        for _, cells in islice(rows, _TITLE_ROWS):
            if is_header(cells):
                yield from _named(cells, rows, f"sheet {name}, row")
                found = True
                break
            top.append(cells)
        else:
            others[name] = top
    if others and not found:
        raise NoHeaderError(row for top in others.values() for row in top)
    for name in others:
        passed_over(name)


def _text(cell: object) -> str:
    if isinstance(cell, float | int) and not isinstance(cell, bool):
        if abs(cell) >= _EXACT_NUMBERS:
            return f"{cell:.5E}"
        return str(cell if cell % 1 else int(cell))
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _named(
    header: list[str], rows: Iterable[tuple[int, list[str] | BadMessageError]], unit: str
) -> Iterator[Row]:
    names = [name.strip() for name in header]
    # Of two columns with one name, the second is one that nobody knows.
    first = {name: n for n, name in reversed([*enumerate(names)])}
    names = [name if first[name] == n else f"{name} (2)" for n, name in enumerate(names)]
    for number, cells in rows:
        place = f"{unit} {number}"
        if isinstance(cells, BadMessageError):
            yield place, cells
        elif "".join(cells[len(names) :]).strip():
            yield place, BadMessageError("more cells than columns. Put its text in quotes")
        elif any(map(str.strip, cells)) and cells != header:  # joined files repeat the header
            if "'" in "".join(cells):
                cells = [_GUARDED.sub("", cell) if cell[:1] == "'" else cell for cell in cells]
            yield place, Cells(zip_longest(names, cells[: len(names)], fillvalue=""))
