"""The engine with a toy encoder, and a slow, plain reference to compare it with."""

import hashlib
from datetime import UTC, datetime, timedelta

import numpy as np

from model.messages import LIVE, STANCES
from model.stance import Reader, StanceLayer
from model.summary import unpack
from model.times import END_OF_TIME, to_micros
from streamer.engine.ledger import Grid
from streamer.engine.tracker import Batch, Tracker
from streamer.stores.sqlite import SqliteStore
from tests.helpers import at

MINUTES = (0, 5, 15, 60)
LEVELS = 5
WIDTH = 4
NEVER = datetime.min.replace(tzinfo=UTC)


class HashEncoder:
    def encode(self, texts):
        digests = [hashlib.sha256(text.encode()).digest()[: 2 * WIDTH] for text in texts]
        return np.array([np.frombuffer(digest, np.int16) for digest in digests])


READER = Reader(HashEncoder(), StanceLayer(np.array([np.eye(4) / 9000] * 3), np.zeros((3, 4))), "x")


class Rig:
    """Records what is published, as a dictionary for each verdict."""

    def __init__(self, store=None):
        self.store = store or SqliteStore()
        self.published = []
        self.restart()

    def restart(self):
        self.tracker = Tracker(self.store, Grid(MINUTES, LEVELS, WIDTH), READER.identity)

    def batch(self, posts=(), until=None, findings=(), feed=LIVE):
        ticks = {} if until is None else {feed: micros(until)}
        return Batch(READER.read(posts), findings, ticks)

    def send(self, *arguments, settle=False, **options):
        """Returns what this batch published. `until` moves the clock, in minutes."""
        due = self.tracker.advance(0, self.batch(*arguments, **options), settle=settle)
        fresh = [each for checkpoints in due for c in checkpoints for each in unfold(c)]
        self.published += fresh
        return fresh

    def last(self):
        ordered = sorted(self.published, key=lambda each: each["revision"])
        return {(v["thread"], v["as_of"]): v["content"] for v in ordered}


def micros(minutes):
    return END_OF_TIME if minutes == "end" else to_micros(at(minutes))


def unfold(checkpoint):
    content = None
    if summary := checkpoint.summary:
        tally = unpack(summary.tally, len(STANCES), LEVELS + WIDTH)
        content = {
            "text": checkpoint.source.text,
            "source": unpack(summary.source_vector, 1, WIDTH)[0].tolist(),
            "depths": tally[:, :LEVELS].tolist(),
            "sums": tally[:, LEVELS:].tolist(),
            "reasons": [(reason.id, reason.text) for reason in checkpoint.reasons],
        }
    for moment in checkpoint.moments:
        yield {
            "thread": checkpoint.thread_id,
            "as_of": moment.as_of,
            "minutes": moment.checkpoint_minutes,
            "revision": moment.revision,
            "content": content,
            "findings": [finding.id for finding in checkpoint.findings],
        }


def depths(verdict):
    """Return how many replies are at each depth, whatever their stance."""
    return np.sum(verdict["content"]["depths"], axis=0).tolist()


def reference(posts):
    """Work out every checkpoint from nothing, straight from the promises."""
    deleted = {(post.thread_id, post.id) for post in posts if post.deleted}
    standing = {}
    for post in sorted(posts, key=lambda post: (post.edited_at or NEVER, post.text)):
        if (post.thread_id, post.id) not in deleted:
            twins = [p for p in posts if (p.thread_id, p.id) == (post.thread_id, post.id)]
            earliest = {"created_at": min(twin.created_at for twin in twins)}
            standing[post.thread_id, post.id] = post.model_copy(update=earliest)
    expected = {}
    for source in (post for post in standing.values() if post.is_source):
        replies = [p for p in standing.values() if p.thread_id == source.id and not p.is_source]
        for minutes in MINUTES:
            as_of = source.created_at + timedelta(minutes=minutes)
            known = {reply.id: reply for reply in replies if reply.created_at <= as_of}
            expected[source.id, as_of] = _content(source, known)
    return expected


def _content(source, known):
    histogram, sums, ranked = np.zeros((4, LEVELS), int), np.zeros((4, WIDTH), int), []
    for reading in READER.read(list(known.values())):
        depth, ancestor = 1, reading.post
        while ancestor.parent_id in known and depth < LEVELS - 1:
            depth, ancestor = depth + 1, known[ancestor.parent_id]
        histogram[STANCES.index(reading.stance), depth] += 1
        sums[STANCES.index(reading.stance)] += reading.vector
        if reading.stance != "comment":
            weight = round(1000 * max(reading.probabilities))
            ranked.append((-weight, reading.post.id, reading.post.text))
    return {
        "text": source.text,
        "source": HashEncoder().encode([source.text])[0].tolist(),
        "depths": histogram.tolist(),
        "sums": sums.tolist(),
        "reasons": [(reply_id, text) for _, reply_id, text in sorted(ranked)[:3]],
    }
