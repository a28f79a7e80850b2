"""The shapes of a model's parts, as a bundle records them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from model.text import Cleaning


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class EncoderSpec(Spec):
    """How text becomes a vector."""

    base: str  # a Hugging Face name or a folder
    cleaning: Cleaning
    max_tokens: int = Field(ge=4, le=512)
    # Vectors are multiplied by this and rounded, so that sums of them are exact.
    scale: int = Field(ge=1, le=4096)
    # Set for a student: a cut-down base, trained by us and kept as int8. Otherwise it is frozen.
    layers: int | None = Field(None, ge=1)
    neurons: int | None = Field(None, ge=16)


class HeadSpec(Spec):
    """The head, and its sizes."""

    kind: Literal["paper", "crowd"] = "paper"
    depth_levels: int = Field(ge=2, le=64)  # L of equation 6
    # Only the paper's head has these.
    hidden: int = Field(64, ge=1)
    attention_heads: int = Field(4, ge=1)
    dropout: float = Field(0.5, ge=0, lt=1)
