"""From files to checked posts: the three stages together."""

import logging
import re
from collections.abc import Iterator
from typing import NamedTuple

from model.errors import BadMessageError, UserError
from model.messages import MAX_ID_CHARACTERS, Post, validate
from replay.dates import Dates
from replay.dialect import Dialect
from replay.documents import Document
from replay.files import File, UnreadableError, files_of, printable
from replay.formats import Formats
from replay.formats.items import Account, Carried, Fields, Item, Renamed, Skipped
from replay.layout import Layout, is_extra
from replay.records import short_text
from replay.report import Report
from replay.runs import in_runs
from replay.tables import NoHeaderError

_ENDINGS = re.compile(
    r"\.(jsonl?|ndjson|js|csv|tsv|txt|xlsx?|xlsm|ods|gz|bz2|xz|zst|zstd)(\.\d+)?$", re.IGNORECASE
)
_IDS = ("id", "thread_id", "parent_id")
# Stands in for a missing thread_id until the parents have been followed.
_PENDING = "\0"

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    post: Post
    place: str
    has_thread: bool = True
    carried: bool = False


Read = Entry | Renamed | Account


def read_entries(
    source: str, dialect: Dialect, report: Report, *, gold_stance: bool = False
) -> Iterator[Read]:
    """Yield what is sound, and report the rest."""
    layout, found = Layout(), False
    for file in files_of(source, report.reject):
        if layout.takes(file):
            found = True
        elif file.was_named or (_may_hold_posts(file) and not is_extra(file.path)):
            found = True
            yield from _FileReader(file, dialect, report).entries()
        else:
            report.skipped["files of other kinds"] += 1
    if not found and not report.rejected:
        raise UserError(f"{source} holds no JSON, CSV or workbook. Name the file of posts.")
    if layout.stubs:
        report.skipped['"load more comments" links'] += layout.stubs
    stances = layout.gold_stances() if gold_stance else {}
    for path, folder in layout.folders.items():
        place = printable(str(path))
        try:
            for post in folder.posts(folder.source or path.name):
                post.stance = stances.get(post.id)
                yield Entry(post, place)
        except BadMessageError as error:
            report.reject(place, f"the thread's folder is left out: {error}")


def _may_hold_posts(file: File) -> bool:
    return bool(_ENDINGS.search(file.path.name)) or file.head().startswith(b'{"')


class _FileReader:
    def __init__(self, file: File, dialect: Dialect, report: Report) -> None:
        self._file, self._report, self._formats = file, report, Formats(dialect)
        self._document = Document(file, dialect, self._formats.columns.is_header)
        self._dates = Dates(dialect, self._every_time())
        self._guesses_encoding = dialect.encoding is None

    def entries(self) -> Iterator[Read]:
        name, report = printable(self._file.name), self._report
        try:
            for place, item in in_runs(self._items()):
                place = f"{name}, {place}"
                try:
                    if isinstance(item, dict):
                        yield self._entry(item, place)
                    elif isinstance(item, Carried):
                        yield self._entry(item.fields, place)._replace(carried=True)
                    elif isinstance(item, Skipped):
                        report.skipped[item.kind] += 1
                    elif isinstance(item, BadMessageError):
                        raise item
                    elif isinstance(item, Renamed):
                        yield Renamed(*map(_version_id, item))
                    else:
                        yield item
                except ValueError as error:
                    report.reject(place, str(error))
            if not self._file.head(1):
                report.skipped["empty files"] += 1
        except UnreadableError as error:
            report.reject(name, str(error))
        except NoHeaderError as error:
            self._refuse_table(error.likeliest)
        report.unknown_fields |= self._formats.columns.unknown
        encoding = self._document.encoding
        if self._guesses_encoding and encoding and not encoding.lower().startswith("utf"):
            log.info("%s was read as %s. If letters look wrong, pass --encoding.", name, encoding)

    def _items(self) -> Iterator[tuple[str, Item | BadMessageError]]:
        for place, record in self._document.records():
            if isinstance(record, BadMessageError | Skipped):
                yield place, record
            else:
                for item in self._formats.items(record):
                    yield place, item

    def _every_time(self) -> Iterator[object]:
        for _, item in self._items():
            if isinstance(item, dict):
                yield from (item.get("created_at"), item.get("edited_at"))

    def _entry(self, fields: Fields, place: str) -> Entry:
        for name in _IDS:
            if isinstance(given := fields.get(name), (str, float)):
                fields[name] = _id(given, name)
        for name in ("created_at", "edited_at"):
            if fields.get(name) not in (None, ""):
                try:
                    fields[name] = self._dates.parse(fields[name], place)
                except ValueError as error:
                    raise BadMessageError(f"{name}: {error}") from None
        if not (has_thread := fields.get("thread_id") not in (None, "")):
            fields["thread_id"] = _PENDING
            if fields.get("parent_id") == fields.get("id"):
                fields["parent_id"] = None  # as some exports mark a source
        return Entry(validate(Post, fields), place, has_thread)

    def _refuse_table(self, names: list[str]) -> None:
        missing = self._formats.columns.missing(names)
        seen = ", ".join(repr(name[:30]) for name in names[:20])
        flags = " ".join(f"--column {field}=NAME" for field in missing)
        problem = f"{self._file.name} has no column for {', '.join(missing)} among {seen}"
        if self._file.was_named:
            raise UserError(f"{problem}. Pass {flags}.")
        log.warning("%s, so it is left out. If it holds posts, pass %s.", problem, flags)
        self._report.skipped["tables without the columns of posts"] += 1


def _version_id(given: object) -> str:
    if type(given) not in (str, int) or not 0 < len(str(given)) <= MAX_ID_CHARACTERS:
        raise BadMessageError("its edit history holds something that is no id")
    return str(given)


def _id(given: str | float, name: str) -> str:
    try:
        return short_text(str(given), name)
    except ValueError as error:
        remedy = f"Export it as text, or pass --column {name}=NAME for a column that has it whole"
        raise BadMessageError(f"{error}. {remedy}") from None
