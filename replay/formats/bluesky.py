"""Bluesky's posts, and the AppView's threads, feeds and search results."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from replay.formats.items import Fields, Item, Record, Skipped

COLLECTION = "app.bsky.feed.post"
PLATFORM = "bluesky"
POST_URI = re.compile(r"at://did:[a-z]+:[\w.:%-]+/app\.bsky\.feed\.post/[\w.~:-]+", re.ASCII)

_FIRST_DAY = datetime(2022, 11, 1, tzinfo=UTC)
_CLOCK_DRIFT = timedelta(minutes=1)
_NO_HANDLE = "handle.invalid"


def recognises(record: Record) -> bool:
    if isinstance(record.get("uri"), str):
        return record["uri"].startswith("at://") and ("record" in record or "value" in record)
    return "id" not in record and (
        isinstance(record.get("thread") or record.get("post"), dict)
        or isinstance(record.get("feed") or record.get("thread"), list)
    )


def parts(record: Record) -> Iterator[Record]:
    """Yield each post's view, and the stand-ins for those that are blocked or gone."""
    return (node.get("post") or node.get("value", {}).get("post") or node for node in nodes(record))


def nodes(record: Record) -> Iterator[Record]:
    top = record.get("thread") or record.get("feed") or ([] if "feed" in record else record)
    waiting = top[::-1] if isinstance(top, list) else [top]
    while waiting:
        yield (node := waiting.pop())
        # An item of a feed has the posts that it answers beside it.
        waiting += [
            {"post": view}
            for view in map((node.get("reply") or {}).get, ("parent", "root"))
            if view
        ]
        waiting += [*reversed(node.get("replies") or ()), *filter(None, [node.get("parent")])]


def read(view: Record) -> Iterator[Item]:
    record = view.get("record") or view.get("value") or {}
    if not record or f"/{COLLECTION}/" not in view["uri"]:
        yield Skipped("records that are no posts" if record else "posts that are blocked or gone")
        return
    post = own_fields(view)
    # The view of a quote with media holds the quote one level further in.
    quoted = (view.get("embed") or {}).get("record") or {}
    quoted = quoted.get("record", quoted)
    yield post | {"text": with_quote(post["text"], text_of(quoted.get("value") or {}))}


def own_fields(view: Record) -> Fields:
    """Return a post without the text that it quotes."""
    record = view.get("record") or view["value"]
    seen = datetime.fromisoformat(
        view.get("indexedAt") or view.get("indexed_at") or _created(record)
    )
    post = fields(view["uri"], record, seen, seen - _FIRST_DAY)
    return post | {"author": handle_of(view.get("author") or {}) or post["author"]}


def fields(uri: str, record: Record, seen: datetime, earlier_by: timedelta) -> Fields:
    """The author's device sets `createdAt`, so it counts only if it fits when the post was seen."""
    created, reply = seen, record.get("reply")
    with suppress(KeyError, TypeError, ValueError):
        given = datetime.fromisoformat(_created(record))
        created = given if seen - earlier_by <= given <= seen + _CLOCK_DRIFT else seen
    return {
        "id": uri,
        "thread_id": reply["root"]["uri"] if reply else uri,
        "parent_id": reply["parent"]["uri"] if reply else None,
        "created_at": created,
        "text": text_of(record),
        "author": did_of(uri),
        "platform": PLATFORM,
        "url": f"https://bsky.app/profile/{did_of(uri)}/post/{uri.rpartition('/')[2]}",
    }


def _created(record: Record) -> str:
    return str(record.get("created_at") or record["createdAt"])  # Python's SDK renames the fields


def text_of(record: Record) -> str:
    """Return a post's own text, with its alt texts and its link's title."""
    embed = record.get("embed") or {}
    media = embed.get("media") or embed
    shown = [media, *(media.get("images") or media.get("items") or ())]
    title = (media.get("external") or {}).get("title")
    return "\n".join(filter(None, [record.get("text"), *(m.get("alt") for m in shown), title]))


def with_quote(text: str, quoted: str | None) -> str:
    return "\n".join(filter(None, [text, quoted]))


def quoted_by(record: Record) -> str | None:
    quoted = (record.get("embed") or {}).get("record") or {}
    uri = quoted.get("record", quoted).get("uri")
    return uri if isinstance(uri, str) and POST_URI.fullmatch(uri) else None


def did_of(uri: str) -> str:
    return uri.split("/")[2]


def handle_of(profile: Record) -> str | None:
    handle = profile.get("handle")
    return handle if isinstance(handle, str) and handle != _NO_HANDLE else None
