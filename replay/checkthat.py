"""Rumours in the format of CheckThat! 2024 Task 5, as a JSON array or JSON Lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, BaseModel, Field, field_validator

from model.errors import BadMessageError, UserError
from model.matching.timelines import BEARINGS, Bearing, Entry, Rumour
from model.messages import Id, validate
from replay.records import Record, by_word, json_records, read_text, word
from replay.report import Report

# What the corpus's translator left where it failed. It occurs only with one label.
_ERROR_TEXT = "ISSUE: couldn't translate"
_LABELS = {word(bearing): bearing for bearing in BEARINGS}

_Trimmed = Annotated[Id, AfterValidator(str.strip)]
_Entries = list[tuple[str, _Trimmed, str | None]]


class _Given(BaseModel):
    id: _Trimmed
    rumor: str = Field(validation_alias=AliasChoices("rumor", "rumour"))
    timeline: _Entries
    label: Bearing | None = None
    evidence: _Entries | None = None

    @field_validator("label", mode="before")
    @classmethod
    def _any_spelling(cls, label: object) -> object:
        return _LABELS.get(word(label), str(label).strip() or None) if label else None


def read_rumours(path: Path, report: Report) -> list[Rumour]:
    """Return the good rumours, and report the bad ones."""
    rumours = []
    for place, record in _records(path, report):
        try:
            rumours.append(_rumour(validate(_Given, by_word(record))))
        except BadMessageError as error:
            report.reject(f"{path}, {place}", str(error).partition("; timeline.")[0])
    report.read += len(rumours)
    return rumours


def _records(path: Path, report: Report) -> Iterator[tuple[str, Record]]:
    text = read_text(path)
    try:
        yield from list(json_records(text))
    except (ValueError, RecursionError) as error:
        lines = text.split("\n")
        if not any(line.startswith("{") and line.rstrip().endswith("}") for line in lines):
            raise UserError(
                f"{path}: {error}. Give a JSON array or JSON Lines, with id, rumor and timeline."
            ) from None
        # In JSON Lines, one bad line spoils no other.
        for number, line in enumerate(lines, start=1):
            try:
                yield from [(f"line {number}", record) for _, record in json_records(line)]
            except (ValueError, RecursionError):
                report.reject(f"{path}, line {number}", "not a whole JSON object")


def _rumour(given: _Given) -> Rumour:
    entries = {
        (id_, text): Entry(account, id_, text or "") for account, id_, text in given.timeline
    }
    timeline = [entry for entry in entries.values() if entry.text.strip() != _ERROR_TEXT]
    evidence = frozenset(id_ for _, id_, _ in given.evidence or ())
    unreadable = len(entries) - len(timeline)
    return Rumour(given.id, given.rumor, timeline, given.label, evidence, unreadable)
