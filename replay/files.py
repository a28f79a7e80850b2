"""The first stage of reading: the files in a source, out of folders, archives and compression."""

import io
import json
import os
import re
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

from xopen import xopen

from model.errors import UserError

_IN_MEMORY = 4 * 2**20
_SAMPLED_BYTES, _SAMPLED_LINES = 16 * 2**20, 500
_ENOUGH_LINES = 10
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
_NESTING = 3
_CHUNK = 8192  # as text is read, since a read that meets damage gives nothing
# A damaged index can ask for any place in the file, any version and any encoding of a name.
_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, RuntimeError, ValueError, OverflowError)
# What spreadsheets save as.
_ENCODINGS = ("utf-8", *(f"cp{n}" for n in (*range(1250, 1257), 932, 949)), "gb18030", "macroman")


class UnreadableError(ValueError):
    """A file, or the rest of it, cannot be read. Other files still can."""


class _SeekError(UnreadableError, OSError):
    pass


@dataclass(frozen=True)
class File:
    """It can be opened any number of times, until the next one is asked for."""

    name: str
    path: PurePosixPath
    content: Path | bytes
    was_named: bool = True  # by the user, and not found in a folder or an archive

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._stored() as stored, xopen(stored, "rb", threads=0) as stream:
            yield io.BufferedReader(_Checked(stream), 2**16)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def head(self, size: int = 512) -> bytes:
        head = bytearray()
        with suppress(UnreadableError), self.open() as stream:
            while len(head) < size and (chunk := stream.read1(_CHUNK)):  # type: ignore[attr-defined]
                head += chunk
        return bytes(head[:size])

    def is_workbook(self) -> bool:
        if not (head := self.head()).startswith(b"PK\3\4"):
            return head.startswith(b"\xd0\xcf\x11\xe0")  # Excel before 2007
        with suppress(*_DAMAGED), self.open() as stream, zipfile.ZipFile(stream) as zipped:
            return not {"[Content_Types].xml", "mimetype"}.isdisjoint(zipped.namelist())
        return False

    def encoding(self) -> str:
        head = self.head(_SAMPLED_BYTES)
        lines = [line for line in head.splitlines() if not line.isascii()][:_SAMPLED_LINES]
        odd = [line for line in lines if "\ufffd" in line.decode(errors="replace")]
        # A few damaged lines do not make a file of UTF-8 something else.
        if (marked := json.detect_encoding(head)) != "utf-8" or 2 * len(odd) <= len(lines):
            return marked
        if len(odd) < _ENOUGH_LINES and not _OTHER_SCRIPT.search(b"".join(odd)):
            return "cp1252"  # a few accents do not tell the Latin code pages apart
        import chardet

        return chardet.detect(b"\n".join(odd), include_encodings=_ENCODINGS)["encoding"] or marked

    def _stored(self) -> IO[bytes]:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        # Without a name, since xopen would believe its ending over the content.
        return os.fdopen(os.open(self.content, os.O_RDONLY), "rb")


class _Checked(io.RawIOBase):
    """Each compression's library has errors of its own for a damaged file."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return int(self._stream.seek(offset, whence))
        except Exception as error:
            # zipfile looks for its index by seeking too far back, and expects just this kind.
            raise _SeekError(f"it is damaged or cut short ({error})") from None

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto1(buffer))
        except Exception as error:
            raise UnreadableError(f"it is damaged or cut short ({error})") from None


def files_of(source: str, damaged: Callable[[str, str], None]) -> Iterator[File]:
    """`damaged` is given the name of an archive that cannot be read to its end, and the cause."""
    if not (folder := Path(source)).is_dir() or source == "-":
        with named_file(source) as file:
            yield from _unpacked(file, damaged)
        return
    top = PurePosixPath(folder.resolve())
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not _is_litter(inner := PurePosixPath(path.relative_to(folder))):
            yield from _unpacked(File(str(path), top / inner, path, False), damaged)


@contextmanager
def named_file(source: str) -> Iterator[File]:
    """`-` is standard input."""
    if source != "-" and Path(source).is_file():
        yield File(source, PurePosixPath(source), Path(source))
        return
    try:
        stream = os.fdopen(0, "rb", closefd=False) if source == "-" else Path(source).open("rb")  # noqa: SIM115
    except OSError as error:
        raise UserError(f"cannot read {source}: {error.strerror}.") from None
    with stream, _copied(stream) as content:
        yield File("standard input" if source == "-" else source, PurePosixPath(source), content)


def _unpacked(file: File, damaged: Callable[[str, str], None], depth: int = 0) -> Iterator[File]:
    head = file.head() if file.was_named or file.path.suffix != ".json" else b""
    if head[257:262] == b"ustar":
        members = _tar_members
    elif head.startswith(b"PK\3\4") and not file.is_workbook():
        members = _zip_members
    else:
        yield file
        return
    try:
        if depth >= _NESTING:
            raise UnreadableError(f"over the limit of {_NESTING} archives in one another")
        with file.open() as stream:
            for name, member in members(stream):
                if not _is_litter(path := PurePosixPath(name)):
                    with _copied(io.BufferedReader(_Checked(member))) as content:
                        inner = File(f"{file.name}/{path}", file.path / path, content, False)
                        yield from _unpacked(inner, damaged, depth + 1)
    except _DAMAGED as error:
        damaged(file.name, f"the rest of the archive is unread: {error}")


def _tar_members(stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes] | None]]:
    with tarfile.open(fileobj=stream, mode="r|") as tar:
        yield from ((member.name, tar.extractfile(member)) for member in tar if member.isfile())


def _zip_members(stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes] | None]]:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                yield member.filename, archive.open(member)


@contextmanager
def _copied(stream: IO[bytes]) -> Iterator[Path | bytes]:
    if len(start := stream.read(_IN_MEMORY)) < _IN_MEMORY:
        yield start
        return
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "copy")).open("wb") as copy:
            copy.write(start)
            shutil.copyfileobj(stream, copy)
        yield path


def printable(name: str) -> str:
    """A file's name need not be UTF-8, and Python then holds it as text that cannot be stored."""
    return name.encode(errors="replace").decode()


def _is_litter(path: PurePosixPath) -> bool:
    """Hidden files, the `._name` that macOS packs beside each file, and Excel's locks."""
    return any(part.startswith((".", "~$")) and part != ".." for part in path.parts)
