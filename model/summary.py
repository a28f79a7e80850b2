"""All that the head needs to know of a thread, and the message that carries it to a worker."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from model.messages import STANCES, Finding, ReplyReason, Source, Stance

# A tally has a row a stance: how many replies are at each depth, then the sum of their vectors.
Tally = NDArray[np.int64]

_TYPES = {size: np.dtype(f"<i{size}") for size in (1, 2, 4, 8)}


def pack(rows: NDArray[np.integer]) -> bytes:
    """Return up to eight rows in the narrowest integers that hold them, leaving out empty ones."""
    peaks = np.abs(rows, dtype=np.int64).max(axis=1).tolist()
    used = [row for row, peak in enumerate(peaks) if peak]
    size = np.min_scalar_type(-max(peaks) - 1).itemsize
    kept = rows if len(used) == len(peaks) else rows.take(used, axis=0)
    return bytes([size, sum(128 >> row for row in used)]) + kept.astype(_TYPES[size]).tobytes()


def unpack(packed: bytes, height: int, width: int) -> NDArray[np.int64]:
    rows = np.zeros((height, width), np.int64)
    numbers = np.frombuffer(packed, _TYPES[packed[0]], offset=2)
    for place, row in enumerate(_used_rows(packed, height)):
        rows[row] = numbers[place * width : (place + 1) * width]
    return rows


def _unpack_alike(
    packs: Sequence[bytes], height: int, width: int
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.integer]]]:
    """Yield the packs of one layout at a time: a column of their places, the rows used, those."""
    layouts = defaultdict(list)
    for place, packed in enumerate(packs):
        layouts[packed[:2]].append(place)
    for layout, places in layouts.items():
        if used := _used_rows(layout, height):
            numbers = np.frombuffer(b"".join([packs[i][2:] for i in places]), _TYPES[layout[0]])
            rows = numbers.reshape(len(places), len(used), width)
            yield np.array(places)[:, None], np.array(used), rows


def _used_rows(packed: bytes, height: int) -> list[int]:
    return [row for row in range(height) if packed[1] & (128 >> row)]


def _fits(packed: bytes, height: int, width: int) -> bool:
    if len(packed) < 2 or packed[0] not in _TYPES or packed[1] & (255 >> height):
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
    vectors = np.zeros((len(summaries), 1 + len(STANCES), width))
    depths = np.zeros((len(summaries), len(STANCES), levels))
    for threads, _, sources in _unpack_alike([s.source_vector for s in summaries], 1, width):
        vectors[threads, 0] = sources / scale
    tallies = [summary.tally for summary in summaries]
    for threads, used, sums in _unpack_alike(tallies, len(STANCES), levels + width):
        vectors[threads, 1 + used] = sums[..., levels:] / scale
        depths[threads, used] = sums[..., :levels]
    stances = [STANCES.index(summary.source_stance) for summary in summaries]
    return {"vectors": vectors, "source_stance": np.eye(len(STANCES))[stances], "depths": depths}
