"""The folder-per-thread layout that PHEME and both RumourEval corpora share."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from pydantic_core import from_json

from model.messages import STANCES, Post, validate, whole_characters
from replay.dates import Dates
from replay.dialect import Dialect
from replay.files import File
from replay.formats import MISSHAPEN, reddit, x_v1
from replay.formats.items import Fields, Record

_SOURCE_FOLDERS = {"source-tweet", "source-tweets"}
_POST_FOLDERS = {*_SOURCE_FOLDERS, "replies", "reactions"}
_KEYS = re.compile(r".*(subtask.*|key)\.json", re.IGNORECASE)
# What lies beside the posts, and is of no use here.
_EXTRAS = {"context", "urls-content", "images", "retweets.json", "annotations", "raw.json"}


@dataclass
class ThreadFolder:
    """What one thread's folder holds."""

    records: dict[str, Fields] = field(default_factory=dict)
    parents: dict[str, str] = field(default_factory=dict)
    annotation: Record = field(default_factory=dict)
    source: str | None = None

    def posts(self, thread_id: str) -> list[Post]:
        """Return the posts in time order. The task's own tree outranks a post's word.

        Raises `BadMessageError` if the tree or the folder's name gives a post a faulty id.
        """
        posts = []
        for post_id, record in self.records.items():
            parent = self.parents.get(post_id, record["parent_id"])
            if post_id in (thread_id, str(parent)):
                parent = None
            ids = {"id": post_id, "thread_id": thread_id, "parent_id": parent}
            posts.append(validate(Post, record | ids))
        return sorted(posts, key=lambda post: (not post.is_source, post.created_at, post.id))


class Layout:
    def __init__(self, files: Iterable[File] = ()) -> None:
        self.folders: dict[PurePosixPath, ThreadFolder] = defaultdict(ThreadFolder)
        self.keys: dict[str, Record] = {}  # the files of labels, by name
        self.stubs = 0
        self._dates = Dates(Dialect())
        for file in files:
            self.takes(file)

    def takes(self, file: File) -> bool:
        """Keep a file if it is one of the layout's. What is not so shaped is left to others."""
        path = file.path
        if file.was_named or path.suffix != ".json":
            return False
        try:
            if path.parent.name in _POST_FOLDERS:
                return self._take_post(path, _parsed(file))
            if path.name == "structure.json":
                self.folders[path.parent].parents = dict(_parents(_parsed(file)))
            elif path.name == "annotation.json":
                self.folders[path.parent].annotation = _parsed(file)
            elif _KEYS.fullmatch(path.name) and "id" not in (key := _parsed(file)).keys():  # noqa: SIM118
                self.keys[path.name] = key
            else:
                return False
        except (*MISSHAPEN, StopIteration):
            return False
        return True

    def gold_stances(self) -> dict[str, Any]:
        keys = (key.get("subtaskaenglish", key) for key in self.keys.values())
        tables = (key for key in keys if isinstance(key, dict))
        return {id_: given for table in tables for id_, given in table.items() if given in STANCES}

    def _take_post(self, path: PurePosixPath, raw: Record) -> bool:
        if "data" in raw:
            data = next(reddit.parts(raw))
            if "created_utc" not in data and "children" in data:
                self.stubs += 1
                return True
        record = reddit.fields(data) if "data" in raw else x_v1.fields(raw)
        if str(record["id"]) != path.stem:
            return False
        record["created_at"] = self._dates.parse(record["created_at"])
        validate(Post, record | {"thread_id": path.stem})
        folder = self.folders[path.parent.parent]
        folder.records[path.stem] = record
        if path.parent.name in _SOURCE_FOLDERS:
            folder.source = path.stem
        return True


def is_extra(path: PurePosixPath) -> bool:
    """A thread's folder is named by its id."""
    return any(a.isdigit() and b in _EXTRAS for a, b in pairwise(path.parts))


def _parsed(file: File) -> Any:
    return from_json(whole_characters(file.read().removeprefix(codecs.BOM_UTF8)))


def _parents(tree: Record) -> Iterator[tuple[str, str]]:
    for parent, children in tree.items():
        if children:
            yield from ((child, parent) for child in children)
            yield from _parents(children)
