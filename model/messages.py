"""The messages that users write and read. The JSON Schemas in the docs are generated from here."""

import math
import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import from_json, to_json

from model.errors import BadMessageError, explain
from model.times import HOUR, MAX_AGE, to_micros

Stance = Literal["support", "deny", "query", "comment"]
Veracity = Literal["true", "false", "unverified"]
Basis = Literal["crowd", "authority", "repeat", "resolution"]
Event = Literal["priority", "label", "label_withdrawn"]

STANCES: tuple[Stance, ...] = get_args(Stance)
VERACITIES: tuple[Veracity, ...] = get_args(Veracity)
BASES: tuple[Basis, ...] = get_args(Basis)  # weakest first

LIVE = "live"
MAX_TEXT_BYTES = 64 * 1024
MAX_MESSAGE_BYTES = 512 * 1024
MAX_ID_CHARACTERS = 256
MAX_META_NESTING = 32
MAX_FINDING_CHARACTERS = 2000
EXCERPT_BYTES = 200
MAX_HINTS = 5  # the doubtful findings that count at once

# These leave room on both sides for any offset from UTC and any checkpoint.
_EARLIEST, _LATEST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
_EPOCH_DIGITS = (9, 10, 13)
# The rest of a message is room for the ids, times and stance, which later stages may add or change.
_MAX_CONTENT_BYTES = MAX_MESSAGE_BYTES - 8 * 1024
# JSON spends at most six bytes on a character, so a post with no more than these is sure to fit.
_FEW_CHARACTERS = _MAX_CONTENT_BYTES // 6 - 10
_MAX_REASON_CHARACTERS = 1000
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
# An escaped backslash, a whole surrogate pair, or (in the group) half of one.
_SURROGATES = re.compile(rb"\\(?i:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))")


def _whole_number_as_text(value: object) -> object:
    # A float stays an error: past 2^53 it has already lost digits.
    return str(value) if type(value) is int else value


def _in_utc(moment: datetime) -> datetime:
    if moment.tzinfo is UTC and _EARLIEST <= moment < _LATEST:
        return moment
    aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not _EARLIEST <= aware < _LATEST:
        raise ValueError(f"the year must be from {_EARLIEST.year} to {_LATEST.year - 1}")
    return aware.astimezone(UTC)


def _not_a_doubtful_number(value: object) -> object:
    # 20150107 would pass for a time in 1970.
    if isinstance(value, (str, int, float)):
        digits = str(value).lstrip("+-").partition(".")[0]
        if digits.isdigit() and len(digits) not in _EPOCH_DIGITS:
            raise ValueError(
                f"{digits[:20]} is not a time in epoch seconds or milliseconds. "
                "Write it as 2015-01-07T11:12:00Z"
            )
    return value


def _tidy_meta(holder: Any, level: int = 1) -> None:
    """Make null of NaN and the infinities, which JSON lacks. Raises `ValueError` if too deep."""
    if level > MAX_META_NESTING:
        raise ValueError(f"meta: over the limit of {MAX_META_NESTING} levels of nesting")
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, dict | list):
            _tidy_meta(value, level + 1)
        elif isinstance(value, float) and not math.isfinite(value):
            holder[key] = None


Id = Annotated[
    str,
    StringConstraints(min_length=1, max_length=MAX_ID_CHARACTERS),
    BeforeValidator(_whole_number_as_text),
]
Time = Annotated[datetime, BeforeValidator(_not_a_doubtful_number), AfterValidator(_in_utc)]


class Post(BaseModel):
    """A source post (`id` equals `thread_id`) or a reply. A deletion needs only the ids."""

    id: Id
    thread_id: Id
    parent_id: Id | None = None
    created_at: Time | None = Field(None, description="Required, except in a deletion.")
    text: str = Field("", description="Required, except in a deletion. At most 64 KiB.")
    author: Annotated[str, BeforeValidator(_whole_number_as_text)] | None = None
    platform: str | None = None
    url: str | None = None
    feed: Id = LIVE
    edited_at: Time | None = None
    deleted: bool = False
    meta: dict[str, JsonValue] | None = Field(None, description="Echoed in a verdict's source.")
    stance: Stance | None = Field(None, description="Replaces the predicted stance.")

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        return {k: v for k, v in data.items() if v is not None and (v != "" or k == "text")}

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not self.deleted:
            if self.created_at is None:
                raise ValueError("created_at: Field required")
            if "text" not in self.model_fields_set:
                raise ValueError("text: Field required")
        if len(self.text.encode()) > MAX_TEXT_BYTES:
            raise ValueError("text: over the limit of 64 KiB")
        if self.parent_id == self.id and not self.is_source:
            raise ValueError("parent_id: a reply cannot be its own parent")
        if meta := self.meta:
            _tidy_meta(meta)
        # These are echoed inside larger messages, and numbers may grow when written again.
        texts = self.text, self.author or "", self.url or "", self.platform or ""
        may_be_large = meta or len("".join(texts)) > _FEW_CHARACTERS
        if may_be_large and len(to_json([texts, meta])) > _MAX_CONTENT_BYTES:
            raise ValueError(
                "text, author, url, platform and meta may fill only 504 of a message's 512 KiB"
            )
        return self

    @property
    def is_source(self) -> bool:
        return self.id == self.thread_id

    def to_json(self) -> bytes:
        """Return the post without the fields that it does not use."""
        unused = _UNUSED[self.feed == LIVE, self.deleted]
        return self.__pydantic_serializer__.to_json(self, exclude=unused, exclude_none=True)


# By whether a post is in the live feed, and whether it is deleted.
_UNUSED = {
    (True, False): {"feed", "deleted"},
    (True, True): {"feed"},
    (False, False): {"deleted"},
    (False, True): None,
}


class StancedPost(Post):
    """A post with the stance that was counted for it."""

    stance: Stance
    probabilities: dict[Stance, float]


class Tick(BaseModel):
    """Says that a replayed feed has sent every post dated up to and including `tick`."""

    feed: Id
    tick: Annotated[AwareDatetime, BeforeValidator(_not_a_doubtful_number)]

    @field_validator("tick")
    @classmethod
    def _can_be_told_in_utc(cls, tick: datetime) -> datetime:
        try:
            return tick.astimezone(UTC)
        except OverflowError:
            raise ValueError("the year must be from 1 to 9999 in UTC") from None


class Finding(BaseModel):
    """Says that a statement or a resolution bears on a thread."""

    id: Id = Field(description="The statement's or the resolution's id.")
    thread_id: Id
    feed: Id = LIVE
    basis: Literal["authority", "repeat", "resolution"]
    label: Veracity
    confidence: float = Field(1, gt=0, le=1, description="Over 0.5, unless it is doubtful.")
    doubtful: bool = Field(False, description="It only moves the leaning, and sets no label.")
    at: Time = Field(description="When the statement or resolution was made, on the feed's clock.")
    text: str = Field(max_length=MAX_FINDING_CHARACTERS)
    by: str | None = Field(None, max_length=MAX_ID_CHARACTERS)
    url: str | None = Field(None, max_length=MAX_FINDING_CHARACTERS)
    note: str | None = Field(None, max_length=MAX_FINDING_CHARACTERS)
    withdrawn: bool = False
    revision: int = Field(0, ge=0, lt=2**53, description="Of one id, the greatest stands.")

    @field_validator("text", "by", "url", "note")
    @classmethod
    def _without_controls(cls, text: str | None) -> str | None:
        # At six bytes each, the findings of one verdict could outgrow a Kafka record.
        return text and _CONTROLS.sub(" ", text)

    @model_validator(mode="after")
    def _is_sure_or_doubtful(self) -> Self:
        if self.confidence <= 0.5 and not self.doubtful:
            raise ValueError("confidence: it must be over 0.5, unless the finding is doubtful")
        return self

    def says(self, other: "Finding") -> bool:
        """Say whether the two differ in nothing but their revision."""
        return vars(self) | {"revision": other.revision} == vars(other)


class Source(BaseModel):
    """The post that began a thread."""

    text: str
    author: str | None = None
    url: str | None = None
    platform: str | None = None
    created_at: Time
    meta: dict[str, JsonValue] | None = None


class ReplyReason(BaseModel):
    """A reply that takes a clear stance."""

    kind: Literal["reply"] = "reply"
    id: str
    text: str
    stance: Stance


class FindingReason(BaseModel):
    """A statement or a resolution that bears on the thread."""

    kind: Literal["statement", "resolution"]
    id: str
    text: str
    label: Veracity
    by: str | None
    url: str | None
    note: str | None = None
    doubtful: bool = Field(False, description="It may be about another claim, or out of date.")


class Verdict(BaseModel):
    """How a thread stood at `as_of`. The current one has the greatest `(as_of, revision)`."""

    schema_version: Literal[1] = 1
    feed: str
    thread_id: str
    as_of: datetime
    checkpoint_minutes: int | None = Field(description="Null if a finding or deletion caused it.")
    revision: int
    leaning: Veracity = Field(description="The most probable class. It is not a label.")
    probabilities: dict[Veracity, float]
    label: Veracity | None = Field(description="Null until the evidence has earned it.")
    basis: Basis
    priority: float = Field(description="From 0 to 1: how much a person's look is worth.")
    replies: int
    stances: dict[Stance, int]
    source: Source
    reasons: list[FindingReason | ReplyReason]
    model: str
    understood: bool = Field(True, description="False if the model lacks the source's language.")
    by_authority: bool = Field(False, description="True if a listed authority posted the source.")
    deleted: bool = False


class Alert(BaseModel):
    """A thread has passed the priority, got a label, or lost one."""

    schema_version: Literal[1] = 1
    id: str = Field(description="The same in each attempt to deliver it.")
    event: Event
    url: str | None = Field(None, description="The thread's page in the console.")
    verdict: Verdict


class Rejection(BaseModel):
    """A message that could not be used, and why."""

    topic: str
    partition: int
    offset: int
    reason: str
    excerpt: str


Message = TypeVar("Message", bound=BaseModel)


def check_size(raw: bytes) -> None:
    if len(raw) > MAX_MESSAGE_BYTES:
        raise BadMessageError("over the limit of 512 KiB for a message")


def check_live_age(post: Post, received: int) -> None:
    age = received - to_micros(post.created_at) if post.created_at else 0
    remedy = "Publish other times with `rumorwatch replay`."
    if age > MAX_AGE and not post.deleted:
        raise BadMessageError(f"created_at is over 7 days ago, too old for the live feed. {remedy}")
    if age < -HOUR:
        raise BadMessageError(f"created_at is over an hour ahead of the live feed. {remedy}")


def whole_characters(raw: bytes) -> bytes:
    """Mend JSON whose text was cut in the middle of an emoji."""
    if b"\\ud" not in raw and b"\\uD" not in raw:
        return raw
    return _SURROGATES.sub(lambda found: rb"\ufffd" if found[1] else found[0], raw)


def parse_embedded(text: str) -> Any:
    """Return the JSON that a cell or a string holds. Raises `ValueError`."""
    return from_json(whole_characters(text.encode()))


def parse_object(raw: bytes) -> dict[str, Any]:
    """Return the JSON object in a line or a record. Raises `BadMessageError`."""
    check_size(raw)
    try:
        record = from_json(whole_characters(raw))
    except ValueError as error:
        cause = str(error).replace("line 1 ", "")
        raise BadMessageError(f"not JSON in UTF-8 ({cause})") from None
    if not isinstance(record, dict):
        raise BadMessageError("not a JSON object")
    return record


def validate(kind: type[Message], data: bytes | dict[str, Any]) -> Message:
    """Return JSON, or an object parsed from it, as a message. Raises `BadMessageError`."""
    try:
        if isinstance(data, bytes):
            return kind.model_validate_json(data)
        return kind.model_validate(data)
    except ValidationError as error:
        # A list of many faults has a reason for each, and would outgrow the message itself.
        raise BadMessageError(explain(error)[:_MAX_REASON_CHARACTERS]) from None
