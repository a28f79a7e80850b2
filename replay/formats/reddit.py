"""Reddit: the API's listings, and Pushshift's dumps of submissions and of comments."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import unescape

from replay.formats.items import Fields, Item, Record, Skipped

_GONE = ("[deleted]", "[removed]", "[ Removed by Reddit ]")
_KIND = re.compile(r"^t\d_")


def recognises(record: Record) -> bool:
    if "created_utc" in record:
        is_comment = "link_id" in record or ("parent_id" in record and "body" in record)
        if "id" in record:
            return is_comment or "title" in record
        has_kind = _KIND.match(str(record.get("parent_id")))
        return "comment_id" in record and ("link_id" in record or bool(is_comment and has_kind))
    return "kind" in record and isinstance(record.get("data"), dict)


def parts(record: Record) -> Iterator[Record]:
    waiting = [record]
    while waiting:
        thing = waiting.pop()
        data = thing.get("data", thing) if isinstance(thing, dict) else thing
        if isinstance(thing, dict) and thing.get("kind") == "Listing":
            if not isinstance(children := data["children"], list):
                raise TypeError  # or each letter of a text would count as a faulty post
            waiting += reversed(children)
            continue
        yield data
        for below in map(data.get, ("replies", "comments")) if isinstance(data, dict) else ():
            waiting += (
                [below]
                if isinstance(below, dict)
                else below[::-1]
                if isinstance(below, list)
                else []
            )


def read(data: Record) -> Iterator[Item]:
    if "children" in data:
        yield Skipped('"load more comments" links')
        return
    # A submission whose text has gone still has its title.
    post = fields(data | {"selftext": ""} if data.get("selftext") in _GONE else data)
    if data.get("body") in _GONE and not data.get("title"):
        post |= {"deleted": True, "text": ""}
    if post["author"] in _GONE:
        post["author"] = None
    if str(data.get("edited"))[:9].isdigit() and len(str(data["edited"])) >= 9:  # or true or false
        post["edited_at"] = data["edited"]
    yield post


def fields(data: Record) -> Fields:
    id_, link = _bare(data["id"] if "id" in data else data["comment_id"]), data.get("permalink")
    is_comment = data.get("link_id") or data.get("parent_id")
    body = data.get("selftext") or data.get("body") or data.get("text")
    texts = (data.get("body", data.get("text")),) if is_comment else (data.get("title"), body)
    if texts == (None,):
        raise KeyError("body")
    return {
        "id": id_,
        "thread_id": _bare(data.get("link_id")) if is_comment else id_,
        "parent_id": _bare(data.get("parent_id")),
        "created_at": data["created_utc"],
        "text": unescape("\n".join(filter(None, texts))),
        "author": data.get("author"),
        "platform": "reddit",
        "url": f"https://www.reddit.com{link}" if link and link.startswith("/") else link,
    }


def _bare(name: object) -> object:
    """Some dumps give a parent as the number that its id spells in base 36."""
    if type(name) is int:
        digits = ""
        while name > 0:
            name, digit = divmod(name, 36)
            digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
        return digits
    return _KIND.sub("", name) if isinstance(name, str) else name
