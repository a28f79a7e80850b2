import io
import json
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from replay.dialect import Dialect
from replay.ordering import Spool
from replay.reading import read_entries
from replay.report import Report


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def read(tmp_path):
    """Takes a path, a file's content, or a list of records."""

    def read(content, order=Spool.as_given, **dialect):
        path, report = content, Report()
        if isinstance(content, list):
            content = "\n".join(map(json.dumps, content))
        if not isinstance(content, Path):
            path = tmp_path / "posts"
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with closing(Spool(read_entries(str(path), Dialect(**dialect), report), report)) as spool:
            return list(order(spool)), report

    return read
