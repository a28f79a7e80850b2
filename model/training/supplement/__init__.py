"""Model-labelled and model-written training data, for what the corpora have too little of."""

import csv
import random
import tomllib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from model.matching.timelines import BEARINGS, NEITHER, REFUTES, SUPPORTS, LabelledPair, Pair
from model.matching.wording import as_answer, cleaned, is_arabic
from model.messages import Post
from model.threads import LabelledThread

_FOLDER = Path(__file__).parent
_KEYS = dict(zip(BEARINGS, ("supports", "refutes", "neither"), strict=True))
_REVERSED = {SUPPORTS: REFUTES, REFUTES: SUPPORTS, NEITHER: NEITHER}
_NAME = "supplement"
_TIME = datetime(2027, 1, 1, tzinfo=UTC)


def extra_stances(posts: Sequence[Post]) -> list[Post]:
    """Return written replies, and any of these posts that lack a stance and have one here."""
    stances = {row["id"]: row["stance"] for row in _rows("pheme-stances.csv")}
    labelled = [
        post.model_copy(update={"stance": stances[post.id]})
        for post in posts
        if post.platform == "twitter" and not post.stance and post.id in stances
    ]
    blank = {"id": "reply", "thread_id": _NAME, "created_at": _TIME}
    return labelled + [Post.model_validate(blank | row) for row in _rows("replies.csv")]


def extra_sources() -> list[LabelledThread]:
    """Return small talk and made-up rumours, for triage. PHEME has only talk of breaking news."""
    return [
        LabelledThread(
            id=(id_ := f"{_NAME}-{number}"),
            event=_NAME,
            veracity="unverified" if row["kind"] == "rumour" else None,
            posts=[Post(id=id_, thread_id=id_, created_at=_TIME, text=row["text"])],
        )
        for number, row in enumerate(_rows("sources.csv"))
    ]


def extra_pairs() -> list[LabelledPair]:
    """Return made-up claims with statements. AuRED has no negated claim, reply or small talk."""
    written = tomllib.loads((_FOLDER / "statements.toml").read_text(encoding="utf-8"))
    pairs, luck = [], random.Random(0)
    for story in written["stories"]:
        claim = cleaned(story["claim"])
        for bearing, key in _KEYS.items():
            texts = [*map(cleaned, story.get(key, []))]
            if "opposite" in story:
                # A post that passes a denial on says the opposite too.
                opposites = [story["opposite"], *story["refutes"][1:2]]
                pairs += [
                    LabelledPair(Pair(opposite, text), _REVERSED[bearing], claim)
                    for opposite in map(cleaned, opposites)
                    for text in texts[: 2 if bearing == REFUTES else 1]
                    if text != opposite
                ]
            if "aside" in story and bearing != NEITHER:
                pairs.append(LabelledPair(Pair(cleaned(story["aside"]), texts[-1]), NEITHER, claim))
            if "supports" in story:
                texts.append(as_answer(claim, luck.choice(written["answers"][key])))
                template = luck.choice(
                    written["templates"]["ar" if is_arabic(claim) else "en"][key]
                )
                own = {name: story[name][0] for name in _KEYS.values()}
                texts.append(cleaned(template.format(claim=claim, **own)))
            pairs += [LabelledPair(Pair(claim, text), bearing, claim) for text in texts]
    return pairs


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((_FOLDER / name).read_text(encoding="utf-8").splitlines()))
