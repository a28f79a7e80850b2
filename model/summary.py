"""All that the head needs to know of a thread, and the message that carries it to a worker."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from model.messages import STANCES, Finding, ReplyReason, Source, Stance

# A tally has a row a stance: how many replies are at each depth, then the sum of their vectors.
Tally = NDArray[np.int64]


def pack(rows: NDArray[np.integer]) -> bytes:
    """Return up to eight rows in the narrowest integers that hold them, leaving out empty ones."""
    used = rows.any(axis=1)
    kept = rows[used]
    size = np.min_scalar_type(-int(np.abs(kept, dtype=np.int64).max(initial=0)) - 1).itemsize
    return bytes([size, np.packbits(used)[0]]) + kept.astype(f"<i{size}").tobytes()


def unpack(packed: bytes, height: int, width: int) -> NDArray[np.int64]:
    rows = np.zeros((height, width), np.int64)
    used = [row for row in range(height) if packed[1] & (128 >> row)]
    rows[used] = np.frombuffer(packed, f"<i{packed[0]}", offset=2).reshape(len(used), width)
    return rows


def _fits(packed: bytes, height: int, width: int) -> bool:
    if len(packed) < 2 or packed[0] not in (1, 2, 4, 8) or packed[1] & (255 >> height):
        return False
    return len(packed) == 2 + packed[0] * packed[1].bit_count() * width


class Summary(BaseModel):
    """A thread's source, and the tally of its replies up to some time."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    source_stance: Stance
    source_vector: bytes
    tally: bytes

    def fits(self, width: int, levels: int) -> bool:
        return _fits(self.source_vector, 1, width) and _fits(
            self.tally, len(STANCES), levels + width
        )


class Moment(BaseModel):
    """One verdict that is due."""

    as_of: datetime
    checkpoint_minutes: int | None
    revision: int


class Checkpoint(BaseModel):
    """The verdicts that are due for a thread, over a stretch in which it did not change."""

    schema_version: Literal[1] = 1
    feed: str
    thread_id: str
    encoder: str
    moments: list[Moment]
    source: Source
    summary: Summary | None  # None once the source is deleted
    reasons: list[ReplyReason] = []
    findings: list[Finding] = []

    @cached_property
    def encoded(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self)


class HeadInputs(TypedDict):
    vectors: NDArray[np.float64]  # threads x 5 x width: the source's, then each stance's sum
    source_stance: NDArray[np.float64]  # threads x 4, one-hot
    depths: NDArray[np.float64]  # threads x 4 x depth levels


def head_inputs(summaries: Sequence[Summary], width: int, levels: int, scale: int) -> HeadInputs:
    vectors = np.empty((len(summaries), 1 + len(STANCES), width))
    depths = np.empty((len(summaries), len(STANCES), levels))
    for row, summary in enumerate(summaries):
        tally = unpack(summary.tally, len(STANCES), levels + width)
        vectors[row, :1] = unpack(summary.source_vector, 1, width)
        vectors[row, 1:], depths[row] = tally[:, levels:], tally[:, :levels]
    vectors /= scale
    stances = [STANCES.index(summary.source_stance) for summary in summaries]
    return {"vectors": vectors, "source_stance": np.eye(len(STANCES))[stances], "depths": depths}
