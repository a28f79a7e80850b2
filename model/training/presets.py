"""The two recipes for a model, and changing their settings by name."""

import logging
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, ValidationError

from model.errors import UserError, explain
from model.specs import EncoderSpec, HeadSpec, Spec

# A checkpoint so late that it counts every reply.
WHOLE_THREAD = 50 * 365 * 24 * 60
_PAPER_HEAD = {"hidden", "attention_heads", "dropout"}

log = logging.getLogger(__name__)


class StudentTraining(Spec):
    """How an encoder with `layers` set is trained."""

    meaning_texts: int = Field(50_000, ge=1)
    meaning_epochs: int = Field(2, ge=0)
    meaning_learning_rate: float = Field(4e-4, gt=0)
    stance_epochs: int = Field(3, ge=1)
    stance_learning_rate: float = Field(3e-4, gt=0)
    # A stance weighs its count to the power of minus this: 0 is unweighted, 1 fully balanced.
    class_balance: float = Field(0.6, ge=0, le=1)
    rehearsal: float = Field(3, ge=0)


class TrainingData(Spec):
    supplement: bool  # whether the model-labelled supplement is added
    other_talk: bool  # whether threads that are no rumour are kept, which triage needs
    language_guard: bool  # whether the model reads only the languages of its training text


class HeadTraining(Spec):
    epochs: int = Field(ge=1)
    batch_size: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    anneal: bool  # whether the rate falls to 0, so that the last batches do not decide the result
    weight_decay: float = Field(ge=0)
    gradient_clip: float = Field(gt=0)
    gamma: float = Field(ge=0)
    reduction: Literal["mean", "sum"] = "mean"  # of the loss over a batch
    stance: Literal["gold", "predicted"]  # gold falls back to predicted for a post that has none
    # Whether a thread is shown as it stood at several checkpoints, or only whole.
    across_checkpoints: bool
    event_offsets: bool  # whether the head learns from differences within events, not between them
    calibrate: bool


class Preset(Spec):
    name: str
    seed: int = Field(0, ge=0, lt=2**32)
    data: TrainingData
    encoder: EncoderSpec
    student: StudentTraining = StudentTraining()
    head: HeadSpec
    fit: HeadTraining

    @property
    def minutes(self) -> tuple[int, ...]:
        return (0, 5, 15, 60, 240, 1440) if self.fit.across_checkpoints else (WHOLE_THREAD,)

    def changed(self, assignments: Sequence[str]) -> "Preset":
        """Apply `key=value` pairs. A key is `section.name`, or just the name."""
        values = self.model_dump()
        places: dict[str, tuple[dict[str, Any], str]] = {"seed": (values, "seed")}
        for section in ("data", "encoder", "student", "head", "fit"):
            for name in values[section]:
                places[name] = places[f"{section}.{name}"] = (values[section], name)
        for assignment in assignments:
            key, equals, value = assignment.partition("=")
            if not equals or key not in places:
                names = ", ".join(name for name in places if "." not in name)
                raise UserError(
                    f"cannot set {assignment!r}. Write key=value, with one of: {names}."
                )
            holder, name = places[key]
            holder[name] = None if value.lower() == "none" else value
        try:
            changed = Preset.model_validate(values)
        except ValidationError as error:
            raise UserError(f"bad value for {explain(error)}.") from None
        sized = changed.head.model_dump(include=_PAPER_HEAD) != self.head.model_dump(
            include=_PAPER_HEAD
        )
        if sized and changed.head.kind != "paper":
            log.warning(
                "Only kind=paper has %s, so this head is as it was", ", ".join(sorted(_PAPER_HEAD))
            )
        return changed


PAPER = Preset(
    name="paper",
    data=TrainingData(supplement=False, other_talk=False, language_guard=False),
    encoder=EncoderSpec(
        base="google-bert/bert-base-uncased", cleaning="paper", max_tokens=20, scale=1024
    ),
    head=HeadSpec(hidden=64, attention_heads=4, depth_levels=24, dropout=0.5),
    fit=HeadTraining(
        epochs=100,
        batch_size=16,
        learning_rate=3e-4,
        anneal=False,
        weight_decay=5e-6,
        gradient_clip=1.0,
        gamma=2,
        stance="gold",
        across_checkpoints=False,
        event_offsets=False,
        calibrate=False,
    ),
)

DEFAULT = Preset(
    name="default",
    data=TrainingData(supplement=True, other_talk=True, language_guard=True),
    encoder=EncoderSpec(
        base="sentence-transformers/all-MiniLM-L6-v2",
        cleaning="compact",
        max_tokens=64,
        scale=48,
        layers=3,
        neurons=768,
    ),
    head=HeadSpec(kind="crowd", depth_levels=8),
    fit=HeadTraining(
        epochs=100,
        batch_size=512,
        learning_rate=0.03,
        anneal=True,
        weight_decay=0.002,
        gradient_clip=1.0,
        gamma=0,
        stance="predicted",
        across_checkpoints=True,
        event_offsets=True,
        calibrate=True,
    ),
)

PRESETS = {preset.name: preset for preset in (DEFAULT, PAPER)}
