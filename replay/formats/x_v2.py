"""X's API v2, as twarc writes it: pages, streamed, flattened, as CSV, and compliance results."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import unescape

from model.messages import parse_embedded
from replay.formats.items import Carried, Fields, Item, Record, Renamed, Skipped
from replay.formats.x_v1 import PLATFORM, address, as_version_of, time_of

_IN_CSV = {kind: f"referenced_tweets.{kind}.id" for kind in ("replied_to", "retweeted")}
_MARKS = frozenset(
    {"__twarc", "includes", "edit_history_tweet_ids", "referenced_tweets", "public_metrics"}
    | {"note_tweet", "matching_rules", "__twarc.version", *_IN_CSV.values()}
)
_REMOVALS = ("delete", "drop")
_NOTICE = re.compile(r"user_\w+|withheld|undrop|scrub_geo|tweet_edit")


def recognises(record: Record) -> bool:
    if not _MARKS.isdisjoint(record) or ("action" in record and "reason" in record):
        return True
    if "id" in record:
        return False
    data, meta = record.get("data"), record.get("meta")
    return (
        bool(record.get("errors"))
        or (isinstance(meta, dict) and "result_count" in meta)
        or (isinstance(data, dict) and not data.keys().isdisjoint({"id", *_REMOVALS}))
        or (isinstance(data, dict) and len(data) == 1 and any(map(_NOTICE.fullmatch, data)))
        or (isinstance(data, list) and any(type(t) is dict and _MARKS & t.keys() for t in data))
    )


def parts(record: Record) -> Iterator[Record]:
    """Yield tweets as twarc flattens them, with their authors and references inside."""
    if "id" in record:
        yield (
            _from_csv(record)
            if isinstance(record.get("author.username"), str)
            or any(
                isinstance(record.get(name), str)
                for name in ("referenced_tweets", *_IN_CSV.values())
            )
            else record
        )
        return
    data, includes = record.get("data") or [], record.get("includes") or {}
    users = {user.get("id"): user for user in includes.get("users", ())}
    included = {tweet.get("id"): tweet for tweet in includes.get("tweets", ())}

    def with_author(tweet: Record) -> Record:
        return {"author": users.get(tweet.get("author_id"))} | tweet

    for tweet in data if isinstance(data, list) else [data]:
        if not isinstance(tweet, dict):
            yield tweet
            continue
        others = tweet.get("referenced_tweets") or ()
        others = [with_author(included.get(each.get("id"), {})) | each for each in others]
        yield with_author(tweet) | {"referenced_tweets": others}
    if not data:
        yield {}


def read(tweet: Record) -> Iterator[Item]:
    if tweet.get("action") == "delete":
        yield {"id": tweet["id"], "deleted": True, "platform": PLATFORM}
    elif removal := next(filter(None, map(tweet.get, _REMOVALS)), None):
        yield {"id": removal["tweet"]["id"], "deleted": True, "platform": PLATFORM}
    elif (
        not tweet or "action" in tweet or ("id" not in tweet and any(map(_NOTICE.fullmatch, tweet)))
    ):
        yield Skipped("notices")
    else:
        others = _references(tweet)
        yield Skipped("reposts") if "retweeted" in others else _fields(tweet)
        carried = [others[kind] for kind in _IN_CSV if "text" in others.get(kind, ())]
        yield from (Carried(_fields(other)) for other in carried)
        for each in (tweet, *carried):
            original, *edits = _versions(each)
            yield from (Renamed(edit, original) for edit in edits)


def _fields(tweet: Record) -> Fields:
    id_, author = tweet["id"], (tweet.get("author") or {}).get("username")
    post = {
        "id": id_,
        "thread_id": tweet.get("conversation_id"),
        "parent_id": _references(tweet).get("replied_to", {}).get("id"),
        "created_at": tweet.get("created_at") or time_of(id_),
        "text": unescape((tweet.get("note_tweet") or tweet)["text"]),
        "author": author or tweet.get("author_id"),
        "platform": PLATFORM,
        "url": address(author, id_),
    }
    return as_version_of(_versions(tweet)[0], post, author)


def _references(tweet: Record) -> dict[str, Record]:
    return {each["type"]: each for each in tweet.get("referenced_tweets") or ()}


def _versions(tweet: Record) -> list[str]:
    history = tweet.get("edit_history_tweet_ids")
    return history if isinstance(history, list) and tweet["id"] in history else [tweet["id"]]


def _from_csv(row: Record) -> Record:
    """twarc-csv writes lists as JSON, and a line break as a backslash and an n."""
    tweet = {name: row.get(name) for name in ("id", "conversation_id", "created_at", "author_id")}
    tweet["text"] = (row.get("note_tweet.text") or row["text"]).replace("\\n", "\n")
    tweet["author"] = {"username": row.get("author.username")}
    tweet["referenced_tweets"] = [
        {"type": kind, "id": row[name]} for kind, name in _IN_CSV.items() if row.get(name)
    ]
    for name in ("referenced_tweets", "edit_history_tweet_ids"):
        if row.get(name):
            tweet[name] = parse_embedded(row[name])
    return tweet
