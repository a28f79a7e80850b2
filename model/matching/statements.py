"""The rule for statements in a stream: which pairs are judged, and which make a finding."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np

from model.matching.authorities import Authority
from model.matching.entailment import Confirmer
from model.matching.index import Likeness, Rarity
from model.matching.timelines import Pair
from model.matching.wording import as_answer, cleaned, folded
from model.messages import MAX_FINDING_CHARACTERS, Finding
from model.times import DAY, from_micros

# A statement counts from this long before a source to this long after it.
REACH = 3 * DAY

# These were chosen on the training rumours. About one unrelated pair in 500 is likely.
_MEANING_WEIGHT, _DENIAL_WEIGHT = 0.1, 0.06
_LIKELY = 0.21
# Authorities post much on one another's subjects, so between them only a close denial is judged.
_LIKELY_BETWEEN_AUTHORITIES = 0.45
_SURE = 0.65
_MIN_WORDS = 2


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


@dataclass(frozen=True)
class StatementRule:
    """Its thresholds are fixed, so a pair's fate never depends on the other posts."""

    confirm: Confirmer
    rarity: Rarity = field(default_factory=Rarity.load)

    def retrieve(self, sources: Sequence[Said], statements: Sequence[Said]) -> list[list[Said]]:
        """Return, for each source, the statements that are likely to bear on it."""
        if not sources or not statements:
            return [[] for _ in sources]
        sketch = self.confirm.reader.sketch
        claims, said = (sketch([e.words for e in each]) for each in (sources, statements))
        alike = Likeness.of(self.rarity.weigh(claims), self.rarity.weigh(said))
        scores = alike.overlap + _MEANING_WEIGHT * alike.meaning + _DENIAL_WEIGHT * alike.denial
        official = np.array([[source.authority is not None] for source in sources])
        # Two authorities that deny one rumour must not pass for denying each other.
        denied = (scores >= _LIKELY_BETWEEN_AUTHORITIES) & said.denials & ~claims.denials[:, None]
        likely = np.where(official, denied, scores >= _LIKELY)
        rows = {source.thread_id: row for row, source in enumerate(sources)}
        for column, statement in enumerate(statements):
            if statement.answers_source and statement.thread_id in rows:
                likely[rows[statement.thread_id], column] = True
        return [
            [each for each in compress(statements, row.tolist()) if _may_bear(source, each)]
            for source, row in zip(sources, likely, strict=True)
        ]

    def findings(self, pairs: Sequence[tuple[Said, Said]]) -> list[Finding]:
        """Judge pairs of a source and a statement."""
        judged = self.confirm([_pair(*pair) for pair in pairs]).tolist()
        return [
            _finding(source, statement, supports, refutes)
            for (source, statement), (supports, refutes, _) in zip(pairs, judged, strict=True)
            if max(supports, refutes) >= _SURE and self._speaks_on(statement, source)
        ]

    def _speaks_on(self, statement: Said, source: Said) -> bool:
        assert statement.authority
        topics = [cleaned(topic) for topic in statement.authority.topics]
        if not topics or any(f" {folded(t)}" in f" {folded(source.words)}" for t in topics):
            return True
        return self.confirm.reader.is_about(source.words, topics)


def _may_bear(source: Said, statement: Said) -> bool:
    # An account is no witness to its own posts, and a bare link or caption claims nothing.
    return (
        source.authority != statement.authority
        and abs(statement.at - source.at) <= REACH
        and len(folded(source.words).split()) >= _MIN_WORDS
        and bool(folded(statement.words))
    )


def _pair(source: Said, statement: Said) -> Pair:
    answer = statement.answers(source)
    return Pair(
        source.words, as_answer(source.words, statement.words) if answer else statement.words
    )


def _finding(source: Said, statement: Said, supports: float, refutes: float) -> Finding:
    assert statement.authority
    return Finding(
        id=statement.id,
        thread_id=source.thread_id,
        feed=source.feed,
        basis="authority",
        label="true" if supports > refutes else "false",
        confidence=round(max(supports, refutes), 4),
        at=from_micros(statement.at),
        text=statement.text[:MAX_FINDING_CHARACTERS],
        by=statement.authority.name or statement.authority.account,
        url=statement.url if len(statement.url or "") <= MAX_FINDING_CHARACTERS else None,
    )
