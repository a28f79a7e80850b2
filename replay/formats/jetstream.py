"""The events of Bluesky's Jetstream, in both wire formats."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from model.errors import BadMessageError
from model.times import from_micros, to_micros
from replay.formats import bluesky
from replay.formats.items import Account, Item, Record, Skipped

_TYPE = "network.bsky.jetstream.subscribeEvents#"
_SENT_WITHIN = timedelta(hours=1)
_STILL_THERE = ("throttled", "desynchronized")  # inactive only as far as one relay is concerned


def recognises(record: Record) -> bool:
    kind = str(record.get("$type"))
    return "time_us" in record or kind in ("message", "error") or kind.startswith(_TYPE)


def parts(frame: Record) -> list[Record]:
    return [flattened(frame)]


def flattened(frame: Record) -> Record:
    """Return either format's event with its `kind`, the time it was `seen`, and its commit."""
    if "time_us" in frame:
        return {**(frame.get("commit") or {}), **frame, "seen": from_micros(frame["time_us"])}
    event = frame.get("payload", frame)
    seen = event.get("witnessedAt") or event.get("time")
    kind = event["$type"].removeprefix(_TYPE)
    return {**event, "kind": kind, "seen": seen and datetime.fromisoformat(seen)}


def read(event: Record) -> Iterator[Item]:
    if event["kind"] == "account":
        account = event["account"]
        removed = not account["active"] and account.get("status") not in _STILL_THERE
        at = to_micros(event["seen"]) if event["seen"] else 0
        yield Account(f"at://{_part(event, 'did')}/", removed, at)
    elif event["kind"] != "commit":
        yield Skipped("notices")
    elif event["collection"] != bluesky.COLLECTION:
        yield Skipped("likes, follows and other records")
    else:
        uri = f"at://{_part(event, 'did')}/{bluesky.COLLECTION}/{_part(event, 'rkey')}"
        if event["operation"] == "delete":
            yield {"id": uri, "deleted": True, "platform": bluesky.PLATFORM}
        else:
            post = bluesky.fields(uri, event["record"], event["seen"], _SENT_WITHIN)
            yield post | {"edited_at": event["seen"] if event["operation"] == "update" else None}


def _part(event: Record, name: str) -> str:
    """An address that ends in a slash would stand for every post that begins so."""
    if not isinstance(part := event[name], str) or not part or "/" in part:
        raise BadMessageError(f"its {name} cannot be part of an address")
    return part
