"""`convert` on a million made-up posts in each format: `python -m benchmarks.reading [POSTS]`."""

import csv
import gzip
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

_WORDS = "police say the bridge is closed after reports of a fire near café 😀 source? no".split()  # noqa: SIM905


class Made(NamedTuple):
    id: str
    thread: str
    parent: str | None
    at: datetime
    text: str


def made_up(count: int) -> Iterator[Made]:
    rng, start = random.Random(0), datetime(2025, 3, 12, tzinfo=UTC)
    for n in range(count):
        place = n % 16
        ids = (str(10**18 + each) for each in (n, n - place, n - rng.randint(1, place or 1)))
        own, thread, parent = ids
        text = " ".join(rng.choices(_WORDS, k=24))
        yield Made(own, thread, parent if place else None, start + timedelta(seconds=3 * n), text)


def jetstream_event(post: Made, did: str = "did:plc:a") -> dict[str, Any]:
    record: dict[str, Any] = {"createdAt": post.at.isoformat(), "langs": ["en"], "text": post.text}
    if post.parent:
        refs = {"root": post.thread, "parent": post.parent}
        record["reply"] = {
            k: {"uri": f"at://{did}/app.bsky.feed.post/{v}"} for k, v in refs.items()
        }
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": post.id}
    event = {"did": did, "time_us": int(post.at.timestamp() * 1e6), "kind": "commit"}
    return event | {"commit": commit | {"record": record}}


_USER = {"screen_name": "a", "description": "x" * 150} | {f"field_{n}": n for n in range(35)}
_SHAPES: dict[str, Callable[[Made], dict[str, Any]]] = {
    "posts.jsonl": lambda p: (
        {"id": p.id, "parent_id": p.parent, "created_at": p.at.isoformat(), "text": p.text}
    ),
    "x-v1.jsonl.gz": lambda p: {
        "id_str": p.id,
        "in_reply_to_status_id_str": p.parent,
        "created_at": f"{p.at:%a %b %d %H:%M:%S %z %Y}",
        "full_text": p.text,
        "user": _USER,
    },
    "reddit.jsonl": lambda p: (
        {"id": p.id, "created_utc": int(p.at.timestamp()), "author": "a"}
        | ({"link_id": f"t3_{p.thread}", "parent_id": f"t1_{p.parent}"} if p.parent else {})
        | {"body" if p.parent else "title": p.text}
    ),
    "mastodon.json": lambda p: {
        "id": p.id,
        "in_reply_to_id": p.parent,
        "created_at": p.at.isoformat(),
        "content": f"<p>{p.text}</p>",
        "account": {"acct": "a"},
    },
    "jetstream.jsonl": jetstream_event,
    "spreadsheet.csv": lambda p: (
        {"ID": p.id, "Parent ID": p.parent, "Date": f"{p.at:%d/%m/%Y %H:%M}", "Text": p.text}
    ),
}


def _write(path: Path, count: int) -> None:
    records = map(_SHAPES[path.name], made_up(count))
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8") as out:
        if path.suffix == ".csv":
            first = next(records)
            csv.writer(out, delimiter=";").writerows([first, first.values()])
            csv.writer(out, delimiter=";").writerows(record.values() for record in records)
        elif path.suffix == ".json":
            out.writelines(",["[n == 0] + json.dumps(each) for n, each in enumerate(records))
            out.write("]")
        else:
            out.writelines(json.dumps(record) + "\n" for record in records)


def main(count: int) -> None:
    for name in _SHAPES:
        with TemporaryDirectory() as folder:
            _write(path := Path(folder, name), count)
            start = time.perf_counter()
            command = [sys.executable, "-P", "-m", "streamer", "convert", str(path)]
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            rate = count / (time.perf_counter() - start)
        assert status == 0
        print(f"{name}: {rate:,.0f} posts a second, {usage.ru_maxrss / 1024:.0f} MB", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
