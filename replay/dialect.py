"""What a user says about their files, where the content cannot."""

from datetime import UTC, tzinfo
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from model.messages import Post

DateOrder = Literal["dmy", "mdy", "ymd"]
FormatName = Literal[
    "posts", "csv", "tsv", "json", "x-v1", "x-v2", "reddit", "mastodon", "bluesky", "jetstream"
]


def _columns(given: list[str]) -> dict[str, str]:
    columns = {field.strip(): name.strip() for field, _, name in (g.partition("=") for g in given)}
    if not all(columns.values()) or columns.keys() - Post.model_fields.keys():
        raise ValueError(f"give FIELD=NAME, where FIELD is one of {', '.join(Post.model_fields)}")
    return columns


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("give a name such as utf-8, cp1252 or cp1251") from None
    return name


class Dialect(BaseModel, frozen=True):
    format: FormatName | None = Field(None, alias="from")
    column: Annotated[dict[str, str], BeforeValidator(_columns)] = {}
    date_order: DateOrder | None = None
    timezone: ZoneInfo | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None

    @property
    def zone(self) -> tzinfo:
        return self.timezone or UTC
