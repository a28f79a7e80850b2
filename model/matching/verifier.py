"""A rumour against a whole timeline. Each stage is slower than the last, and sees fewer entries."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from model.matching.entailment import Confirmer
from model.matching.index import NGRAMS, Floats, Likeness, Rarity, Sketcher
from model.matching.timelines import BEARINGS, NEITHER, Bearing, Entry, Pair, Rumour, Verified
from model.matching.wording import cleaned, folded, is_arabic, sounds_like_denial, without_articles

# These were chosen on the training rumours.
_EMBEDDED, _JUDGED = 12, 8
_MEANING_WEIGHT, _DENIAL_WEIGHT = 0.15, 0.12
_ECHO_WEIGHT = 0.3
_DECISIVE = 0.5

Candidate = tuple[Entry, Pair, float]


def candidates(rumours: Sequence[Rumour], sketch: Sketcher) -> list[list[Candidate]]:
    """Return the entries of each timeline that are worth the large model's time, best first."""
    shortlists = [_by_wording(rumour) for rumour in rumours]
    if texts := [text for each in shortlists for _, pair, _ in each for text in pair]:
        sketch(texts)  # all at once is faster
    return [_by_meaning(each, sketch) if each else [] for each in shortlists]


def _by_wording(rumour: Rumour) -> list[Candidate]:
    claim = cleaned(rumour.text)
    texts = [cleaned(entry.text) for entry in rumour.timeline]
    if not folded(claim) or not texts:
        return []
    scores = _shared_wording(claim, texts)
    scores += _DENIAL_WEIGHT * np.array([*map(sounds_like_denial, texts)])
    # Wording cannot rank a timeline that is mostly in another script.
    foreign = 2 * sum(is_arabic(text) != is_arabic(claim) for text in texts if text) > len(texts)
    best = np.argsort(-scores, kind="stable")[: None if foreign else _EMBEDDED]
    return [(rumour.timeline[i], Pair(claim, texts[i]), scores[i]) for i in best if texts[i]]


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
    # The encoder takes many Arabic posts for one another, and only spoils their order.
    weight = 0 if claim.arabic.item() else _MEANING_WEIGHT
    bonuses = (weight * alike.meaning + alike.guessed)[0]
    scored = [(e, pair, s + bonus) for (e, pair, s), bonus in zip(shortlist, bonuses, strict=True)]
    return sorted(scored, key=lambda each: -each[2])[:_JUDGED]


def bearing_of(probabilities: Floats) -> Bearing:
    """The surest statement decides, if any is sure enough."""
    supports, refutes, _ = probabilities.max(axis=0, initial=0)
    return BEARINGS[int(refutes > supports)] if max(supports, refutes) > _DECISIVE else NEITHER


def verify(rumours: Sequence[Rumour], confirm: Confirmer) -> list[Verified]:
    found = candidates(rumours, confirm.reader.sketch)
    judged = confirm([pair for each in found for _, pair, _ in each])
    ends = np.cumsum([len(each) for each in found])
    return [
        Verified(
            rumour, bearing_of(odds), _ranked(each, odds, confirm.reader.rarity) if each else []
        )
        for rumour, each, odds in zip(rumours, found, np.split(judged, ends), strict=False)
    ]


def _ranked(found: list[Candidate], odds: Floats, rarity: Rarity) -> list[tuple[Entry, float]]:
    """Score by likeness to the rumour, the chance of bearing on it, and likeness to the best."""
    entries, pairs, likeness = zip(*found, strict=True)
    scores = np.clip(likeness, 0, 1) + 1 - odds[:, -1]
    label = bearing_of(odds)
    best = int((scores if label == NEITHER else odds[:, BEARINGS.index(label)]).argmax())
    scores[best] = scores.max()  # the statement that decided comes first
    echoes = rarity.overlaps([pairs[best].statement], [pair.statement for pair in pairs])[0]
    scores = (scores + _ECHO_WEIGHT * echoes) / (2 + _ECHO_WEIGHT)
    order = sorted(range(len(found)), key=lambda i: (i != best, -scores[i]))
    return [(entries[i], float(scores[i])) for i in order]
