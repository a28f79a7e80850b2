"""The peer's first stage: posts in, and lists of posts with their vectors and stances out.

A Quix Streams function sees one message at a time, so the batching is done in a sink, which is
flushed before each commit.
"""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import json, msgpack
from quixstreams.kafka import Producer
from quixstreams.sinks import BaseSink
from safetensors.numpy import load_file

from benchmarks.peer.common import Record, application, topic
from benchmarks.peer.encoder import WINDOW, MiniLM
from model.bundle import STANCE, Bundle
from model.stance import Role, StanceLayer
from streamer.settings import Settings

_GATHER_SECONDS = 0.1
_RECORDS_PER_MESSAGE = 256  # well under Kafka's limit of 1 MB


class ReadingSink(BaseSink):
    def __init__(self, bundle: Bundle, encoder: MiniLM, producer: Producer, target: str) -> None:
        super().__init__()
        self._model = bundle.manifest
        self._stance = StanceLayer(**load_file(bundle.folder / STANCE))
        self._encoder, self._producer, self._target = encoder, producer, target
        self._decode = json.Decoder(Record).decode
        self._pending: dict[int, list[Record]] = defaultdict(list)

    def add(self, value: bytes, *_: Any, partition: int, **__: Any) -> None:
        self._pending[partition].append(self._decode(value))

    def flush(self) -> None:
        if posts := [each for records in self._pending.values() for each in records if each.id]:
            self._read(posts)
        for partition, records in self._pending.items():
            for start in range(0, len(records), _RECORDS_PER_MESSAGE):
                value = msgpack.encode(records[start : start + _RECORDS_PER_MESSAGE])
                # State belongs to a key, so one key a partition lets a tick reach every thread.
                self._producer.produce(self._target, value, str(partition), partition=partition)
        self._producer.flush()
        self._pending.clear()

    def _read(self, posts: list[Record]) -> None:
        pooled = self._encoder.encode([post.text for post in posts])[:, : self._model.width]
        vectors = np.rint(pooled * self._model.encoder.scale).astype(np.int16)
        odds = self._stance(vectors, [_role(post) for post in posts])
        readings = zip(posts, vectors, odds.argmax(1).tolist(), odds.max(1).tolist(), strict=True)
        for post, vector, stance, probability in readings:
            post.vector, post.stance, post.probability = vector.tobytes(), stance, probability


def _role(post: Record) -> Role:
    if post.id == post.thread_id:
        return Role.SOURCE
    return Role.DIRECT if post.parent_id in (None, post.thread_id) else Role.NESTED


def main() -> None:
    settings = Settings.load()
    app = application(settings, "reading", commit_every=WINDOW, commit_interval=_GATHER_SECONDS)
    bundle, target = Bundle.open(settings.model), topic(app, settings, "stances").name
    sink = ReadingSink(bundle, MiniLM(Path(sys.argv[1])), app.get_producer(), target)
    app.dataframe(topic(app, settings, "posts")).sink(sink)
    app.run()


if __name__ == "__main__":
    main()
