"""Writing results as they come, in any amount."""

import csv
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

from rich.cells import cell_len, set_cell_size

from streamer.output.cells import spreadsheet_cell, terminal_cell
from streamer.output.views import Item, Row, View

_MIN_TEXT = 20


class CsvWriter:
    def __init__(self, stream: TextIO, *, has_header: bool = False) -> None:
        self._writer = csv.writer(stream)
        self._has_header = has_header

    def __call__(self, rows: Sequence[Row]) -> None:
        if rows and not self._has_header:
            self._writer.writerow(rows[0])
            self._has_header = True
        self._writer.writerows(map(spreadsheet_cell, row.values()) for row in rows)


class TableWriter:
    """Columns widen as needed, and a last one named `text` is cut at the terminal's edge."""

    def __init__(self) -> None:
        self._widths: list[int] = []

    def __call__(self, rows: Sequence[Row]) -> None:
        if not rows:
            return
        header = list(rows[0])
        lines = [[terminal_cell(value) for value in row.values()] for row in rows]
        if not self._widths:
            lines.insert(0, header)
            self._widths = [0] * len(header)
        self._widths = [
            max(width, *map(cell_len, column))
            for width, column in zip(self._widths, zip(*lines, strict=True), strict=True)
        ]
        if header[-1] == "text":
            used = sum(width + 2 for width in self._widths[:-1])
            self._widths[-1] = max(_MIN_TEXT, shutil.get_terminal_size().columns - used)
        for line in lines:
            print("  ".join(map(_fitted, line, self._widths)).rstrip())


def _fitted(cell: str, width: int) -> str:
    if cell_len(cell) > width:
        return set_cell_size(cell, width - 1) + "…"
    return set_cell_size(cell, width)


def to_stdout(view: View[Item], format_name: str) -> Callable[[Sequence[Item]], None]:
    """Return a function that writes items in `jsonl`, `csv` or `table`, and flushes them."""
    write_csv, write_table = CsvWriter(sys.stdout), TableWriter()

    def write(items: Sequence[Item]) -> None:
        if format_name == "jsonl":
            sys.stdout.buffer.writelines(view.json(item) + b"\n" for item in items)
        elif format_name == "csv":
            write_csv([view.csv(item) for item in items])
        else:
            write_table([view.table(item) for item in items])
        sys.stdout.flush()

    return write


def save_csv(rows: Sequence[Row], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        CsvWriter(stream)(rows)


def markdown_table(rows: Sequence[Row]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *(map(terminal_cell, row.values()) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
