"""What people say of a claim: resolutions and marks, and which version of each stands."""

import secrets
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, field_validator, model_validator

from model.messages import (
    LIVE,
    MAX_FINDING_CHARACTERS,
    MAX_ID_CHARACTERS,
    MAX_TEXT_BYTES,
    Id,
    Time,
    Veracity,
    Verdict,
    parse_object,
    validate,
)
from model.times import now, to_micros

HOLDS_FOR = timedelta(hours=24)


class Resolution(BaseModel):
    """The same `id` again corrects it. A withdrawal needs only `id` and `feed`, and is final."""

    id: Id
    claim: str = Field("", max_length=MAX_TEXT_BYTES, description="The text that was checked.")
    label: Veracity | None = Field(None, description="Required, except in a withdrawal.")
    resolved_at: Time | None = Field(None, description="On the feed's clock. Also required.")
    thread_id: Id | None = None
    feed: Id = LIVE
    valid_until: Time | None = Field(None, description="Unless set, 24 hours on.")
    by: str | None = Field(None, max_length=MAX_ID_CHARACTERS)
    note: str | None = Field(None, max_length=MAX_FINDING_CHARACTERS)
    url: str | None = Field(None, max_length=MAX_FINDING_CHARACTERS)
    withdrawn: bool = False
    revision: int = Field(0, ge=0, lt=2**53, description="Orders versions of one `resolved_at`.")

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, data: object) -> object:
        return (
            {k: v for k, v in data.items() if v not in (None, "")} if type(data) is dict else data
        )

    @field_validator("label", mode="before")
    @classmethod
    def _as_spreadsheets_write_it(cls, value: object) -> object:
        return str(value).strip().lower() if isinstance(value, str | bool) else value

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not self.withdrawn:
            for name in ("label", "resolved_at", *([] if self.thread_id else ["claim"])):
                if not str(getattr(self, name) or "").strip():
                    raise ValueError(f"{name}: Field required")
            if self.until < self.at:
                raise ValueError("valid_until: it is before resolved_at")
        return self

    @property
    def at(self) -> datetime:
        assert self.resolved_at
        return self.resolved_at

    @property
    def until(self) -> datetime:
        return self.valid_until or self.at + HOLDS_FOR

    @property
    def rank(self) -> tuple[bool, int, int, bytes]:
        """Of one id the greatest stands, whichever came first."""
        at = to_micros(self.resolved_at) if self.resolved_at else 0
        return self.withdrawn, at, self.revision, self.to_json()

    def to_json(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()


class Mark(BaseModel):
    """A note between colleagues. It sets no label, and the same `id` withdrawn undoes it."""

    id: Id
    mark: Literal["taken", "dismissed", "apart"]
    thread_id: Id
    feed: Id = LIVE
    by: str | None = Field(None, max_length=MAX_ID_CHARACTERS)
    at: Time
    withdrawn: bool = False

    @property
    def rank(self) -> tuple[bool, int, int, bytes]:
        return self.withdrawn, to_micros(self.at), 0, self.to_json()

    def to_json(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()


# What `.resolutions` holds.
Act = Resolution | Mark
AnAct = TypeVar("AnAct", bound=Act)


def standing(versions: Iterable[AnAct]) -> list[AnAct]:
    last = {(each.feed, each.id): each for each in sorted(versions, key=lambda each: each.rank)}
    return [each for each in last.values() if not each.withdrawn]


def parse_act(raw: bytes) -> Act:
    """Raises `BadMessageError`."""
    record: dict[str, Any] = parse_object(raw)
    return validate(Mark, record) if "mark" in record else validate(Resolution, record)


def answer(
    verdict: Verdict, corrected: Resolution | None, hours: float | None, **given: str | None
) -> Resolution:
    """Resolve the thread that has this current verdict. Raises `BadMessageError`.

    A correction keeps its time, so that it revises all that the mistake had labelled.
    """
    # A replay's clock may be years on by now, so the thread's own time stands for it.
    at = datetime.now(UTC) if verdict.feed == LIVE else verdict.as_of
    fields = (
        vars(corrected)
        if corrected
        else {
            "id": secrets.token_hex(8),
            "claim": verdict.source.text,
            "resolved_at": at,
            "thread_id": verdict.thread_id,
            "feed": verdict.feed,
        }
    )
    fields = fields | given | {"revision": stamp()}
    if hours is not None:
        fields["valid_until"] = (corrected.at if corrected else at) + timedelta(hours=hours)
    return validate(Resolution, fields)


def withdrawal(resolution: Resolution, by: str | None) -> Resolution:
    ids = resolution.model_dump(include={"id", "feed", "thread_id"})
    return validate(Resolution, ids | {"withdrawn": True, "by": by, "revision": stamp()})


def stamp() -> int:
    """Return a revision that is greater than those given out before."""
    return now()
