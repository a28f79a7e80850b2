"""The commands that need no Kafka or Redis."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.options import (
    CORPUS_SETTINGS,
    MODEL_SETTINGS,
    Format,
    Output,
    Sources,
    Speed,
    Stance,
    StanceSource,
    chosen,
    with_settings,
)

if TYPE_CHECKING:
    from streamer.matcher.matcher import Matcher
    from streamer.settings import Settings

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
@with_settings(*MODEL_SETTINGS)
def demo(
    settings: "Settings",
    speed: Speed = 2400,
    statements: Annotated[
        bool, typer.Option(help="Whether the story's authority is heard, which needs a download.")
    ] = True,
    output: Output = None,
) -> None:
    """Watch the verdicts on a small made-up story."""
    import replay.demo
    from model.errors import UserError
    from streamer.matcher.loading import load_matcher

    folder = Path(replay.demo.__file__).parent
    settings.authorities = folder / "authorities.csv" if statements else None
    try:
        matcher = load_matcher(settings)
    except UserError as error:
        log.warning("The demo goes on without its authority: %s", error)
        matcher = None
    story, title = [str(folder / "story.jsonl")], "Demo: a made-up story about a made-up town"
    _monitor(settings, matcher, story, StanceSource.PREDICTED, speed, output, title)


@app.command()
@with_settings(*MODEL_SETTINGS, "authorities", *CORPUS_SETTINGS)
def monitor(
    settings: "Settings",
    sources: Sources,
    speed: Speed = 3600,
    stance: Stance = StanceSource.PREDICTED,
    output: Output = None,
) -> None:
    """Replay posts in one process, and watch the verdicts change."""
    from streamer.matcher.loading import load_matcher

    title = f"Replay of {' '.join(sources)}"
    _monitor(settings, load_matcher(settings), sources, stance, speed, output, title)


def _monitor(
    settings: "Settings",
    matcher: "Matcher | None",
    sources: Sequence[str],
    stance: StanceSource,
    speed: float,
    output: Format | None,
    title: str,
) -> None:
    from replay.pacing import paced
    from replay.sources import new_feed
    from streamer.cli.streams import changing_verdicts, spooled
    from streamer.embedded import Embedded

    engine, feed = Embedded(settings), new_feed()
    with (
        spooled(settings, sources, stance, feed) as spool,
        changing_verdicts(output, title) as show,
        closing(engine.monitor(paced(spool.by_time(), speed), feed, matcher)) as changes,
    ):
        for verdicts in changes:
            show(verdicts)


@app.command()
@with_settings(*MODEL_SETTINGS, "authorities", *CORPUS_SETTINGS)
def score(
    settings: "Settings",
    sources: Sources,
    at: Annotated[
        str | None, typer.Option(metavar="AGE", help="Only this checkpoint, such as 1h or 90m.")
    ] = None,
    stance: Stance = StanceSource.PREDICTED,
    output: Output = None,
) -> None:
    """Print every thread's verdict at every checkpoint."""
    from model.times import parse_minutes
    from streamer.cli.streams import spooled
    from streamer.embedded import OFFLINE_FEED, Embedded
    from streamer.matcher.loading import load_matcher
    from streamer.output.views import VERDICTS
    from streamer.output.writers import to_stdout

    if at is not None:
        try:
            settings.checkpoints = (parse_minutes(at),)
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint="--at") from None
    engine, write = Embedded(settings), to_stdout(VERDICTS, chosen(output))
    with spooled(settings, sources, stance, OFFLINE_FEED) as spool:
        findings = []
        if matcher := load_matcher(settings):
            matcher.take(spool.as_given())
            findings = list(matcher.finish())
        for verdicts in engine.score(spool.by_thread(), findings):
            write(
                [v for v in verdicts if at is None or v.checkpoint_minutes is not None or v.deleted]
            )


@app.command("stance")
@with_settings("model", "device", *CORPUS_SETTINGS)
def stances(
    settings: "Settings",
    sources: Sources,
    stance: Stance = StanceSource.PREDICTED,
    output: Output = None,
) -> None:
    """Print each post's stance: support, deny, query or comment."""
    from model.bundle import Bundle
    from model.devices import choose_device
    from replay.pacing import batches
    from streamer.cli.streams import spooled
    from streamer.output.views import STANCED_POSTS
    from streamer.output.writers import to_stdout

    reader = Bundle.open(settings.model).reader(choose_device(settings.device))
    write = to_stdout(STANCED_POSTS, chosen(output))
    with spooled(settings, sources, stance, None) as spool:
        for posts in batches(spool.standing()):
            write([reading.as_message() for reading in reader.read(posts)])


@app.command()
@with_settings(*CORPUS_SETTINGS)
def convert(
    settings: "Settings",
    sources: Sources,
    stance: Stance = StanceSource.PREDICTED,
    output: Output = None,
) -> None:
    """Print a source as posts, each with its thread_id."""
    from replay.pacing import batches
    from streamer.cli.streams import spooled
    from streamer.output.views import POSTS
    from streamer.output.writers import to_stdout

    write = to_stdout(POSTS, chosen(output))
    with spooled(settings, sources, stance, None) as spool:
        for posts in batches(spool.as_given()):
            write(posts)
