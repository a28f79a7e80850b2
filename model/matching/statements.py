"""The rule for statements in a stream: which pairs are judged, and which make a finding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from model.matching.entailment import Confirmer
from model.matching.index import Likeness
from model.matching.ngrams import Floats
from model.matching.said import REACH, Said
from model.matching.timelines import Pair
from model.matching.wording import as_answer, cleaned, folded, is_arabic
from model.messages import MAX_FINDING_CHARACTERS, Finding
from model.times import from_micros

# These were chosen on the training rumours. About one unrelated pair in 500 is likely.
_MEANING_WEIGHT, _DENIAL_WEIGHT = 0.1, 0.06
_LIKELY = 0.21
# Most pairs that are barely likely are strangers, so those need a higher probability. These were
# chosen on the stream of dev's timelines.
_CLOSE = 0.35
_SURE_IF_LIKELY, _SURE_IF_CLOSE = 0.95, 0.6
# Arabic has no capitals to show that the names differ, so a like event more easily seems support.
_SURE_IF_ARABIC_SUPPORT = 0.8
_MIN_WORDS = 2  # a bare link or name claims nothing


@dataclass(frozen=True)
class StatementRule:
    """Its thresholds are fixed, so a pair's fate never depends on the other posts."""

    confirm: Confirmer

    def retrieve(self, sources: Sequence[Said], statements: Sequence[Said]) -> list[list[Said]]:
        """Return, for each source, the statements that are likely to bear on it."""
        claims = [source for source in sources if _makes_a_claim(source)]
        if not claims or not statements:
            return [[] for _ in sources]
        likely = (
            self._scores(*([e.words for e in each] for each in (claims, statements))) >= _LIKELY
        )
        rows = {source.thread_id: row for source, row in zip(claims, likely, strict=True)}
        for column, statement in enumerate(statements):
            if statement.answers_source and statement.thread_id in rows:
                rows[statement.thread_id][column] = True
        return [
            [
                statement
                for statement in compress(statements, rows.get(source.thread_id, ()))
                if abs(statement.at - source.at) <= REACH and folded(statement.words)
            ]
            for source in sources
        ]

    def findings(self, pairs: Sequence[tuple[Said, Said]]) -> list[Finding]:
        """Judge pairs of a source and a statement."""
        judged = zip(pairs, self.confirm([_pair(*pair) for pair in pairs]).tolist(), strict=True)
        return [
            _finding(source, statement, supports, refutes)
            for (source, statement), (supports, refutes, _) in judged
            if max(supports, refutes) >= self._sure_enough(source, statement, supports > refutes)
            and self._speaks_on(statement, source)
        ]

    def _scores(self, claims: Sequence[str], statements: Sequence[str]) -> Floats:
        reader = self.confirm.reader
        alike = Likeness.of(*(reader.rarity.weigh(reader.sketch(t)) for t in (claims, statements)))
        return np.add(
            alike.overlap, _MEANING_WEIGHT * alike.meaning + _DENIAL_WEIGHT * alike.denial
        )

    def _sure_enough(self, source: Said, statement: Said, supports: bool) -> float:
        if statement.answers(source):
            return _SURE_IF_CLOSE
        score = self._scores([source.words], [statement.words]).item()
        least = _SURE_IF_ARABIC_SUPPORT if supports and is_arabic(source.words) else _SURE_IF_CLOSE
        return float(np.interp(score, (_LIKELY, _CLOSE), (_SURE_IF_LIKELY, least)))

    def _speaks_on(self, statement: Said, source: Said) -> bool:
        assert statement.authority
        topics = [cleaned(topic) for topic in statement.authority.topics]
        if not topics or any(f" {folded(t)} " in f" {folded(source.words)} " for t in topics):
            return True
        return self.confirm.reader.is_about(source.words, topics)


def _makes_a_claim(source: Said) -> bool:
    # An authority's own post is no rumour: were another to deny it, neither would be the judge.
    return source.authority is None and len(folded(source.words).split()) >= _MIN_WORDS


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
