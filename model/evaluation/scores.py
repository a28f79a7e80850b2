"""A model's verdicts on labelled threads, and the scores that they earn at each checkpoint."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from model.evaluation import metrics
from model.messages import STANCES, VERACITIES, Veracity, Verdict
from model.progress import Progress

Row = dict[str, Any]

COLUMNS = (
    *("task", "checkpoint_minutes", "examples", "macro_f1", "macro_f1_low", "macro_f1_high"),
    *("accuracy", "majority_macro_f1", "majority_accuracy", "rmse", "brier", "calibration_error"),
    *("share_labelled", "label_precision", "triage_auc", "triage_auc_low", "triage_auc_high"),
    *("triage_calibration_error", "stance", "events_seen"),
)


@dataclass(frozen=True)
class Outcome:
    verdicts: Sequence[Verdict]
    gold: Mapping[str, Veracity | None]
    stances: Sequence[tuple[str, str]]  # each post's gold one, and the predicted one
    stance: str  # which of the two the verdicts rest on
    events_seen: str

    @classmethod
    def pooled(cls, folds: Sequence[Self]) -> Self:
        seen = {fold.events_seen for fold in folds}
        return cls(
            [verdict for fold in folds for verdict in fold.verdicts],
            {id_: truth for fold in folds for id_, truth in fold.gold.items()},
            [pair for fold in folds for pair in fold.stances],
            folds[0].stance,
            seen.pop() if len(seen) == 1 else "some",
        )

    @cached_property
    def by_checkpoint(self) -> dict[int, list[Verdict]]:
        verdicts = defaultdict(list)
        for verdict in self.verdicts:
            verdicts[verdict.checkpoint_minutes or 0].append(verdict)
        return dict(sorted(verdicts.items()))

    def scores(self, progress: Progress) -> list[Row]:
        rows = []
        if self.stances:
            gold, predicted = np.vectorize(STANCES.index)(self.stances).T
            rows.append({"task": "stance", **_classes(gold, predicted)})
        for minutes in progress(list(self.by_checkpoint), "Resampling"):
            verdicts = self.by_checkpoint[minutes]
            row = {"task": "veracity", "checkpoint_minutes": minutes, "examples": 0}
            rows.append(row | self._veracity(verdicts) | self._labels(verdicts))
            rows[-1] |= self._triage(verdicts)
        context = {"stance": self.stance, "events_seen": self.events_seen}
        return [dict.fromkeys(COLUMNS) | row | context for row in rows]

    def predictions(self) -> list[Row]:
        return [prediction(verdict, self.gold[verdict.thread_id]) for verdict in self.verdicts]

    def leaning_reliability(self, verdicts: Sequence[Verdict]) -> list[metrics.Bin]:
        rumours = [verdict for verdict in verdicts if self.gold[verdict.thread_id]]
        right = [verdict.leaning == self.gold[verdict.thread_id] for verdict in rumours]
        return metrics.reliability([v.probabilities[v.leaning] for v in rumours], right)

    def priority_reliability(self, verdicts: Sequence[Verdict]) -> list[metrics.Bin]:
        """It has no meaning unless there are rumours and other threads too."""
        is_rumour = [bool(self.gold[verdict.thread_id]) for verdict in verdicts]
        if len(set(is_rumour)) < 2:
            return []
        return metrics.reliability([verdict.priority for verdict in verdicts], is_rumour)

    def _veracity(self, verdicts: Sequence[Verdict]) -> Row:
        rumours = [(truth, v) for v in verdicts if (truth := self.gold[v.thread_id])]
        if not rumours:
            return {}
        gold = np.array([VERACITIES.index(truth) for truth, _ in rumours])
        leanings = np.array([VERACITIES.index(verdict.leaning) for _, verdict in rumours])
        probabilities = [list(verdict.probabilities.values()) for _, verdict in rumours]
        confidence = [verdict.probabilities[verdict.leaning] for _, verdict in rumours]
        return _classes(gold, leanings) | {
            "rmse": metrics.rumoureval_rmse(gold, leanings, confidence),
            "brier": metrics.brier(gold, probabilities),
            "calibration_error": metrics.calibration_error(self.leaning_reliability(verdicts)),
        }

    def _labels(self, verdicts: Sequence[Verdict]) -> Row:
        """A label on a thread that is no rumour is a wrong one."""
        right = [v.label == self.gold[v.thread_id] for v in verdicts if v.label]
        precision = sum(right) / len(right) if right else None
        return {"share_labelled": len(right) / len(verdicts), "label_precision": precision}

    def _triage(self, verdicts: Sequence[Verdict]) -> Row:
        if not (bins := self.priority_reliability(verdicts)):
            return {}
        is_rumour = [bool(self.gold[verdict.thread_id]) for verdict in verdicts]
        priorities = [verdict.priority for verdict in verdicts]
        low, high = metrics.bootstrap_interval(metrics.auc, is_rumour, priorities, stratify=True)
        return {
            "triage_auc": metrics.auc(is_rumour, priorities),
            "triage_auc_low": low,
            "triage_auc_high": high,
            "triage_calibration_error": metrics.calibration_error(bins),
        }


def prediction(verdict: Verdict, gold: str | None) -> Row:
    return {
        "thread_id": verdict.thread_id,
        "checkpoint_minutes": verdict.checkpoint_minutes,
        "gold": gold,
        "leaning": verdict.leaning,
        **{f"p_{veracity}": p for veracity, p in verdict.probabilities.items()},
        "label": verdict.label,
        "priority": verdict.priority,
        "replies": verdict.replies,
    }


def _classes(gold: np.ndarray, predicted: np.ndarray) -> Row:
    low, high = metrics.bootstrap_interval(metrics.macro_f1, gold, predicted)
    commonest = [metrics.majority(gold.tolist())] * len(gold)
    return {
        "examples": len(gold),
        "macro_f1": metrics.macro_f1(gold, predicted),
        "macro_f1_low": low,
        "macro_f1_high": high,
        "accuracy": metrics.accuracy(gold, predicted),
        "majority_macro_f1": metrics.macro_f1(gold, commonest),
        "majority_accuracy": metrics.accuracy(gold, commonest),
    }
