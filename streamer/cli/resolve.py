"""The commands for resolutions."""

import json
import logging
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from model.errors import BadMessageError, UserError
from streamer.cli.options import KAFKA_SETTINGS, Resolutions, with_settings

if TYPE_CHECKING:
    from model.resolutions import Resolution
    from replay.kafka import Kafka
    from streamer.settings import Settings

Hours = Annotated[
    float | None, typer.Option(min=0, max=1e6, help="How long it holds. [default: 24]")
]

app = typer.Typer()
log = logging.getLogger(__name__)


class Answer(StrEnum):
    TRUE = "true"
    FALSE = "false"
    UNVERIFIED = "unverified"
    WITHDRAW = "withdraw"


@app.command()
@with_settings(*KAFKA_SETTINGS)
def resolve(
    settings: "Settings",
    thread: Annotated[str | None, typer.Argument(metavar="THREAD", help="Its id.")] = None,
    label: Annotated[Answer | None, typer.Argument(case_sensitive=False)] = None,
    feed: Annotated[
        str | None, typer.Option(metavar="NAME", help="Unless set: live, or the latest replay.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who checked it.")] = None,
    claim: Annotated[str | None, typer.Option(help="What was checked, if not the source.")] = None,
    note: Annotated[str | None, typer.Option(help="Why.")] = None,
    url: Annotated[str | None, typer.Option(help="Where the check is published.")] = None,
    hours: Hours = None,
    resolutions: Resolutions = None,
) -> None:
    """Publish a resolution. Under the same --by it corrects the last, or withdraws it."""
    import asyncio

    from replay.resolutions import read_resolutions
    from streamer.cluster.connect import kafka_of
    from streamer.cluster.resolving import publish

    if bool(resolutions) == bool(thread) or bool(thread) != bool(label):
        raise typer.BadParameter("give THREAD and a label, or --resolutions FILE")
    kafka, made = kafka_of(settings), read_resolutions(resolutions, feed, hours)
    if thread and label:
        given = {"by": by, "claim": claim, "note": note, "url": url}
        made = [asyncio.run(_written(kafka, thread, feed, label, hours, given))]
    asyncio.run(publish(kafka, made))
    for resolution in made:
        print(resolution.to_json().decode())


@app.command("resolutions")
def convert_resolutions(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, JSON, ClaimReview, or -.")],
    hours: Hours = None,
    claimreview: Annotated[
        bool, typer.Option("--claimreview", help="Print those that stand as JSON-LD.")
    ] = False,
) -> None:
    """Print a file's resolutions as JSON Lines or ClaimReview, and list ratings it cannot map."""
    from model.resolutions import standing
    from replay.claimreview import as_claimreview
    from replay.resolutions import read_resolutions

    read = read_resolutions(file, None, hours)
    if claimreview:
        reviews = [as_claimreview(each) for each in standing(read)]
        print(json.dumps(reviews, indent=2, ensure_ascii=False))
    else:
        sys.stdout.buffer.writelines(each.to_json() + b"\n" for each in read)


async def _written(
    kafka: "Kafka",
    thread: str,
    feed: str | None,
    label: Answer,
    hours: float | None,
    given: dict[str, str | None],
) -> "Resolution":
    from model.resolutions import answer, withdrawal
    from streamer.cluster.resolving import current_verdict, resolutions_of

    verdict = await current_verdict(kafka, thread, feed)
    everyones = await resolutions_of(kafka, verdict.feed, thread)
    own = next((each for each in everyones if each.by == given["by"]), None)
    if label == Answer.WITHDRAW:
        if own is None:
            names = ", ".join(sorted({each.by or "no name" for each in everyones})) or "nobody"
            raise UserError(f"{thread} is resolved by {names}. Pass the same --by.")
        return withdrawal(own, given["by"])
    if any(each.label != label.value and each is not own for each in everyones):
        log.warning("Someone else has resolved it otherwise, so it will have no label.")
    fields = {name: value for name, value in given.items() if value is not None}
    try:
        return answer(verdict, own, hours, label=label.value, **fields)
    except BadMessageError as error:
        raise UserError(f"{error}.") from None
