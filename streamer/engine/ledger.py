"""Adding replies to the sums of their checkpoint intervals, and taking them out again."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from model.messages import STANCES
from model.summary import Tally, pack, unpack
from model.times import MINUTE
from streamer.engine.state import Interval, Reason, StoredPost
from streamer.engine.workspace import OpenThread, Workspace

MAX_REASONS = 3
FULL_WEIGHT = 1000
_REASON_CHARACTERS = 280
_RANK_DIGITS = 4


@dataclass(frozen=True)
class Grid:
    """The checkpoints, and the shape of the tally that is kept for each."""

    minutes: Sequence[int]
    depth_levels: int
    width: int

    def as_of(self, start: int, checkpoint: int) -> int:
        return start + self.minutes[checkpoint] * MINUTE

    def interval(self, age: int) -> int | None:
        """Return the first checkpoint that counts a reply of this age, if any does."""
        # Client clocks drift, so a reply may predate its source; it counts from the start.
        index = bisect_left(self.minutes, -(-age // MINUTE))
        return index if index < len(self.minutes) else None

    def tally(self, interval: Interval | None = None) -> Tally:
        shape = len(STANCES), self.depth_levels + self.width
        return unpack(interval.tally, *shape) if interval else np.zeros(shape, np.int64)


class Ledger:
    """Holds the tallies that a batch changes, until `close` writes them to their threads."""

    def __init__(self, workspace: Workspace, grid: Grid) -> None:
        self._workspace = workspace
        self._grid = grid
        self._tallies: dict[tuple[OpenThread, int], Tally] = {}
        self._reranked: set[tuple[OpenThread, int]] = set()

    def enter(self, thread: OpenThread, reply_id: str, reply: StoredPost | None, sign: int) -> None:
        """Count a reply (`sign` 1) or undo that (-1). Nothing counts until the source is there."""
        if reply is None or (place := self._place(thread, reply_id, reply)) is None:
            return
        age, index = place
        stance, levels = STANCES.index(reply.stance), self._grid.depth_levels
        row = self._tally(thread, index)[stance]
        row[levels:] += sign * unpack(reply.vector, 1, self._grid.width)[0]
        row[1] += sign
        self._sink(thread, reply, age, sign)
        if reply.weight:
            rank = b"%0*d" % (_RANK_DIGITS, FULL_WEIGHT - reply.weight) + reply_id.encode()
            self._workspace.set_member(thread, _reasons_group(index), rank, sign > 0)
            self._reranked.add((thread, index))

    def relink(self, thread: OpenThread, reply_id: str, old: StoredPost, new: StoredPost) -> None:
        """Count a reply at another depth. The two differ in their lineage alone."""
        if place := self._place(thread, reply_id, old):
            self._sink(thread, old, place[0], -1)
            self._sink(thread, new, place[0], 1)

    def close(self) -> None:
        """Write back the intervals that changed, and mark the verdicts that they outdate."""
        reasons = self._best_reasons()
        for (thread, index), tally in self._tallies.items():
            state = thread.state
            old = state.intervals.get(index)
            new: Interval | None = None
            if tally.any():
                kept = old.reasons if old else []
                new = Interval(pack(tally), reasons.get((thread, index), kept))
                state.intervals[index] = new
            elif old:
                del state.intervals[index]
            if new != old:
                assert state.start is not None
                state.invalidate(self._grid.as_of(state.start, index))

    def _place(
        self, thread: OpenThread, reply_id: str, reply: StoredPost
    ) -> tuple[int, int] | None:
        """Return a reply's age and interval, if it counts."""
        start = thread.state.start_for(reply_id)
        if reply.version is None or start is None:
            return None
        index = self._grid.interval(reply.created_at - start)
        return None if index is None else (reply.created_at - start, index)

    def _sink(self, thread: OpenThread, reply: StoredPost, age: int, sign: int) -> None:
        """Equation 6. A reply sinks a level at the checkpoint that first knows each ancestor."""
        stance, depth = STANCES.index(reply.stance), 1
        for delay, run in groupby(reply.lineage):
            deeper = depth + len(list(run))
            if (known := self._grid.interval(age + delay)) is not None:
                row = self._tally(thread, known)[stance]
                row[depth] -= sign
                row[deeper] += sign
            depth = deeper

    def _tally(self, thread: OpenThread, index: int) -> Tally:
        if (thread, index) not in self._tallies:
            self._tallies[thread, index] = self._grid.tally(thread.state.intervals.get(index))
        return self._tallies[thread, index]

    def _best_reasons(self) -> dict[tuple[OpenThread, int], list[Reason]]:
        places = list(self._reranked)
        groups = [(thread, _reasons_group(index)) for thread, index in places]
        best = {
            place: [rank[_RANK_DIGITS:].decode() for rank in ranks]
            for place, ranks in zip(
                places, self._workspace.first_members(groups, MAX_REASONS), strict=True
            )
        }
        self._workspace.load((thread, id_) for (thread, _), ids in best.items() for id_ in ids)
        return {place: [_reason(place[0], id_) for id_ in ids] for place, ids in best.items()}


def _reason(thread: OpenThread, reply_id: str) -> Reason:
    reply = thread.replies[reply_id]
    assert reply is not None
    assert reply.version is not None
    return Reason(reply.weight, reply_id, reply.stance, reply.version.text[:_REASON_CHARACTERS])


def _reasons_group(interval: int) -> bytes:
    return b"reasons:%d" % interval
