"""A rumour against a whole timeline. Each stage is slower than the last, and sees fewer entries."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from model.matching.entailment import Confirmer
from model.matching.index import Likeness, Sketcher
from model.matching.ngrams import NGRAMS, Floats
from model.matching.timelines import BEARINGS, NEITHER, Bearing, Entry, Pair, Rumour, Verified
from model.matching.wording import cleaned, folded, is_arabic, sounds_like_denial, without_articles

_EMBEDDED, _JUDGED = 12, 8  # as many as two cores take in under three seconds
# These were chosen on the training rumours.
_MEANING_WEIGHT, _DENIAL_WEIGHT = 0.15, 0.12
_BEARING_WEIGHT, _ECHO_WEIGHT, _NEIGHBOUR_WEIGHT = 0.5, 0.3, 0.1
_DECISIVE = 0.5

Candidate = tuple[Entry, Pair, float]


def candidates(rumours: Sequence[Rumour], sketch: Sketcher) -> list[list[Candidate]]:
    """Return the entries of each timeline that are worth the large model's time, best first."""
    return [each[:_JUDGED] for each in _retrieved(rumours, sketch)]


def _retrieved(rumours: Sequence[Rumour], sketch: Sketcher) -> list[list[Candidate]]:
    ranked = [_by_wording(rumour) for rumour in rumours]
    shortlists = [_shortlist(each) for each in ranked]
    if texts := [text for each in shortlists for _, pair, _ in each for text in pair]:
        sketch(texts)  # all at once is faster
    return [
        (_by_meaning(shortlist, sketch) if shortlist else []) + each[len(shortlist) :]
        for each, shortlist in zip(ranked, shortlists, strict=True)
    ]


def _by_wording(rumour: Rumour) -> list[Candidate]:
    claim = cleaned(rumour.text)
    texts = [cleaned(entry.text) for entry in rumour.timeline]
    if not folded(claim) or not texts:
        return []
    scores = _shared_wording(claim, texts)
    scores += _DENIAL_WEIGHT * np.array([*map(sounds_like_denial, texts)])
    order = np.argsort(-scores, kind="stable")
    return [
        (rumour.timeline[i], Pair(claim, texts[i]), scores[i]) for i in order if folded(texts[i])
    ]


def _shortlist(ranked: list[Candidate]) -> list[Candidate]:
    """Return those that the encoder is to put in order."""
    foreign = [is_arabic(claim) != is_arabic(statement) for _, (claim, statement), _ in ranked]
    if 2 * sum(foreign) > len(ranked):  # wording cannot rank another script
        return ranked
    shortlist = ranked[:_EMBEDDED]
    # The encoder takes many Arabic posts for one another, and only spoils their order.
    all_arabic = all(is_arabic(text) for _, pair, _ in shortlist for text in pair)
    return [] if all_arabic else shortlist


def _shared_wording(claim: str, texts: Sequence[str]) -> Floats:
    """The mean of the n-grams' cosine and of how much of the claim each text covers.

    The cosine alone would put a long statement under a short one that says less.
    """
    grams = TfidfVectorizer(**NGRAMS, binary=True, norm=None)
    vectors = grams.fit_transform(without_articles(folded(text)) for text in [claim, *texts])
    coverage = (vectors[1:] @ vectors[0].T).toarray()[:, 0] / vectors[0].power(2).sum()
    return np.asarray((cosine_similarity(vectors[1:], vectors[0])[:, 0] + coverage) / 2)


def _by_meaning(shortlist: list[Candidate], sketch: Sketcher) -> list[Candidate]:
    claim = sketch([shortlist[0][1].claim])
    alike = Likeness.of(claim, sketch([pair.statement for _, pair, _ in shortlist]))
    weight = 0 if claim.arabic.item() else _MEANING_WEIGHT
    bonuses = (weight * alike.meaning + alike.guessed)[0]
    scored = [(e, pair, s + bonus) for (e, pair, s), bonus in zip(shortlist, bonuses, strict=True)]
    return sorted(scored, key=lambda each: -each[2])


def bearing_of(probabilities: Floats) -> Bearing:
    """The surest statement decides, if any is sure enough."""
    supports, refutes, _ = probabilities.max(axis=0, initial=0)
    return BEARINGS[int(refutes > supports)] if max(supports, refutes) > _DECISIVE else NEITHER


def verify(rumours: Sequence[Rumour], confirm: Confirmer) -> list[Verified]:
    found = _retrieved(rumours, confirm.reader.sketch)
    judged = confirm([pair for each in found for _, pair, _ in each[:_JUDGED]])
    ends = np.cumsum([len(each[:_JUDGED]) for each in found])
    return [
        Verified(rumour, bearing_of(odds), _ranked(rumour, each, odds) if each else [])
        for rumour, each, odds in zip(rumours, found, np.split(judged, ends), strict=False)
    ]


def _ranked(rumour: Rumour, found: list[Candidate], odds: Floats) -> list[tuple[Entry, float]]:
    """The statement that decided comes first. Those that echo or continue it rise too."""
    entries, pairs, likeness = zip(*found, strict=True)
    scores = np.clip(likeness, 0, 1)
    scores[: len(odds)] += _BEARING_WEIGHT * (1 - odds[:, -1])
    label = bearing_of(odds)
    best = int((scores if label == NEITHER else odds[:, BEARINGS.index(label)]).argmax())
    scores += _ECHO_WEIGHT * _shared_wording(pairs[best].statement, [p.statement for p in pairs])
    # A long statement is posted in parts, and only one of them names its subject.
    at = rumour.timeline.index(entries[best])
    parts = [
        e for e in rumour.timeline[max(0, at - 1) : at + 2] if e.account == entries[best].account
    ]
    scores += _NEIGHBOUR_WEIGHT * np.array([entry in parts for entry in entries])
    scores[best] = scores.max()
    scores /= 1 + _BEARING_WEIGHT + _ECHO_WEIGHT + _NEIGHBOUR_WEIGHT
    order = sorted(range(len(found)), key=lambda i: (i != best, -scores[i]))
    return [(entries[i], float(scores[i])) for i in order]
