"""A command's posts coming in, and its verdicts and progress going out."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext

import typer

from model.messages import Verdict
from model.progress import Step
from replay.ordering import Spool
from replay.report import Report
from replay.sources import read_sources
from streamer.cli.options import Format, StanceSource, chosen
from streamer.output.views import VERDICTS
from streamer.output.writers import to_stdout
from streamer.settings import Settings

log = logging.getLogger(__name__)


def spool_of(
    settings: Settings, sources: Sequence[str], stance: StanceSource, feed: str | None
) -> tuple[Spool, Report]:
    report = Report()
    entries = read_sources(
        sources, settings.library, settings.dialect, report, gold_stance=stance == "gold"
    )
    return Spool(entries, report, feed), report


@contextmanager
def spooled(
    settings: Settings, sources: Sequence[str], stance: StanceSource, feed: str | None
) -> Iterator[Spool]:
    """Read the sources. At the end, give the counts, and fail if any record was rejected."""
    spool, report = spool_of(settings, sources, stance, feed)
    with closing(spool):
        try:
            yield spool
        except KeyboardInterrupt:
            log.warning("Interrupted before the end. %s", report)
            raise
    log.info("%s", report)
    if report.rejected:
        raise typer.Exit(1)


def changing_verdicts(
    output: Format | None, title: str, shown: Callable[[Verdict], bool] = bool
) -> AbstractContextManager[Callable[[Sequence[Verdict]], None]]:
    """Show verdicts on a board that is redrawn, or write them out if there is no terminal."""
    if chosen(output) == Format.TABLE and sys.stdout.isatty():
        from streamer.output.board import live_board

        return live_board(title, shown)
    write = to_stdout(VERDICTS, chosen(output))
    return nullcontext(lambda verdicts: write([*filter(shown, verdicts)]))


def progress_bar(steps: Sequence[Step], description: str, /) -> Iterable[Step]:
    from rich.console import Console
    from rich.progress import track

    return track(steps, description, console=Console(stderr=True))
