"""The commands that run the engine and the console in one process."""

import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from model.errors import UserError
from replay.live.selection import Selection
from streamer.cli.bluesky import (
    BLUESKY,
    Accounts,
    Keywords,
    Languages,
    MinReplies,
    Threads,
    following,
)
from streamer.cli.options import (
    BLUESKY_SETTINGS,
    CONSOLE_SETTINGS,
    MODEL_SETTINGS,
    SERVER_SETTINGS,
    SOURCE_SETTINGS,
    Format,
    Output,
    Resolutions,
    Speed,
    Stance,
    StanceSource,
    WithConsole,
    with_settings,
)

if TYPE_CHECKING:
    from model.matching.authorities import Authorities
    from streamer.console.desk import Desk
    from streamer.engine.tracker import Batch
    from streamer.matcher.matcher import Matcher
    from streamer.settings import Settings

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
@with_settings(*MODEL_SETTINGS, *SERVER_SETTINGS)
def demo(
    settings: "Settings",
    speed: Speed = 240,
    statements: Annotated[
        bool, typer.Option(help="Whether its authority and its checker speak: a download.")
    ] = True,
    console: WithConsole = True,
    output: Output = None,
) -> None:
    """Watch a small made-up story unfold in the console."""
    import replay.demo

    folder = Path(replay.demo.__file__).parent
    settings.authorities = folder / "authorities.csv" if statements else None
    settings.webhook = None
    story = [str(folder / name) for name in ("story.jsonl", "repeats.jsonl")]
    title = "Demo: a made-up story about a made-up town"
    run = _Run(settings, story, StanceSource.PREDICTED, speed, output, title, is_demo=True)
    run.resolutions = folder / "resolutions.csv" if statements else None
    run.in_console() if console else run.in_terminal()


@app.command()
@with_settings(
    *MODEL_SETTINGS,
    "authorities",
    *CONSOLE_SETTINGS,
    "namespace",
    *SOURCE_SETTINGS,
    *BLUESKY_SETTINGS,
)
def monitor(
    settings: "Settings",
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="Posts to replay, as for `score`, or `bluesky`. Without any, it takes live posts "
            "over HTTP.",
        ),
    ] = None,
    speed: Speed = 3600,
    keyword: Keywords = None,
    account: Accounts = None,
    thread: Threads = None,
    lang: Languages = None,
    min_replies: MinReplies = 0,
    resolutions: Resolutions = None,
    stance: Stance = StanceSource.PREDICTED,
    console: WithConsole = True,
    output: Output = None,
) -> None:
    """Run the engine and the console in one process, on a replay or on live posts."""
    selection = Selection(keyword or (), account or (), lang or (), thread or (), min_replies)
    if is_bluesky := sources == [BLUESKY]:
        sources = None
    elif BLUESKY in (sources or ()) or selection != Selection():
        raise UserError("Bluesky's flags need `bluesky` as the only SOURCE.")
    if not sources and not console:
        raise typer.BadParameter("it needs files to replay", param_hint="--no-console")
    title = f"Replay of {' '.join(sources)}" if sources else ""
    run = _Run(settings, sources or [], stance, speed, output, title, resolutions)
    run.selection = selection if is_bluesky else None
    run.in_console() if console else run.in_terminal()


@dataclass
class _Run:
    settings: "Settings"
    sources: Sequence[str]
    stance: StanceSource
    speed: float
    output: Format | None
    title: str
    resolutions: Path | None = None
    is_demo: bool = False
    selection: Selection | None = None

    def in_terminal(self) -> None:
        from replay.pacing import paced
        from replay.resolutions import read_resolutions
        from replay.sources import new_feed
        from streamer.cli.streams import changing_verdicts, spooled
        from streamer.embedded import Embedded

        engine, feed = Embedded(self.settings), new_feed()
        matcher = self._matcher(engine.authorities)
        matcher.take(read_resolutions(self.resolutions, feed))
        with (
            spooled(self.settings, self.sources, self.stance, feed) as spool,
            changing_verdicts(self.output, self.title) as show,
            closing(engine.monitor(paced(spool.by_time(), self.speed), feed, matcher)) as changes,
        ):
            for verdicts in changes:
                show(verdicts)

    def in_console(self) -> None:
        from streamer.console.address import listen

        listener = listen(self.settings)
        from model.messages import LIVE
        from replay.pacing import paced
        from replay.resolutions import read_resolutions
        from replay.sources import feed_of
        from streamer.cli.streams import changing_verdicts, spool_of
        from streamer.console.opening import announce, open_console
        from streamer.embedded import Embedded, read_ahead
        from streamer.monitor import followed, run_monitor

        with suppress(KeyboardInterrupt), ExitStack() as stack:
            # 1. Read the input and load the models, so that a mistake comes before the address.
            engine, feed = Embedded(self.settings), feed_of(self.sources) if self.sources else LIVE
            resolutions = read_resolutions(self.resolutions, feed)
            folder = None if self.sources else self._own_folder(stack)
            spool, report = spool_of(self.settings, self.sources, self.stance, feed)
            stack.callback(spool.close)
            if self.sources:
                log.info("%s", report)
            follower = None
            if self.selection and folder:
                follower = stack.enter_context(following(self.settings, self.selection, folder))
            matcher = self._matcher(engine.authorities)

            # 2. Serve.
            opening = open_console(self.settings, listener, folder, self.title, self._ledger())
            desk = stack.enter_context(opening)
            desk.feed = feed
            desk.ledger.from_file = resolutions
            announce(desk, stdout_is_free=self.output is None)
            show = None
            if self.output:
                show = stack.enter_context(changing_verdicts(self.output, self.title))

            # 3. Feed it.
            batches = read_ahead(engine.reader, paced(spool.by_time(), self.speed), feed)
            feeding = followed(follower, desk) if follower else self._narrated(batches, desk)
            replay = stack.enter_context(closing(feeding))
            run_monitor(engine, matcher, desk, replay, folder and folder / "state.sqlite", show)

    def _narrated(self, batches: "Iterator[Batch]", desk: "Desk") -> "Generator[Batch]":
        from streamer.engine.tracker import Batch

        if self.is_demo and self.output is None:
            log.info("The story begins when you open it. Ctrl-C stops.")
            while not desk.visited.wait(0.1):
                yield Batch()
        yield from batches
        if self.sources:
            desk.title += " (ended)"
            log.info("The replay has ended. The console stays open until Ctrl-C.")

    def _ledger(self) -> Path | None:
        """Resolutions are all that a replay cannot make again, so every monitor keeps them."""
        if self.is_demo:
            return None
        folder = self.settings.home / "resolutions"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        return folder / f"{self.settings.namespace}.sqlite"

    def _own_folder(self, stack: ExitStack) -> Path:
        from streamer.console.opening import claimed

        folder = self.settings.home / "monitor" / self.settings.namespace
        if not stack.enter_context(claimed(folder)):
            raise UserError(f"another monitor is using {folder}. Give this one a --namespace.")
        log.info("Taking live posts at POST /api/posts, and keeping them in %s", folder)
        return folder

    def _matcher(self, authorities: "Authorities") -> "Matcher":
        from model.matching.authorities import Authorities
        from streamer.matcher.loading import matcher_maker

        try:
            return matcher_maker(self.settings, authorities)()
        except UserError as error:
            if not self.is_demo:
                raise
            log.warning("The demo goes on without its authority: %s", error)
            return matcher_maker(self.settings, Authorities([]))()
