"""ClaimReview: schema.org's JSON-LD, and what Google's Fact Check Tools give."""

import hashlib
import html
import re
from collections.abc import Iterator

from model.messages import MAX_FINDING_CHARACTERS
from model.resolutions import Resolution
from replay.records import Record

# Only ratings that can mean one thing. "Mostly false", "misleading" and any number are left out.
_RATINGS = {
    "true": "true, correct, accurate, صحيح",
    "false": "false, fake, incorrect, untrue, not true, hoax, fabricated, fake news, "
    "pants on fire, خطأ, زائف, كاذب, مفبرك, غير صحيح",
    "unverified": "unverified, unproven, unsubstantiated, unconfirmed, no evidence",
}
_LABELS = {word: label for label, words in _RATINGS.items() for word in words.split(", ")}
_CONTAINERS = ("@graph", "dataFeedElement", "item", "claims")
_OURS = "rumorwatch:"


def is_claimreview(record: Record) -> bool:
    return any(key in record for key in (*_CONTAINERS, "@type", "claimReview"))


def reviews(node: object) -> Iterator[tuple[str, Record]]:
    """Yield each review's rating, and its fields as a resolution's. `label` is None if unknown."""
    if isinstance(node, list):
        for each in node:
            yield from reviews(each)
    elif isinstance(node, dict):
        if "ClaimReview" in str(node.get("@type")):
            rating = _one(node.get("reviewRating"))
            date = node.get("datePublished") or node.get("dateCreated")
            fields = _fields(node.get("claimReviewed"), node.get("url"), date, node.get("author"))
            fields |= {"valid_until": node.get("expires"), "note": node.get("reviewBody")}
            # Two publishers may give one identifier, so only ours is taken for an id.
            if str(node.get("identifier")).startswith(_OURS):
                fields["id"] = node["identifier"].removeprefix(_OURS)
            yield _rated(rating.get("alternateName") or rating.get("name"), fields)
        for review in map(_one, _listed(node.get("claimReview"))):
            date, by = review.get("reviewDate"), review.get("publisher")
            fields = _fields(node.get("text"), review.get("url"), date, by)
            yield _rated(review.get("textualRating"), fields | {"note": review.get("title")})
        yield from reviews([*node.values()])


def as_claimreview(resolution: Resolution) -> Record:
    review = {
        "@context": "https://schema.org",
        "@type": "ClaimReview",
        "identifier": _OURS + resolution.id,
        "url": resolution.url,
        "claimReviewed": resolution.claim,
        "reviewRating": {"@type": "Rating", "alternateName": str(resolution.label).capitalize()},
        "author": resolution.by and {"@type": "Person", "name": resolution.by},
        "datePublished": resolution.at.isoformat(),
        "expires": resolution.until.isoformat(),
        "reviewBody": resolution.note,
    }
    return {key: value for key, value in review.items() if value}


def _fields(claim: object, url: object, date: object, author: object) -> Record:
    # One page may review several claims, and the same export may be read again.
    id_ = hashlib.sha256(repr((url, claim)).encode()).hexdigest()[:16]
    by = author if isinstance(author, str) else _one(author).get("name") or _one(author).get("site")
    claim = html.unescape(claim) if isinstance(claim, str) else claim
    return {"id": id_, "claim": claim, "url": url, "resolved_at": date, "by": by}


def _rated(rating: object, fields: Record) -> tuple[str, Record]:
    if isinstance(fields["note"], str):
        fields["note"] = fields["note"][:MAX_FINDING_CHARACTERS]
    text = "no text" if rating is None else str(rating)
    return text, fields | {"label": _LABELS.get(re.sub(r"[\s.!_-]+", " ", text.lower()).strip())}


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _one(value: object) -> Record:
    return next((each for each in _listed(value) if isinstance(each, dict)), {})
