"""The JSON files inside a corpus archive, read without unpacking it."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def json_members(archive: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Yield the path and bytes of each JSON file in a tar, and in any zip inside it."""
    with tarfile.open(archive) as tar:
        for member in tar:
            path = PurePosixPath(member.name)
            if _is_litter(path) or not member.isfile():
                continue
            content = tar.extractfile(member)
            assert content is not None
            if path.suffix == ".json":
                yield path, content.read()
            elif path.suffix == ".zip":
                yield from _zipped(content.read())


def _zipped(content: bytes) -> Iterator[tuple[PurePosixPath, bytes]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            path = PurePosixPath(name)
            if path.suffix == ".json" and not _is_litter(path):
                yield path, archive.read(name)


def _is_litter(path: PurePosixPath) -> bool:
    """macOS adds a `._name` beside each file that it packs."""
    return path.name.startswith(".")
