"""The engine in one process, with its state in SQLite."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from model.bundle import Bundle
from model.devices import choose_device
from model.messages import Verdict
from model.stance import Reader, Reading
from model.summary import Checkpoint
from replay.pacing import Step
from streamer.engine.ledger import Grid
from streamer.engine.scorer import Scorer
from streamer.engine.tracker import Batch, Tracker
from streamer.settings import Settings
from streamer.stores.sqlite import SqliteStore

OFFLINE_FEED = "offline"


def read_ahead(reader: Reader, steps: Iterable[Step]) -> Iterator[tuple[list[Reading], int]]:
    """Yield each step's readings and clock, while the encoder already works on the next."""
    with ThreadPoolExecutor(1, thread_name_prefix="reader") as thread:
        previous: tuple[Future[list[Reading]], int] | None = None
        for step in steps:
            current = thread.submit(reader.read, step.posts), step.clock
            if previous:
                yield previous[0].result(), previous[1]
            previous = current
        if previous:
            yield previous[0].result(), previous[1]


def track(
    steps: Iterable[Step], feed: str, reader: Reader, minutes: Sequence[int], depth_levels: int
) -> Iterator[list[Checkpoint]]:
    """Yield the checkpoints of one feed's posts as they fall due."""
    with closing(SqliteStore()) as store:
        tracker = Tracker(store, Grid(minutes, depth_levels, reader.width), reader.identity)
        for readings, clock in read_ahead(reader, steps):
            yield from tracker.advance(0, Batch(readings, clocks={feed: clock}))


class Embedded:
    def __init__(self, settings: Settings) -> None:
        bundle, device = Bundle.open(settings.model), choose_device(settings.device)
        self._reader = bundle.reader(device)
        self._scorer = Scorer(bundle.manifest, bundle.judge(device))
        self._minutes = settings.checkpoints
        self._depth_levels = bundle.manifest.head.depth_levels

    def verdicts(self, steps: Iterable[Step], feed: str) -> Iterator[list[Verdict]]:
        due = track(steps, feed, self._reader, self._minutes, self._depth_levels)
        return map(self._scorer.score, due)
