"""The commands that read posts, print their results and end."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.options import (
    MODEL_SETTINGS,
    SOURCE_SETTINGS,
    Format,
    Output,
    Resolutions,
    Sources,
    Stance,
    StanceSource,
    chosen,
    with_settings,
)

if TYPE_CHECKING:
    from streamer.settings import Settings

app = typer.Typer()


@app.command()
@with_settings(*MODEL_SETTINGS, "authorities", *SOURCE_SETTINGS)
def score(
    settings: "Settings",
    sources: Sources,
    at: Annotated[
        str | None, typer.Option(metavar="AGE", help="Only this checkpoint, such as 1h or 90m.")
    ] = None,
    resolutions: Resolutions = None,
    stance: Stance = StanceSource.PREDICTED,
    output: Output = None,
) -> None:
    """Print every thread's verdict at every checkpoint."""
    from model.times import parse_minutes
    from replay.resolutions import read_resolutions
    from streamer.cli.streams import spooled
    from streamer.embedded import OFFLINE_FEED, Embedded
    from streamer.matcher.loading import matcher_maker
    from streamer.output.views import VERDICTS
    from streamer.output.writers import to_stdout

    if at is not None:
        try:
            settings.checkpoints = (parse_minutes(at),)
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint="--at") from None
    engine, write = Embedded(settings), to_stdout(VERDICTS, chosen(output))
    resolved = read_resolutions(resolutions, OFFLINE_FEED)
    with spooled(settings, sources, stance, OFFLINE_FEED) as spool:
        findings = []
        if engine.authorities or resolved:
            matcher = matcher_maker(settings, engine.authorities, serving=False)()
            matcher.take(resolved)
            matcher.take(spool.as_given())
            findings = list(matcher.finish())
        for verdicts in engine.score(spool.by_thread(), findings):
            write(
                [v for v in verdicts if at is None or v.checkpoint_minutes is not None or v.deleted]
            )


@app.command("stance")
@with_settings("model", "device", *SOURCE_SETTINGS)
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
@with_settings(*SOURCE_SETTINGS)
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
        if chosen(output) == Format.JSONL:
            sys.stdout.buffer.writelines(spool.as_lines())
            sys.stdout.flush()
        else:
            for posts in batches(spool.as_given()):
                write(posts)


@app.command()
@with_settings("model", "device", *SOURCE_SETTINGS)
def claims(settings: "Settings", sources: Sources, output: Output = None) -> None:
    """Group threads by the claim that they make, in order of what one check would settle."""
    from model.matching.claims import ClaimReader, Member, group, growth, worth
    from model.matching.memo import Memo
    from model.times import to_micros
    from streamer.cli.streams import spooled
    from streamer.embedded import OFFLINE_FEED, Embedded
    from streamer.output.views import CLAIMS
    from streamer.output.writers import to_stdout

    settings.checkpoints = (max(settings.checkpoints),)
    engine = Embedded(settings)
    with spooled(settings, sources, StanceSource.PREDICTED, OFFLINE_FEED) as spool:
        members = [
            Member(
                v.thread_id, v.source.text, to_micros(v.source.created_at), v.priority, v.replies
            )
            for verdicts in engine.score(spool.by_thread())
            for v in verdicts
            if not v.deleted
        ]
        clock = max((member.at for member in members), default=0)
        rows = [
            {
                "worth": worth(own, clock),
                "threads": len(own),
                "reach": sum(1 + member.replies for member in own),
                "growth": growth(own, clock),
                "thread_ids": [member.thread_id for member in own],
                "text": own[0].text,
            }
            for own in sorted(group(members, ClaimReader(Memo())), key=lambda g: -worth(g, clock))
        ]
        to_stdout(CLAIMS, chosen(output))(rows)
