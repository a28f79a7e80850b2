"""The second stage of reading: the records in a file, whether it is JSON, CSV or a workbook."""

import codecs
import io
import re
from array import array
from collections.abc import Iterator
from itertools import accumulate
from typing import IO, Any

import ijson
from pydantic_core import from_json

from model.errors import BadMessageError
from model.messages import whole_characters
from replay.dialect import Dialect
from replay.files import File, UnreadableError
from replay.formats.items import Skipped
from replay.tables import IsHeader, csv_rows, workbook_rows

Placed = tuple[str, Any]  # a record, a `BadMessageError` or a `Skipped`, after its place

_LINE = 32 * 2**20  # a page of an API's answers is one line
_PREVIEW = 2**16
# ijson keeps the path to each level, so its memory grows with the square of the depth.
_MAX_NESTING = 400
_STEPS = bytes.maketrans(b"[{]}", b"\1\1\xff\xff")
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[{]}")
_ARRAY = re.compile(r"[\s\ufeff]*(window\.YTD\S+ = )?(?=\[\s*([\[{\]]|$))")  # X's own archive too
_OBJECT = re.compile(r'^[\s\ufeff]*\{\s*["}]', re.MULTILINE)
_SPANS_LINES = re.compile(r".*[{\[,] *\n")
_ONE_A_LINE = re.compile(r"^\ufeff*\{.*\}\s*$", re.MULTILINE)


class Document:
    def __init__(self, file: File, dialect: Dialect, is_header: IsHeader) -> None:
        self._file, self._dialect, self._is_header = file, dialect, is_header
        self.encoding = dialect.encoding or ""  # known once it has been read, unless a workbook

    def records(self) -> Iterator[Placed]:
        """Raises `UnreadableError` or `NoHeaderError`."""
        if self._file.is_workbook():
            yield from self._workbook()
            return
        self.encoding = self.encoding or self._file.encoding()
        preview = self._file.head(_PREVIEW).decode(self.encoding, "replace").replace("\r", "\n")
        top = "\n".join([line for line in preview.split("\n") if line.strip()][:3])
        errors = "surrogatepass" if re.search("16|32", self.encoding) else "surrogateescape"
        told = self._dialect.format
        with self._file.open() as stream:
            text = io.TextIOWrapper(stream, self.encoding, errors)
            try:
                if told in ("csv", "tsv"):
                    yield from csv_rows(_lines(text), self._is_header)
                elif array := _ARRAY.match(preview):
                    text.read(len(array[0].rstrip()) if array[1] else 0)
                    yield from _values(text, "item")
                elif _OBJECT.match(top) and _SPANS_LINES.match(top) and not _ONE_A_LINE.search(top):
                    yield from _values(text, "")
                elif told == "json" or _OBJECT.search(top):
                    yield from _json_lines(text)
                elif preview[:500].count("\0") > 2:
                    raise UnreadableError("it is neither text nor a workbook")
                else:
                    yield from csv_rows(_lines(text), self._is_header)
            except UnicodeError:
                raise UnreadableError(f"it stops being {self.encoding}. Pass --encoding") from None

    def _workbook(self) -> Iterator[Placed]:
        from python_calamine import CalamineError

        others: list[str] = []
        try:
            with self._file.open() as stream:
                yield from workbook_rows(stream, self._is_header, others.append)
        except CalamineError as error:
            raise UnreadableError(f"the workbook cannot be read ({error})") from None
        yield from ((name, Skipped("sheets without the columns of posts")) for name in others)


def _lines(text: IO[str]) -> Iterator[str]:
    """Yield lines, cut just past the limit, so that an endless one cannot fill the memory."""
    while line := text.readline(_LINE + 1):
        yield line
        while line and not line.endswith("\n"):
            line = text.readline(_LINE)


def _json_lines(text: IO[str]) -> Iterator[Placed]:
    for number, line in enumerate(_lines(text), start=1):
        # Files joined with `cat` keep their byte order marks, and some dumps are padded with NULs.
        if line := line.strip(" \t\n\ufeff\0\xa0"):
            yield f"line {number}", _parsed(line)


def _parsed(line: str) -> object:
    if len(line) > _LINE:
        return BadMessageError("over the limit of 32 MiB for a line")
    try:
        raw = line.removesuffix(",").encode()
        try:
            return from_json(raw, cache_strings="keys")
        except ValueError:
            return from_json(whole_characters(raw))  # too slow to try on every line
    except UnicodeEncodeError:
        return BadMessageError("it is in another encoding. Pass --encoding")
    except ValueError as error:
        return BadMessageError(f"not JSON ({str(error).replace('line 1 ', '')})")


class _AsUtf8:
    def __init__(self, text: IO[str]) -> None:
        self._text, self._depth, self._in_string = text, 0, False

    def read(self, size: int) -> bytes:
        chunk = self._text.read(size)
        while chunk and chunk[-1] not in '," \n' and (more := self._text.read(1)):
            chunk += more  # so that no escaped pair is cut in two
        raw = whole_characters(chunk.encode()).replace(codecs.BOM_UTF8, b"")
        self._check_nesting(raw)
        return raw

    def _check_nesting(self, raw: bytes) -> None:
        pieces = raw.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')
        steps = b"".join(pieces[self._in_string :: 2]).translate(_STEPS, _NOT_BRACKETS)
        depths = [*accumulate(array("b", steps), initial=self._depth)]
        if max(depths) > _MAX_NESTING:
            raise ijson.JSONError(f"over the limit of {_MAX_NESTING} levels of nesting")
        self._depth = depths[-1]
        self._in_string ^= len(pieces) % 2 == 0


def _values(text: IO[str], prefix: str) -> Iterator[Placed]:
    """Yield the items of arrays, or objects that span lines, without holding the file."""
    number = 0
    try:
        values = ijson.items(_AsUtf8(text), prefix, multiple_values=True, use_float=True)
        for number, value in enumerate(values, start=1):
            yield f"item {number}", value
    except ijson.JSONError as error:
        cause = str(error).splitlines()[0]
        raise UnreadableError(f"it stops being JSON after {number} items ({cause})") from None
