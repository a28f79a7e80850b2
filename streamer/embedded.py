"""The engine in one process, with its state in SQLite."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from model.bundle import Bundle
from model.devices import choose_device
from model.messages import Finding, Post, Verdict
from model.stance import Reader, Reading
from model.summary import Checkpoint
from replay.authorities import read_authorities
from replay.pacing import Step, whole_threads
from streamer.engine.ledger import Grid
from streamer.engine.scorer import Scorer
from streamer.engine.tracker import Batch, Tracker
from streamer.matcher.background import Background
from streamer.settings import Settings
from streamer.stores.sqlite import SqliteStore

if TYPE_CHECKING:
    from streamer.matcher.matcher import Matcher

OFFLINE_FEED = "offline"


def read_ahead(reader: Reader, steps: Iterable[Step], feed: str) -> Iterator[Batch]:
    """Yield each step as a batch, while the encoder already works on the next."""
    # With two, the next step is cleaned and tokenised before the encoder runs out of work.
    with ThreadPoolExecutor(2, thread_name_prefix="reader") as threads:
        previous: tuple[Future[list[Reading]], dict[str, int]] | None = None
        for step in steps:
            current = threads.submit(reader.read, step.posts), {feed: step.clock}
            if previous:
                yield Batch(previous[0].result(), clocks=previous[1])
            previous = current
        if previous:
            yield Batch(previous[0].result(), clocks=previous[1])


def track(
    batches: Iterable[Batch],
    reader: Reader,
    minutes: Sequence[int],
    depth_levels: int,
    state: Path | None = None,
    *,
    endless: bool = False,
) -> Iterator[list[Checkpoint]]:
    """Yield checkpoints as they fall due. If the batches never end, one may leave work to more."""
    with closing(SqliteStore(state)) as store:
        tracker = Tracker(store, Grid(minutes, depth_levels, reader.width), reader.identity)
        for batch in batches:
            yield from tracker.advance(0, batch, settle=not endless)


class Embedded:
    def __init__(self, settings: Settings) -> None:
        bundle, device = Bundle.open(settings.model), choose_device(settings.device)
        self.reader = bundle.reader(device)
        self.authorities = read_authorities(settings.authorities)
        self._scorer = Scorer(bundle.manifest, bundle.judge(device), self.authorities)
        self._minutes = settings.checkpoints
        self._depth_levels = bundle.manifest.head.depth_levels

    def score(
        self, by_thread: Iterable[Post], findings: Sequence[Finding] = ()
    ) -> Iterator[list[Verdict]]:
        """Yield each verdict once. The findings are known beforehand, so none is revised."""
        batches = read_ahead(self.reader, whole_threads(by_thread), OFFLINE_FEED)
        return self.verdicts(chain([Batch(findings=findings)], batches))

    def monitor(
        self, steps: Iterable[Step], feed: str, matcher: "Matcher"
    ) -> Generator[list[Verdict]]:
        """Yield verdicts as they fall due. A finding that comes late revises them."""
        batches = read_ahead(self.reader, steps, feed)
        with closing(Background(matcher)) as background:
            yield from self.verdicts(_with_findings(batches, background))

    def verdicts(
        self, batches: Iterable[Batch], state: Path | None = None, *, endless: bool = False
    ) -> Iterator[list[Verdict]]:
        """With a file for the state, a list comes again unless the next was asked for."""
        due = track(batches, self.reader, self._minutes, self._depth_levels, state, endless=endless)
        return map(self._scorer.score, due)


def _with_findings(batches: Iterable[Batch], matcher: Background) -> Iterator[Batch]:
    batch = Batch()
    for batch in batches:
        batch.findings = matcher.exchange([reading.post for reading in batch.readings])
        yield batch
    yield from (Batch(findings=findings, clocks=batch.clocks) for findings in matcher.finish())
