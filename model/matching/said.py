"""A post as the matcher knows it."""

from dataclasses import dataclass
from functools import cached_property

from model.matching.authorities import Authority
from model.matching.wording import cleaned
from model.messages import MAX_FINDING_CHARACTERS, Finding
from model.resolutions import Resolution
from model.times import DAY

# A statement counts from this long before a source to this long after it.
REACH = 3 * DAY


@dataclass(frozen=True)
class Said:
    """A source or a statement, as it now stands."""

    feed: str
    thread_id: str
    id: str
    at: int
    text: str
    url: str | None
    authority: Authority | None
    answers_source: bool

    @cached_property
    def words(self) -> str:
        return cleaned(self.text)

    def answers(self, source: "Said") -> bool:
        return self.answers_source and self.thread_id == source.thread_id


def finding_of(resolution: Resolution, source: Said) -> Finding:
    return Finding(
        **resolution.model_dump(include={"id", "feed", "label", "by", "note", "url"}),
        thread_id=source.thread_id,
        basis="resolution",
        at=resolution.at,
        text=resolution.claim[:MAX_FINDING_CHARACTERS],
    )
