"""Which threads a list shows, and in what order: as query parameters, and as SQL."""

import unicodedata
from typing import Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field, model_validator

from model import times
from model.messages import LIVE, MAX_ID_CHARACTERS, Veracity

MAX_SEARCH_CHARACTERS = 200

# Accents, Arabic's vowel marks and stretching stroke, and the marks that steer direction.
_IGNORED = [*range(0x300, 0x370), 0x640, *range(0x64B, 0x660), *range(0x200B, 0x2010)]
_SPELLINGS = dict.fromkeys(_IGNORED) | str.maketrans("ىة’‘", "يه''")
_CLOCK = f"iif(feed = '{LIVE}', :now, (SELECT clock FROM feeds WHERE name = feed))"
_ORDERS = {"priority": "priority DESC, created DESC, n DESC", "newest": "created DESC, n DESC"}


def searchable(text: str) -> str:
    return unicodedata.normalize("NFKD", text).casefold().translate(_SPELLINGS)


class Filter(BaseModel):
    q: str = Field(
        "",
        max_length=MAX_SEARCH_CHARACTERS,
        description="Each word must be in the source's text, its author or the thread's id.",
    )
    feed: str | None = Field(None, max_length=MAX_ID_CHARACTERS)
    label: Veracity | Literal["none"] | None = None
    platform: str | None = None
    unresolved: bool = Field(False, description="Only threads without a label.")
    hours: float | None = Field(
        None, gt=0, le=1e6, description="Only threads up to this old, on their feed's clock."
    )
    order: Literal["priority", "newest"] = "priority"

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, data: dict[str, object]) -> object:
        return {name: value for name, value in data.items() if value != ""}

    def query_string(self, **more: object) -> str:
        given = self.model_dump(exclude_defaults=True) | more
        return urlencode({k: "true" if v is True else v for k, v in given.items() if v})

    @property
    def narrows(self) -> bool:
        return any(getattr(self, name) for name in Filter.model_fields if name != "order")

    @property
    def order_by(self) -> str:
        return _ORDERS[self.order]

    def where(self) -> tuple[str, dict[str, object]]:
        values: dict[str, object] = {"now": times.now(), "age": (self.hours or 0) * times.HOUR}
        tests = ["priority NOT NULL"]
        for name in ("feed", "label", "platform"):
            if (value := getattr(self, name)) and (name, value) != ("label", "none"):
                # The plus keeps SQLite to the index of the order, so that it sorts nothing.
                tests.append(f"+{name} = :{name}")
                values[name] = value
        if self.unresolved or self.label == "none":
            tests.append("label IS NULL")
        if self.hours:
            tests.append(f"+created >= {_CLOCK} - :age")
        for number, word in enumerate(searchable(self.q).split()):
            tests.append(f"instr(words, :word{number})")
            values[f"word{number}"] = word
        return " AND ".join(tests), values
