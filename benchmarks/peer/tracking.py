"""The peer's second stage: running sums in Quix Streams' RocksDB, and the head on what is due."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
from msgspec import Struct, json, msgpack
from numpy.typing import NDArray
from quixstreams import State
from quixstreams.models import JSONSerializer

from benchmarks.peer.common import Record, application, topic
from model.bundle import Bundle
from model.decision import decide
from model.messages import STANCES
from streamer.settings import Settings

_REASONS = 3
_COMMENT = STANCES.index("comment")

Key = tuple[str, str]  # a feed and a thread's id
Reason = tuple[float, str, str, int]  # minus the stance's probability, id, text and stance


class Thread(Struct):
    tally: bytes  # a row a stance: the replies at each depth, then the sum of their vectors
    source: Record | None = None
    depths: dict[str, int] = {}
    reasons: list[Reason] = []
    fired: int = 0  # how many checkpoints are published


@dataclass
class Due:
    """Checkpoints of a thread that share a summary, and so one row of the head."""

    source: Record
    tally: NDArray[np.int32]
    reasons: list[Reason]
    checkpoints: range


@dataclass
class Batch:
    state: State
    timers: dict[Key, datetime]
    threads: dict[Key, tuple[Thread, NDArray[np.int32]]] = field(default_factory=dict)
    due: list[Due] = field(default_factory=list)


class Tracking:
    def __init__(self, bundle: Bundle, minutes: tuple[int, ...]) -> None:
        self._model, self._judge = bundle.manifest, bundle.judge("cpu")
        self._levels = self._model.head.depth_levels
        self._shape = len(STANCES), self._levels + self._model.width
        self._minutes, self._ages = minutes, [timedelta(minutes=each) for each in minutes]

    def __call__(self, value: bytes, state: State) -> list[dict[str, object]]:
        stored = state.get_bytes("timers")
        batch = Batch(state, msgpack.decode(stored, type=dict[Key, datetime]) if stored else {})
        for record in msgpack.decode(value, type=list[Record]):
            if record.tick is None:
                self._fold(batch, record)
                continue
            timers = batch.timers.items()
            for key in [key for key, at in timers if at <= record.tick and key[0] == record.feed]:
                thread, _ = self._open(batch, key)
                age = record.tick - thread.source.created_at
                self._fire(batch, key, bisect_right(self._ages, age))
        for key, (thread, tally) in batch.threads.items():
            thread.tally = tally.tobytes()
            state.set_bytes(key, msgpack.encode(thread))
        state.set_bytes("timers", msgpack.encode(batch.timers))
        return self._verdicts(batch.due) if batch.due else []

    def _open(self, batch: Batch, key: Key) -> tuple[Thread, NDArray[np.int32]]:
        if key not in batch.threads:
            if stored := batch.state.get_bytes(key):
                thread = msgpack.decode(stored, type=Thread)
            else:
                thread = Thread(np.zeros(self._shape, np.int32).tobytes())
            tally = np.frombuffer(thread.tally, np.int32).reshape(self._shape).copy()
            batch.threads[key] = thread, tally
        return batch.threads[key]

    def _fold(self, batch: Batch, post: Record) -> None:
        key = post.feed, post.thread_id
        thread, tally = self._open(batch, key)
        if post.id in thread.depths:
            return
        if post.id == post.thread_id:
            thread.source, thread.depths[post.id] = post, 0
            batch.timers[key] = post.created_at + self._ages[0]
            return
        if thread.source:
            age = post.created_at - thread.source.created_at
            self._fire(batch, key, bisect_left(self._ages, age))
        depth = thread.depths[post.id] = thread.depths.get(post.parent_id, 0) + 1
        tally[post.stance, min(depth, self._levels - 1)] += 1
        tally[post.stance, self._levels :] += np.frombuffer(post.vector, np.int16)
        if post.stance != _COMMENT:
            reason = -post.probability, post.id, post.text, post.stance
            thread.reasons = sorted([*thread.reasons, reason])[:_REASONS]

    def _fire(self, batch: Batch, key: Key, until: int) -> None:
        thread, tally = batch.threads[key]
        if until > thread.fired:
            checkpoints, thread.fired = range(thread.fired, until), until
            batch.due.append(Due(thread.source, tally.copy(), thread.reasons, checkpoints))
            if until < len(self._ages):
                batch.timers[key] = thread.source.created_at + self._ages[until]
            else:
                del batch.timers[key]

    def _verdicts(self, due: list[Due]) -> list[dict[str, object]]:
        tallies = np.array([each.tally for each in due])
        sources = np.array([np.frombuffer(each.source.vector, np.int16) for each in due])
        depths, sums = tallies[..., : self._levels], tallies[..., self._levels :]
        outputs = self._judge(
            vectors=np.concatenate([sources[:, None], sums], axis=1) / self._model.encoder.scale,
            source_stance=np.eye(len(STANCES))[[each.source.stance for each in due]],
            depths=depths.astype(np.float64),
        )
        verdicts = []
        for each, output, counts in zip(due, outputs.tolist(), depths.sum(2).tolist(), strict=True):
            shared = self._shared_fields(each, output, counts)
            start = each.source.created_at
            verdicts += [
                shared | {"as_of": start + self._ages[n], "checkpoint_minutes": self._minutes[n]}
                for n in each.checkpoints
            ]
        return verdicts

    def _shared_fields(self, due: Due, output: list[float], counts: list[int]) -> dict[str, object]:
        *crowd, priority = output
        decision, source = decide(crowd, priority, [], self._model.label_threshold), due.source
        echoed = "text", "author", "url", "platform", "created_at"
        return {
            "schema_version": 1,
            "feed": source.feed,
            "thread_id": source.thread_id,
            "revision": 0,
            "leaning": decision.leaning,
            "probabilities": decision.probabilities,
            "label": decision.label,
            "basis": decision.basis,
            "priority": decision.priority,
            "replies": sum(counts),
            "stances": dict(zip(STANCES, counts, strict=True)),
            "source": {name: getattr(source, name) for name in echoed},
            "reasons": [
                {"kind": "reply", "id": reply_id, "text": text, "stance": STANCES[stance]}
                for _, reply_id, text, stance in due.reasons
            ],
            "model": "peer",
        }


def main() -> None:
    settings = Settings.load()
    app = application(settings, "tracking")
    tracking = Tracking(Bundle.open(settings.model), settings.checkpoints)
    serializer = JSONSerializer(dumps=json.encode)
    verdicts = app.topic(f"{settings.namespace}.verdicts", value_serializer=serializer)
    frame = app.dataframe(topic(app, settings, "stances"))
    frame = frame.apply(tracking, stateful=True, expand=True)
    frame.to_topic(verdicts, key=lambda verdict: verdict["thread_id"].encode())
    app.run()


if __name__ == "__main__":
    main()
