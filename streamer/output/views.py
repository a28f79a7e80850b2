"""How each kind of result looks as JSON, as a row of CSV, and as a row of a table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from textwrap import shorten
from typing import Any, Generic, TypeVar

from pydantic_core import to_json

from model.matching.timelines import MAX_EVIDENCE, Verified
from model.messages import STANCES, VERACITIES, Post, StancedPost, Verdict
from model.times import format_minutes

Item = TypeVar("Item")
Row = Mapping[str, Any]

_NESTED = {"schema_version", "probabilities", "stances", "source", "reasons"}
_FLAT = [name for name in Verdict.model_fields if name not in _NESTED]
_OF_SOURCE = ("text", "url", "author", "platform", "created_at")
VERDICT_COLUMNS = [
    *_FLAT,
    *(f"p_{veracity}" for veracity in VERACITIES),
    *STANCES,
    *(f"source_{name}" for name in _OF_SOURCE),
]

_RUMOUR_WIDTH = 40
_INTERVAL = "{macro_f1:.3f} ({macro_f1_low:.2f}-{macro_f1_high:.2f})"


@dataclass(frozen=True)
class View(Generic[Item]):
    json: Callable[[Item], bytes]
    csv: Callable[[Item], Row]
    table: Callable[[Item], Row]


def when(verdict: Verdict) -> str:
    if verdict.checkpoint_minutes is not None:
        return format_minutes(verdict.checkpoint_minutes)
    return "end" if verdict.deleted else "news"


def _verdict_csv(verdict: Verdict) -> Row:
    values = [getattr(verdict, name) for name in _FLAT]
    values += [*map(verdict.probabilities.get, VERACITIES), *map(verdict.stances.get, STANCES)]
    values += [getattr(verdict.source, name) for name in _OF_SOURCE]
    return dict(zip(VERDICT_COLUMNS, values, strict=True))


def _verdict_table(verdict: Verdict) -> Row:
    return {
        "thread": verdict.thread_id,
        "at": when(verdict),
        "replies": verdict.replies,
        "leaning": verdict.leaning,
        "p": verdict.probabilities[verdict.leaning],
        "label": verdict.label,
        "priority": verdict.priority,
        "text": "(deleted)" if verdict.deleted else verdict.source.text,
    }


def _post_csv(post: Post) -> Row:
    return post.model_dump() | {"meta": to_json(post.meta).decode() if post.meta else None}


def _post_table(post: Post) -> Row:
    shown = post.model_dump(include={"id", "thread_id", "created_at"})
    return shown | {"text": "(deleted)" if post.deleted else post.text}


def _stance_csv(post: StancedPost) -> Row:
    probabilities = {f"p_{stance}": p for stance, p in post.probabilities.items()}
    return {"id": post.id, "thread_id": post.thread_id, "stance": post.stance, **probabilities}


def _stance_table(post: StancedPost) -> Row:
    probability = post.probabilities[post.stance]
    return {"id": post.id, "stance": post.stance, "p": probability, "text": post.text}


def _verified_json(result: Verified) -> bytes:
    evidence = [[*entry, round(score, 4)] for entry, score in result.ranked[:MAX_EVIDENCE]]
    return to_json(
        {"id": result.rumour.id, "predicted_label": result.label, "predicted_evidence": evidence}
    )


def _verified_csv(result: Verified) -> Row:
    row: dict[str, object] = {"id": result.rumour.id, "predicted_label": result.label}
    cells = [(*entry, round(score, 4)) for entry, score in result.ranked]
    for rank in range(MAX_EVIDENCE):
        names = (f"{name}_{rank + 1}" for name in ("account", "post_id", "text", "score"))
        row |= zip_longest(names, cells[rank] if rank < len(cells) else ())
    return row


def _verified_table(result: Verified) -> Row:
    text, score = next(((entry.text, score) for entry, score in result.ranked), (None, None))
    return {
        "id": result.rumour.id,
        "label": result.label,
        "rumour": shorten(result.rumour.text, _RUMOUR_WIDTH, placeholder="…"),
        "score": score,
        "text": text,
    }


def _scores_table(row: Row) -> Row:
    minutes = row["checkpoint_minutes"]
    return {
        "task": row["task"],
        "at": None if minutes is None else format_minutes(minutes),
        "n": row["examples"],
        "macro-F1 (95%)": _INTERVAL.format(**row) if row["examples"] else None,
        "majority": row["majority_macro_f1"],
        "accuracy": row["accuracy"],
        "RMSE": row["rmse"],
        "Brier": row["brier"],
        "ECE": row["calibration_error"],
        "labelled": row["share_labelled"],
        "right": row["label_precision"],
        "AUC": row["triage_auc"],
        "stance": row["stance"],
        "events seen": row["events_seen"],
    }


def compared(row: Row) -> Row:
    """Our mean and deviation over seeds, beside the paper's figure."""
    shown = {"data": row["data"], "model": row["model"]}
    for metric, name in (("macro_f1", "macro-F1"), ("accuracy", "accuracy")):
        figures = [row[key] for key in (metric, f"{metric}_sd") if row[key] is not None]
        shown[name] = " ± ".join(f"{figure:.3f}" for figure in figures) or None
        shown[f"reported {name}"] = row[f"reported_{metric}"]
    return shown


def _rounded(row: Row) -> bytes:
    return to_json({k: round(v, 4) if isinstance(v, float) else v for k, v in row.items()})


VERDICTS: View[Verdict] = View(to_json, _verdict_csv, _verdict_table)
POSTS: View[Post] = View(Post.to_json, _post_csv, _post_table)
STANCED_POSTS: View[StancedPost] = View(
    lambda post: to_json(post, include={"id", "thread_id", "stance", "probabilities"}),
    _stance_csv,
    _stance_table,
)
VERIFIED: View[Verified] = View(_verified_json, _verified_csv, _verified_table)
ROWS: View[Row] = View(_rounded, dict, dict)
CLAIMS: View[Row] = View(
    _rounded,
    lambda row: {**row, "thread_ids": " ".join(row["thread_ids"])},
    lambda row: {name: value for name, value in row.items() if name != "thread_ids"},
)
COMPARED: View[Row] = View(_rounded, dict, compared)
SCORES: View[Row] = View(_rounded, dict, _scores_table)
