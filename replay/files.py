"""Posts from JSON Lines: a file, a folder of them, or standard input."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from model.errors import BadMessageError, UserError
from model.messages import MAX_MESSAGE_BYTES, Post, parse_object, validate
from replay.report import Report

_SUFFIXES = (".jsonl", ".ndjson", ".json")
_IDS = ("id", "thread_id", "parent_id")
# Stands in for a missing thread_id until the parents have been followed.
_PENDING = "\0"


class Entry(NamedTuple):
    post: Post
    place: str
    has_thread: bool = True


def read_entries(source: str, report: Report) -> Iterator[Entry]:
    """Yield the good lines, and report the bad ones."""
    if source == "-":
        with open(0, "rb", closefd=False) as stream:
            yield from _entries(stream, "standard input", report)
        return
    for path in _files(Path(source)):
        try:
            with path.open("rb") as stream:
                yield from _entries(stream, str(path), report)
        except OSError as error:
            raise UserError(
                f"cannot read {path}: {error.strerror}. "
                "Give a file or folder of posts, `-`, or a corpus such as rumoureval2017:test."
            ) from None


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in _SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise UserError(f"{path} holds no {', '.join(_SUFFIXES)} file. Name the file of posts.")
    return found


def _entries(stream: io.BufferedReader, name: str, report: Report) -> Iterator[Entry]:
    encoding = json.detect_encoding(stream.peek(4)[:4])
    errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
    try:
        for number, line in enumerate(_lines(io.TextIOWrapper(stream, encoding, errors)), start=1):
            # Files joined with `cat` keep their byte order marks.
            if line := line.lstrip("\ufeff").strip():
                place = f"{name}, line {number}"
                try:
                    yield _entry(line, place, report)
                except BadMessageError as error:
                    report.reject(place, str(error))
    except UnicodeDecodeError as error:
        report.reject(name, f"it stops being {encoding} text ({error.reason}); the rest is unread")


def _lines(text: io.TextIOWrapper) -> Iterator[str]:
    """Yield lines, cut just past the limit, so that an endless one cannot fill the memory."""
    while line := text.readline(MAX_MESSAGE_BYTES + 2):
        yield line
        while line and not line.endswith("\n"):
            line = text.readline(MAX_MESSAGE_BYTES)


def _entry(line: str, place: str, report: Report) -> Entry:
    record = _record(line)
    # A stray space would part a reply from its thread, and nobody would see why.
    record |= {key: record[key].strip() for key in _IDS if isinstance(record.get(key), str)}
    if not record.get("thread_id") and record.get("parent_id") == record.get("id"):
        record["parent_id"] = None  # as some exports mark a source
    has_thread = record.get("thread_id") not in (None, "")
    post = validate(Post, record if has_thread else record | {"thread_id": _PENDING})
    report.unknown_fields |= record.keys() - Post.model_fields.keys()
    return Entry(post, place, has_thread)


def _record(line: str) -> dict[str, Any]:
    try:
        raw = line.encode()
    except UnicodeEncodeError:
        raise BadMessageError("not UTF-8. Save the file as UTF-8.") from None
    if line.startswith("["):
        raise BadMessageError("a JSON array. Write one post a line, as `jq -c '.[]'` does.")
    return parse_object(raw)
