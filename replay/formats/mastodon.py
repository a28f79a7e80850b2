"""Mastodon: statuses, contexts, and the events of its streaming API."""

import html
import re
from collections.abc import Iterator

from model.messages import parse_embedded
from replay.formats.items import Carried, Fields, Item, Record, Skipped

# Mastodon cleans each status down to a few tags, and escapes every other angle bracket.
_PARAGRAPH_END = re.compile(r"</(?:p|blockquote|pre|ul|ol|h\d)>")
_LINES = re.compile(r"(?:<br ?/?>|</li>)\n?")
_TAG = re.compile(r"<[^<>]*>")


def recognises(record: Record) -> bool:
    return (
        ("content" in record and isinstance(record.get("account"), dict))
        or "descendants" in record
        or ("event" in record and "payload" in record)
    )


def parts(record: Record) -> list[Record]:
    if "descendants" not in record:
        return [record]
    # A context leaves out the status that it is about, which would part those below from the root.
    above = record.get("ancestors") or []
    root = above[0]["id"] if above and not above[0].get("in_reply_to_id") else None
    own = [record] if "content" in record else []
    return [status | {"root": root} for status in (*above, *own, *record["descendants"])]


def read(status: Record) -> Iterator[Item]:
    if (event := status.get("event")) == "delete":
        yield {"id": status["payload"], "deleted": True, "platform": "mastodon"}
    elif event in ("update", "status.update"):
        payload = status["payload"]
        yield from read(parse_embedded(payload) if isinstance(payload, str) else payload)
    elif event:
        yield Skipped("notices")
    elif status.get("reblog"):
        yield Skipped("reposts")
        yield Carried(_fields(status["reblog"]))
    else:
        yield _fields(status)


def _fields(status: Record) -> Fields:
    paragraphs = map(str.strip, _PARAGRAPH_END.split(status["content"]))
    content = _TAG.sub("", _LINES.sub("\n", "\n\n".join(paragraphs)))
    texts = status.get("spoiler_text"), html.unescape(content).strip()
    return {
        "id": status["id"],
        "thread_id": status.get("root"),
        "parent_id": status.get("in_reply_to_id"),
        "created_at": status["created_at"],
        "edited_at": status.get("edited_at"),
        "text": "\n\n".join(filter(None, texts)),
        "author": status["account"].get("acct"),
        "platform": "mastodon",
        "url": status.get("url") or status.get("uri"),
    }
