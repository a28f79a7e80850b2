"""Our own posts, and any table or flat JSON whose columns can be told by their names."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any
from xml.sax.saxutils import unescape

from model.errors import BadMessageError
from model.messages import Post, parse_embedded
from replay.formats.items import Fields, Record, Skipped
from replay.records import word

# Other names for each field, the surest first. Case, spaces and punctuation do not count.
_OTHER_NAMES = {
    "id": "idstr id commentid tweetid statusid messageid postid",
    "thread_id": "threadid conversationid rootid",
    "parent_id": "parentid inreplytostatusidstr inreplytostatusid inreplytotweetid inreplytoid "
    "replytostatusid replytoid inreplyto parent",
    "created_at": "createdat createdutc datetime timestamp postedat publishedat created date "
    "postdate dateposted time",
    "text": "fulltext text body selftext content rawcontent message tweet title",
    "author": "author username screenname userscreenname authorusername handle user authorid",
    "url": "url permalink tweeturl",
}
_NAMES = {field: _OTHER_NAMES.get(field, word(field)).split() for field in Post.model_fields}
_NAMES["retweeted"] = ["retweetid", "retweetedstatusid", "isretweet"]
_NAMES["kind"] = ["tweettype"]
_NAMES["twarc"] = ["parsedcreatedat"]  # its tables keep the text as X's API escapes it
_ONLY_A_DAY = re.compile(r"^created$|^dateposted$|(date|day)$")
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00)?$")  # as a bare day is often written
_HAS_CLOCK = re.compile(r"\d:\d\d|^\d{9,}")
_CLOCKS = ("time", "timeutc", "timegmt")
# As spreadsheets and databases write it. A post with any other mark is kept.
_YES_OR_AN_ID = re.compile(
    r"[1-9]|^\s*(t|true|y|yes|x|ja|wahr|waar|oui|vrai|s[ií]|sim|verdade(i?)ro|vero)\s*$",
    re.IGNORECASE,
)
ABSENT = frozenset(
    {"", "null", "NULL", "None", "none", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT"}
    | {"\\N", "-"}
)


class Columns:
    def __init__(self, named: Mapping[str, str]) -> None:
        self._named = named
        self._plan = lru_cache(maxsize=256)(self._make_plan)
        self.unknown: set[str] = set()

    def is_header(self, names: Sequence[str]) -> bool:
        missing, found = self.missing(names), self._find(names)
        return not missing or ("deleted" in found and {*missing} <= {"text", "created_at"})

    def missing(self, names: Sequence[str]) -> list[str]:
        found, needed = self._find(names), dict.fromkeys(["id", "text", "created_at", *self._named])
        return [field for field in needed if field not in found]

    def named_in(self, record: Record) -> Fields:
        """Return just the fields that the user named, for a record that a platform reads."""
        if not self._named:
            return {}
        plan = self._find([*record])
        return {f: reduce(_inner, plan[f], record) for f in self._named if f in plan}

    def read(self, record: Record) -> Fields | Skipped | BadMessageError:
        fields: Fields = {}
        for field, path in self._plan(tuple(record)).items():
            value = record[path[0]] if len(path) == 1 else reduce(_inner, path, record)
            if type(value) is str:
                if value not in ABSENT or field == "text":
                    fields[field] = value
            elif value == value:  # not NaN
                fields[field] = value
        if isinstance(user := fields.get("author"), dict):
            fields["author"] = user.get("username") or user.get("handle") or user.get("id")
        if title := fields.pop("title", None):
            fields["text"] = f"{title}\n{fields.get('text') or ''}".strip()
        if fields.pop("kind", None) == "retweet":
            return Skipped("reposts")
        if (mark := fields.pop("retweeted", None)) and _YES_OR_AN_ID.search(str(mark)):
            return Skipped("reposts")
        if clock := fields.pop("clock", None):
            day = _MIDNIGHT.sub("", str(fields.get("created_at", "")))
            fields["created_at"] = day if _HAS_CLOCK.search(day) else f"{day} {clock}"
        if type(text := fields.get("text")) in (int, float):
            fields["text"] = str(text)
        if fields.pop("twarc", None) and isinstance(text, str):
            fields["text"] = unescape(text)
        try:
            if isinstance(meta := fields.get("meta"), str):
                fields["meta"] = parse_embedded(meta)
        except ValueError:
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
        chosen = {field: word(path[0]) for field, path in found.items()}
        if _ONLY_A_DAY.search(chosen.get("created_at", "")):
            for name in by_word.keys() & _CLOCKS:
                found["clock"] = [by_word[name]]
        if "title" in by_word and chosen.get("text") in ("body", "selftext"):
            found["title"] = [by_word["title"]]
        if chosen.get("id") == "commentid" and "postid" in by_word:
            found.setdefault("thread_id", [by_word["postid"]])
        return found


def _inner(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None
