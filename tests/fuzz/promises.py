"""What must hold of whatever a parser accepts."""

import json
from functools import cache

from model.bundle import Bundle
from model.messages import Post, StancedPost, Verdict, parse_object, validate
from model.summary import Checkpoint
from model.times import END_OF_TIME
from streamer.embedded import track
from streamer.engine.scorer import Scorer
from streamer.engine.tracker import Batch

KAFKA_LIMIT = 1_000_000


@cache
def _model():
    bundle = Bundle.open("default")
    return bundle.manifest, bundle.reader("cpu"), Scorer(bundle.manifest, bundle.judge("cpu"))


def assert_travels(raw, kind):
    """It fits a record, is JSON to any reader, and comes out of the next stage as it went in."""
    assert len(raw) < KAFKA_LIMIT
    assert isinstance(json.loads(raw, parse_constant=_refuse), dict)
    return validate(kind, raw)


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def assert_posts_round_trip(posts):
    for post in posts:
        assert assert_travels(post.to_json(), Post) == post
        assert validate(Post, parse_object(post.to_json())) == post


def assert_engine_takes(posts, findings=(), ticks=None):
    """Return the verdicts, once every message on the way to them has been checked."""
    manifest, reader, scorer = _model()
    readings = reader.read(posts)
    for reading in readings:
        assert_travels(reading.counted.to_json(), Post if reading.post.deleted else StancedPost)
    end = Batch(clocks={each.feed: END_OF_TIME for each in (*posts, *findings)})
    batches, verdicts = [Batch(readings, findings, ticks or {}), end], []
    for checkpoints in track(batches, reader, (0, 10_080), manifest.head.depth_levels):
        verdicts += scorer.score([assert_travels(c.encoded, Checkpoint) for c in checkpoints])
    for verdict in verdicts:
        assert assert_travels(verdict.model_dump_json().encode(), Verdict) == verdict
    return verdicts
