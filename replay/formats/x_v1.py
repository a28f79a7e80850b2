"""X's API v1.1: tweets from searches, timelines, the stream and an account's own archive."""

from collections.abc import Iterator
from xml.sax.saxutils import unescape

from replay.formats.items import Carried, Fields, Item, Record, Renamed, Skipped

PLATFORM = "twitter"

_FIRST_MILLISECOND = 1_288_834_974_657  # an id holds the time since then, above its 22 lowest bits
_NOTICES = {"limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"}


def recognises(record: Record) -> bool:
    if len(record) == 1:
        return isinstance(next(iter(record.values())), dict) and (
            record.keys() <= _NOTICES | {"delete", "tweet"}
        )
    user = record.get("user")
    return (isinstance(user, dict) and "screen_name" in user) or (
        "id_str" in record and isinstance(user or record.get("entities"), dict)
    )


def parts(record: Record) -> list[Record]:
    return [record["tweet"] if record.keys() == {"tweet"} else record]


def read(tweet: Record) -> Iterator[Item]:
    if "delete" in tweet:
        yield {"id": _id(tweet["delete"]["status"], "id"), "deleted": True, "platform": PLATFORM}
    elif tweet.keys() <= _NOTICES:
        yield Skipped("notices")
    elif original := tweet.get("retweeted_status"):
        yield Skipped("reposts")
        yield from (
            Carried(each) if isinstance(each, dict) else each for each in _version(original)
        )
    elif "user" not in tweet and tweet.get("full_text", "").startswith("RT @"):
        yield Skipped("reposts")  # an archive marks them in no other way
    else:
        yield from _version(tweet)


def _version(tweet: Record) -> Iterator[Fields | Renamed]:
    """Enterprise streams, the standard API and an archive each name an edit's first version."""
    post = fields(tweet)
    control = tweet.get("ext_edit_control") or tweet.get("edit_info") or {}
    edit = tweet.get("edit_history") or control.get("edit") or {}
    if first := edit.get("initial_tweet_id") or edit.get("initialTweetId"):
        yield as_version_of(first, post, post["author"])
        yield Renamed(post["id"], first)
    else:
        yield post


def fields(tweet: Record) -> Fields:
    whole = tweet.get("extended_tweet") or tweet
    id_, author = _id(tweet, "id"), (tweet.get("user") or {}).get("screen_name")
    return {
        "id": id_,
        "parent_id": _id(tweet, "in_reply_to_status_id"),
        "created_at": tweet["created_at"],
        "text": unescape(tweet["text"] if whole.get("full_text") is None else whole["full_text"]),
        "author": author,
        "platform": PLATFORM,
        "url": address(author, id_),
    }


def as_version_of(first: str, post: Fields, handle: str | None) -> Fields:
    if str(first) == str(post["id"]):
        return post
    times = {"created_at": time_of(first), "edited_at": post["created_at"]}
    return post | times | {"id": first, "url": address(handle, first)}


def time_of(id_: str) -> int:
    return ((int(id_) >> 22) + _FIRST_MILLISECOND) // 1000


def address(author: str | None, id_: object) -> str:
    return f"https://twitter.com/{author or 'i'}/status/{id_}"


def _id(tweet: Record, name: str) -> object:
    """The number beside it has often been through JavaScript, and lost its last digits."""
    return tweet.get(f"{name}_str") or tweet.get(name)
