"""Model-labelled and model-written training data, for what the corpora have too little of."""

import csv
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from model.messages import Post
from model.threads import LabelledThread
from model.training.presets import Preset

_FOLDER = Path(__file__).parent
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


def small_talk(threads: Sequence[LabelledThread], preset: Preset) -> list[LabelledThread]:
    """PHEME's threads that are no rumour are still about the news. These are about nothing.

    Alone they would make every piece of news a rumour, so they only join other such threads.
    """
    if not preset.data.supplement or all(thread.veracity for thread in threads):
        return []
    texts = (_FOLDER / "small-talk.txt").read_text(encoding="utf-8").splitlines()
    ids = [f"{_NAME}-{number}" for number in range(len(texts))]
    return [
        LabelledThread(
            id=id_, event=_NAME, posts=[Post(id=id_, thread_id=id_, created_at=_TIME, text=text)]
        )
        for id_, text in zip(ids, texts, strict=True)
    ]


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((_FOLDER / name).read_text(encoding="utf-8").splitlines()))
