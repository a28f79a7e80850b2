"""A user's file of the accounts that they trust, as CSV or JSON."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from model.errors import UserError
from model.matching.authorities import Authorities, Authority
from model.messages import MAX_ID_CHARACTERS
from replay.records import Record, by_word, cell, csv_records, is_json, json_records, read_text

_COLUMNS = ("platform", "account", "name", "topics")
_MAX_TOPICS = 20

log = logging.getLogger(__name__)


def read_authorities(path: Path | None) -> Authorities:
    """Any doubt is an error, since these accounts set labels."""
    text = read_text(path) if path else ""
    listed: dict[tuple[str, str], Authority] = {}
    unknown: set[str] = set()
    try:
        for place, record in _records(text):
            authority = _authority(by_word(record), place)
            if listed.setdefault(authority.key, authority) != authority:
                raise ValueError(f"{place}: {authority.account} is listed twice. Keep one entry")
            unknown |= by_word(record).keys() - {*_COLUMNS, "topic"}
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: {error}.") from None
    if unknown:
        log.warning("%s: ignoring %s", path, ", ".join(sorted(unknown)))
    if path and not listed:
        log.warning("%s lists no authority", path)
    return Authorities(listed.values())


def _records(text: str) -> Iterator[tuple[str, Record]]:
    if is_json(text):
        yield from json_records(text)
    elif text.strip():
        yield from csv_records(text, _COLUMNS)


def _authority(record: Record, place: str) -> Authority:
    platform, account, name = (cell(record, column, place) for column in _COLUMNS[:3])
    if (
        not platform
        or not account.lstrip("@")
        or isinstance(record["account"], list | dict | float)
    ):
        raise ValueError(f"{place}: needs a platform and an account")
    if re.search(r"\s", account):
        raise ValueError(
            f"{place}: {account!r} looks like a display name, which anyone can take. "
            "Give the handle or id that the posts have as their author"
        )
    given = record.get("topics") or record.get("topic") or []
    if isinstance(given, str) and re.search(r"\n.*[,;\t]", given):
        raise ValueError(f"{place}: the topics span lines. Close their quotes")
    parts = given if isinstance(given, list) else re.split("[,;|،؛\n]", str(given))
    topics = tuple(filter(None, (str(part).strip() for part in parts)))
    if len(topics) > _MAX_TOPICS:
        raise ValueError(f"{place}: over the limit of {_MAX_TOPICS} topics")
    if max(map(len, (account, name, *topics))) > MAX_ID_CHARACTERS:
        raise ValueError(f"{place}: over the limit of {MAX_ID_CHARACTERS} characters in a field")
    authority = Authority(platform, account, name, topics)
    if re.search(r"(twitter|x)\.com/|bsky\.app/", authority.key[1]):
        raise ValueError(f"{place}: {account} is not a profile's address. Give the handle")
    return authority
