"""Vectors kept on disk, so that no training run encodes a text that an earlier one has."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from model.encoders.base import Encoder, Vectors
from model.progress import Progress, unshown
from model.specs import EncoderSpec
from model.threads import LabelledThread

_FORMAT = 1
_CHUNK = 512
# Its vector tells encoders apart by what they do, which a name or a path may not.
_PROBE = "Is it true that the bridge has closed? #Breaking @someone"


class CachedEncoder:
    def __init__(self, encoder: Encoder, spec: EncoderSpec, folder: Path) -> None:
        self._encoder = encoder
        probed = spec.model_dump_json().encode() + encoder.encode([_PROBE]).tobytes()
        self.fingerprint = hashlib.sha256(probed).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"vectors-{_FORMAT}-{self.fingerprint}.sqlite"

    def prepare(self, threads: Sequence[LabelledThread], progress: Progress) -> Vectors:
        """Encode ahead of the engine, to show the progress of the slow part."""
        return self.encode([post.text for thread in threads for post in thread.posts], progress)

    def encode(self, texts: Sequence[str], progress: Progress = unshown) -> Vectors:
        with closing(sqlite3.connect(self._path, timeout=60)) as db:
            db.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
            query = "SELECT text, vector FROM vectors WHERE text = ?"
            known = dict(row for text in set(texts) for row in db.execute(query, (text,)))
            missing = sorted(set(texts) - known.keys(), key=len)
            chunks = [missing[start : start + _CHUNK] for start in range(0, len(missing), _CHUNK)]
            for chunk in progress(chunks, "Encoding posts") if chunks else ():
                fresh = dict(zip(chunk, map(bytes, self._encoder.encode(chunk)), strict=True))
                with db:
                    db.executemany("REPLACE INTO vectors VALUES (?, ?)", fresh.items())
                known |= fresh
        return np.stack([np.frombuffer(known[text], np.int16) for text in texts])
