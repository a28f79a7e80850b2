"""Wording, the memo, and the scores of evidence."""

import pytest

from model import times
from model.evaluation import evidence
from model.matching.memo import Memo
from model.matching.timelines import NEITHER, REFUTES, SUPPORTS, Entry, Rumour, Verified
from model.matching.wording import cleaned, folded, sounds_like_denial


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("🚨 #Dam_burst &amp; flood https://t.co/x @mayor", "dam burst flood mayor"),
        ("#عاجـــل: إصابةُ ٣٩", "عاجل اصابه 39"),
        ("وفاة سالم رحمه الله وأسكنه فسيح جناته", "وفاه سالم"),
        ("Nooooo, 10000 dead", "no 10000 dead"),
    ],
)
def test_spellings_fold_to_one(text, expected):
    assert folded(cleaned(text)) == expected


@pytest.mark.parametrize(
    ("text", "is_denial"),
    [
        ("What is being circulated is untrue", True),
        ("That isn't true", True),
        ("لا صحة لما نشر", True),
        ("Don't forget: the Denver office opens at 9", False),
        ("وزارة الصحة تبدأ تنفيذ الخطة", False),
    ],
)
def test_denials_are_known_by_their_phrases(text, is_denial):
    assert sounds_like_denial(text) == is_denial


def test_memo_works_each_item_out_once_over_restarts_and_keeps_no_text(tmp_path, monkeypatch):
    asked = []

    def recall(kind, *items):
        def lengths(texts):
            asked.extend(texts)
            return [bytes([len(text)]) for text in texts]

        return Memo(tmp_path).recall(kind, items, lengths)

    assert recall("one", "secret", "ab", "secret") == [b"\6", b"\2", b"\6"]
    assert recall("one", "ab", "new") == [b"\2", b"\3"]
    recall("another", "ab")
    assert asked == ["ab", "secret", "new", "ab"]
    assert not any(b"secret" in file.read_bytes() for file in tmp_path.iterdir())

    later = times.now() + 9 * times.DAY
    monkeypatch.setattr(times, "now", lambda: later)
    recall("one", "tidies")
    recall("one", "secret")
    assert asked[-1] == "secret"


def result(gold, predicted, found="", wanted=""):
    ranked = [(Entry("", id_, ""), 0) for id_ in found]
    return Verified(Rumour("", "", [], gold, frozenset(wanted)), predicted, ranked)


def test_scores_of_evidence_by_hand():
    results = [
        result(REFUTES, REFUTES, "axb", "abc"),
        result(REFUTES, REFUTES, "vwxyza", "a"),  # its evidence is only sixth
        result(SUPPORTS, NEITHER, "xa", "a"),
        result(NEITHER, NEITHER, "x"),
    ]
    assert evidence.task_scores(results) == pytest.approx(
        {
            "macro-F1": (0 + 1 + 2 / 3) / 3,
            "strict macro-F1": (0 + 2 / 3 + 2 / 3) / 3,
            "accuracy": 3 / 4,
            "MAP": ((1 + 2 / 3) / 3 + 0 + 1 / 2) / 3,
            "recall@5": (2 / 3 + 0 + 1) / 3,
        }
    )
    assert evidence.mean_average_precision(results[1:2], None) == pytest.approx(1 / 6)


def test_labels_without_evidence_give_no_scores_of_evidence():
    scores = evidence.task_scores([result(REFUTES, REFUTES, "a")])
    assert [name for name, score in scores.items() if score is not None] == ["macro-F1", "accuracy"]
