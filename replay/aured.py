"""AuRED and AuSTR: rumours with their authorities' timelines, in Arabic and in English."""

import csv
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sklearn.feature_extraction.text import TfidfVectorizer

from model.errors import UserError
from model.matching.timelines import NEITHER, REFUTES, SUPPORTS, LabelledPair, Pair, Rumour
from model.matching.wording import cleaned, folded
from replay.checkthat import read_rumours
from replay.datasets import Library
from replay.records import json_records, read_text
from replay.report import Report

NAME = "aured"
_TASK = "https://gitlab.com/checkthat_lab/clef2024-checkthat-lab/-/raw/main/task5/data/"
_GITHUB = "https://raw.githubusercontent.com/"
FILES = {
    "English_dev.json": _TASK + "English_dev.json",
    "Arabic_dev.json": _TASK + "Arabic_dev.json",
    "AuRED_star.json": _GITHUB + "Fatima-Haouari/AuRED/6b99953/data/AuRED_star.json",
    "AuSTR_train.tsv": _GITHUB + "Fatima-Haouari/AuSTR/038b65e/SNAM/AuSTR_SNAM.tsv",
    "English_train_pairs.json": _GITHUB
    + "Alaaeddin103/Rumor_verification/2e5567f/data/data_finte_tune/"
    + "rumor_evidence_label_pairs.json",
}

_DEV, _TRAIN = 32, 96
_STANCES = {"agree": SUPPORTS, "disagree": REFUTES, "other": NEITHER}
# Two rumours whose character n-grams are this alike are taken for one story.
_SAME_STORY = 0.3


@dataclass(frozen=True)
class Aured:
    """No dev rumour is in any part but `dev`. A pair's story is its training rumour's id."""

    dev: dict[str, list[Rumour]]  # by language
    train: list[Rumour]  # Arabic, with one authority each
    english_pairs: list[LabelledPair]  # the training rumours again, without their timelines
    arabic_pairs: list[LabelledPair]  # AuSTR

    @classmethod
    def load(cls, library: Library) -> Self:
        folder = library.fetch(NAME, FILES)
        try:
            dev = {name: _rumours(folder / f"{name}_dev.json") for name in ("English", "Arabic")}
            # This file has the dev rumours too.
            held_out = {rumour.id for rumour in dev["Arabic"]}
            train = [r for r in _rumours(folder / "AuRED_star.json") if r.id not in held_out]
            if (counts := [*map(len, (*dev.values(), train))]) != [_DEV, _DEV, _TRAIN]:
                raise ValueError(f"its three parts have {counts} rumours")
            english = _english_pairs(folder / "English_train_pairs.json", train)
            return cls(
                dev, train, english, _austr(folder / "AuSTR_train.tsv", train, dev["Arabic"])
            )
        except (KeyError, ValueError) as error:
            raise UserError(
                f"the copy of {NAME} is damaged: {error}. "
                f"Remove the files in {folder} and run `rumorwatch data fetch {NAME}`."
            ) from None


def _rumours(path: Path) -> list[Rumour]:
    return read_rumours(path, Report())


def _english_pairs(path: Path, train: list[Rumour]) -> list[LabelledPair]:
    """The file has no ids, but within a label its rumours are in the Arabic ones' order.

    It lacks eight that have no evidence, so for that label the twin is only a near guess.
    """
    taken: Counter[str] = Counter()
    stories: dict[str, str] = {}
    pairs = []
    for _, record in json_records(read_text(path)):
        claim, label = record["rumor"], record["label"]
        if claim not in stories:
            stories[claim] = [r.id for r in train if r.label == label][taken[label]]
            taken[label] += 1
        pair = Pair(cleaned(claim), cleaned(record["evidence"]))
        pairs.append(LabelledPair(pair, label, stories[claim]))
    return list(dict.fromkeys(pairs))


def _austr(path: Path, train: list[Rumour], dev: list[Rumour]) -> list[LabelledPair]:
    """AuSTR shares rumours with AuRED, a dev one too, under other ids."""
    with path.open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    texts = [rumour.text for rumour in train + dev] + [row["rumor_text"] for row in rows]
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
    vectors = grams.fit_transform([folded(cleaned(text)) for text in texts])
    alike = (vectors[-len(rows) :] @ vectors[: -len(rows)].T).toarray()
    return [
        LabelledPair(
            Pair(cleaned(row["rumor_text"]), cleaned(row["evidence_text"])),
            _STANCES[row["stance"]],
            train[scores.argmax()].id if scores.max() >= _SAME_STORY else row["rumor_id"],
        )
        for row, scores in zip(rows, alike, strict=True)
        if scores[len(train) :].max() < _SAME_STORY
    ]
