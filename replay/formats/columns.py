"""Our own posts, and any table or flat JSON whose columns can be told by their names."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

from model.errors import BadMessageError
from model.messages import Post
from replay.formats.items import Fields, Record, Skipped
from replay.records import word

# Other names for each field, the surest first. Case, spaces and punctuation do not count.
_OTHER_NAMES = {
    "id": "idstr id postid tweetid statusid commentid messageid",
    "thread_id": "threadid conversationid rootid",
    "parent_id": "parentid inreplytostatusidstr inreplytostatusid inreplytotweetid inreplytoid "
    "replytoid inreplyto parent",
    "created_at": "createdat createdutc datetime timestamp postedat publishedat created date time",
    "text": "fulltext text body content rawcontent message tweet",
    "author": "author username screenname userscreenname authorusername handle user authorid",
    "url": "url permalink tweeturl",
}
_NAMES = {field: _OTHER_NAMES.get(field, word(field)).split() for field in Post.model_fields}
_NAMES["retweeted"] = ["retweetid", "retweetedstatusid", "isretweet"]
_ABSENT = frozenset({"", "null", "NULL", "None", "NA", "N/A", "#N/A", "NaN", "nan", "\\N", "-"})


class Columns:
    def __init__(self, named: Mapping[str, str]) -> None:
        self._named = named
        self._plan = lru_cache(maxsize=256)(self._make_plan)
        self.unknown: set[str] = set()

    def is_header(self, names: Sequence[str]) -> bool:
        found, words = self._find(names), {*map(word, names)}
        others = "text" in found or "deleted" in found or {"title", "selftext"} <= words
        return "id" in found and others and self._named.keys() <= found.keys()

    def missing(self, names: Sequence[str]) -> list[str]:
        found = self._find(names)
        return [
            f for f in dict.fromkeys(["id", "text", "created_at", *self._named]) if f not in found
        ]

    def were_named_for(self, record: Record) -> bool:
        return bool(self._named) and self._named.keys() <= self._find([*record]).keys()

    def read(self, record: Record) -> Fields | Skipped | BadMessageError:
        fields = {}
        for field, path in self._plan(tuple(record)).items():
            value = record[path[0]] if len(path) == 1 else reduce(_inner, path, record)
            if field == "text" or type(value) is not str or value not in _ABSENT:
                fields[field] = value
        if str(fields.pop("retweeted", None)).lower() not in ("none", "false", "0"):
            return Skipped("reposts")
        if clock := fields.pop("clock", None):
            fields["created_at"] = f"{fields.get('created_at', '')} {clock}"
        if type(text := fields.get("text")) in (int, float):
            fields["text"] = str(text)
        try:
            if isinstance(meta := fields.get("meta"), str):
                fields["meta"] = json.loads(meta)
        except (ValueError, RecursionError):
            return BadMessageError("meta: not a JSON object")
        return fields

    def _make_plan(self, names: tuple[str, ...]) -> dict[str, list[str]]:
        plan = self._find(names)
        if len(self.unknown) < 100:
            self.unknown |= {*names} - {"", *(path[0] for path in plan.values())}
        return plan

    def _find(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Return the way to each field: a column's name, then any keys inside it."""
        by_word, found = {word(name): name for name in reversed(names)}, {}
        for field, name in self._named.items():
            outer, *inner = name.split(".")
            if name in names or word(name) in by_word:
                found[field] = [name if name in names else by_word[word(name)]]
            elif outer in names:
                found[field] = [outer, *inner]
        taken = {word(path[0]) for path in found.values() if len(path) == 1}
        for field in _NAMES.keys() - self._named.keys():
            if known := [name for name in _NAMES[field] if name in by_word and name not in taken]:
                found[field] = [by_word[known[0]]]
        if "time" in by_word and word(found.get("created_at", [""])[0]) == "date":
            found["clock"] = [by_word["time"]]
        return found


def _inner(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None
