"""The folder-per-thread layout that PHEME and both RumourEval corpora share."""

import html
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from pydantic_core import from_json

from model.messages import Post

_POST_FOLDERS = {"source-tweet", "source-tweets", "replies", "reactions"}

Record = dict[str, Any]


@dataclass
class ThreadFolder:
    """What one thread's folder holds."""

    records: dict[str, Record] = field(default_factory=dict)
    parents: dict[str, str] = field(default_factory=dict)
    annotation: Record = field(default_factory=dict)

    def posts(self, thread_id: str) -> list[Post]:
        """Return the posts in time order. The task's own tree outranks a post's word."""
        posts = []
        for post_id, record in self.records.items():
            parent = self.parents.get(post_id, record["parent_id"])
            if post_id in (thread_id, parent):
                parent = None
            posts.append(
                Post(**record | {"id": post_id, "thread_id": thread_id, "parent_id": parent})
            )
        return sorted(posts, key=lambda post: (not post.is_source, post.created_at, post.id))


def read_layout(
    members: Iterable[tuple[PurePosixPath, bytes]],
) -> tuple[dict[PurePosixPath, ThreadFolder], dict[str, Record]]:
    """Return the threads by folder, and the files of labels beside them by name."""
    folders: dict[PurePosixPath, ThreadFolder] = defaultdict(ThreadFolder)
    keys = {}
    for path, content in members:
        if path.parent.name in _POST_FOLDERS:
            if record := _record(from_json(content)):
                folders[path.parent.parent].records[path.stem] = record
        elif path.name == "structure.json":
            folders[path.parent].parents = dict(_parents(from_json(content)))
        elif path.name == "annotation.json":
            folders[path.parent].annotation = from_json(content)
        elif "subtask" in path.name or path.name.endswith("key.json"):
            keys[path.name] = from_json(content)
    return dict(folders), keys


def _parents(tree: Record) -> Iterator[tuple[str, str]]:
    for parent, children in tree.items():
        if children:
            yield from ((child, parent) for child in children)
            yield from _parents(children)


def _record(raw: Record) -> Record | None:
    return _reddit(raw["data"]) if "data" in raw else _tweet(raw)


def _tweet(tweet: Record) -> Record:
    author = tweet["user"]["screen_name"]
    parent = tweet.get("in_reply_to_status_id")
    return {
        "parent_id": str(parent) if parent else None,
        "created_at": datetime.strptime(tweet["created_at"], "%a %b %d %H:%M:%S %z %Y"),
        "text": html.unescape(tweet.get("full_text") or tweet["text"]),
        "author": author,
        "platform": "twitter",
        "url": f"https://twitter.com/{author}/status/{tweet['id']}",
    }


def _reddit(data: Record) -> Record | None:
    if data.get("children") and isinstance(data["children"][0], dict):
        data = data["children"][0]["data"]
    if "created_utc" not in data:
        return None  # a "load more comments" stub, which is no post
    parts = (data.get("title"), data.get("selftext"), data.get("body"))
    return {
        "parent_id": data.get("parent_id", "").partition("_")[2] or None,
        "created_at": float(data["created_utc"]),
        "text": html.unescape("\n".join(part for part in parts if part)),
        "author": data.get("author"),
        "platform": "reddit",
        "url": f"https://www.reddit.com{data['permalink']}" if data.get("permalink") else None,
    }
