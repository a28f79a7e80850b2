"""The commands of cluster mode."""

import logging
import math
from collections.abc import Iterator
from contextlib import aclosing, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.options import (
    CONSOLE_SETTINGS,
    KAFKA_SETTINGS,
    MODEL_SETTINGS,
    SOURCE_SETTINGS,
    Output,
    Resolutions,
    Sources,
    Speed,
    Stance,
    StanceSource,
    Status,
    WithConsole,
    with_settings,
)
from streamer.cli.signals import stopping_at_once

if TYPE_CHECKING:
    from model.messages import Verdict
    from streamer.cluster.vitals import Vitals
    from streamer.settings import Settings

Port = Annotated[
    int | None,
    typer.Option(min=1, max=65535, metavar="PORT", help="On 127.0.0.1. [default: the usual one]"),
]
Heartbeat = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Touched while all is well, for health checks.")
]


class Label(StrEnum):
    TRUE = "true"
    FALSE = "false"
    UNVERIFIED = "unverified"
    NONE = "none"


app = typer.Typer()
log = logging.getLogger(__name__)


@contextmanager
def watched(
    settings: "Settings", status: str | None, heartbeat: Path | None = None
) -> Iterator["Vitals"]:
    """Run a process whose health others may ask for, until it is stopped."""
    from streamer.cluster.connect import kafka_of
    from streamer.cluster.status import serving_status
    from streamer.cluster.vitals import Vitals

    vitals = Vitals(kafka_of(settings), heartbeat)
    with suppress(KeyboardInterrupt), serving_status(vitals, status):
        yield vitals


@app.command()
@with_settings("home")
def services(settings: "Settings", kafka_port: Port = None, redis_port: Port = None) -> None:
    """Run Kafka and Redis on this machine until Ctrl-C."""
    from streamer.local.services import start_kafka, start_redis
    from streamer.local.supervisor import Supervisor

    with suppress(KeyboardInterrupt), Supervisor() as supervisor:
        redis = start_redis(supervisor, settings.home, redis_port or settings.redis_port)
        kafka = start_kafka(
            supervisor, settings.home, settings.cache_dir, kafka_port or settings.kafka_port
        )
        print(f"RUMORWATCH_KAFKA={kafka}\nRUMORWATCH_REDIS={redis}", flush=True)
        log.info("Kafka and Redis are ready. Ctrl-C stops them.")
        supervisor.watch()


@app.command()
@with_settings(*KAFKA_SETTINGS, "redis", *MODEL_SETTINGS, "authorities", *CONSOLE_SETTINGS, "home")
def up(
    settings: "Settings",
    kafka_port: Port = None,
    redis_port: Port = None,
    console: WithConsole = True,
) -> None:
    """Run an agent, a worker and the console, and Kafka and Redis if need be."""
    from streamer.local.stack import start_stack
    from streamer.local.supervisor import Supervisor

    with suppress(KeyboardInterrupt), Supervisor() as supervisor:
        start_stack(
            supervisor,
            settings,
            kafka_port or settings.kafka_port,
            redis_port or settings.redis_port,
            console=console,
        )
        log.info("Ready. Try `rumorwatch replay SOURCE`, or `rumorwatch watch`. Ctrl-C stops.")
        supervisor.watch()


@app.command()
@stopping_at_once()
@with_settings(*KAFKA_SETTINGS, "redis", *MODEL_SETTINGS)
def agent(settings: "Settings", status: Status = None, heartbeat: Heartbeat = None) -> None:
    """Fold posts into thread state in Redis, and publish checkpoints."""
    import asyncio

    with watched(settings, status, heartbeat) as vitals:
        from streamer.cluster.agent import run_agent

        asyncio.run(run_agent(settings, vitals))


@app.command()
@stopping_at_once()
@with_settings(*KAFKA_SETTINGS, "model", "device", "authorities", "home")
def worker(settings: "Settings", status: Status = None, heartbeat: Heartbeat = None) -> None:
    """Run the head on checkpoints and publish verdicts, and match statements to threads."""
    import asyncio

    with watched(settings, status, heartbeat) as vitals:
        from streamer.cluster.worker import run_worker

        asyncio.run(run_worker(settings, vitals))


@app.command()
@with_settings(*KAFKA_SETTINGS, "redis", *MODEL_SETTINGS)
def rebuild(settings: "Settings") -> None:
    """Make the state in Redis again from the topics, after a loss or for another model."""
    import asyncio

    from streamer.cluster import rebuild

    asyncio.run(rebuild.rebuild(settings))


@app.command("console")
@stopping_at_once()
@with_settings(*KAFKA_SETTINGS, *CONSOLE_SETTINGS, "home")
def serve_console(
    settings: "Settings",
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Read the topics again from their start.")
    ] = False,
    heartbeat: Heartbeat = None,
) -> None:
    """Serve the console and the HTTP interface from the topics, and send alerts."""
    with suppress(KeyboardInterrupt):
        _serve_console(settings, rebuild, heartbeat)


def _serve_console(settings: "Settings", rebuild: bool, heartbeat: Path | None) -> None:
    import asyncio

    from streamer.cluster.connect import kafka_of
    from streamer.console.address import listen

    listener, kafka = listen(settings), kafka_of(settings)
    asyncio.run(kafka.create_topics())
    from streamer.cluster.console import feed_console
    from streamer.console.opening import announce, claimed, open_console

    folder = settings.home / "console" / settings.namespace
    with claimed(folder) as alone:
        if not alone:
            log.warning("Another console has %s. This one keeps nothing, and never alerts.", folder)
            settings.webhook = None
        with open_console(settings, listener, folder if alone else None, "") as desk:
            asyncio.run(feed_console(kafka, desk, rebuild, heartbeat, lambda: announce(desk)))


@app.command()
@with_settings(*KAFKA_SETTINGS, *SOURCE_SETTINGS)
def replay(
    settings: "Settings",
    sources: Sources,
    speed: Speed = "max",  # type: ignore[assignment]
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="A new one unless set.")] = None,
    resolutions: Resolutions = None,
    stance: Stance = StanceSource.PREDICTED,
) -> None:
    """Publish posts to Kafka in time order, and print the feed's name."""
    import asyncio

    from model.messages import LIVE, MAX_ID_CHARACTERS
    from replay.pacing import paced
    from replay.publisher import publish
    from replay.resolutions import read_resolutions
    from replay.sources import new_feed
    from streamer.cli.streams import spooled
    from streamer.cluster import resolving
    from streamer.cluster.connect import kafka_of

    if feed == LIVE:
        raise typer.BadParameter("the live feed follows the wall clock", param_hint="--feed")
    if feed and len(feed) > MAX_ID_CHARACTERS:
        raise typer.BadParameter("over the limit of 256 characters", param_hint="--feed")
    feed, kafka = feed or new_feed(), kafka_of(settings)
    resolved = read_resolutions(resolutions, feed)
    asyncio.run(kafka.create_topics())  # a missing broker is reported before a long read
    with spooled(settings, sources, stance, feed) as spool:
        print(feed, flush=True)
        log.info("Publishing to %s", kafka.topic("posts"))
        if resolved:
            asyncio.run(resolving.publish(kafka, resolved))
        asyncio.run(publish(kafka, feed, paced(spool.by_time(), speed)))


@app.command()
@with_settings(*KAFKA_SETTINGS)
def watch(
    settings: "Settings",
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Begin with the oldest verdict kept, not now.")
    ] = False,
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Only this feed.")] = None,
    thread: Annotated[str | None, typer.Option(metavar="ID", help="Only this thread.")] = None,
    label: Annotated[
        list[Label] | None, typer.Option(help="Only this label, or `none`. It may be repeated.")
    ] = None,
    min_priority: Annotated[
        float, typer.Option(min=0, max=1, metavar="P", help="Only from this priority up.")
    ] = 0,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="Resume where this name last stopped.")
    ] = None,
    changes: Annotated[
        bool, typer.Option("--changes", help="Only when a leaning, label or basis changes.")
    ] = False,
    idle_exit: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Stop after such a silence.")
    ] = None,
    output: Output = None,
) -> None:
    """Subscribe to the verdict topic."""
    import asyncio

    from streamer.cli.streams import changing_verdicts
    from streamer.cluster.connect import kafka_of, until_one_ends
    from streamer.cluster.subscriber import subscribe
    from streamer.cluster.vitals import Vitals
    from streamer.output.current import Current

    def shown(verdict: "Verdict") -> bool:
        labelled = not label or (verdict.label or Label.NONE) in label
        return verdict.deleted or (labelled and verdict.priority >= min_priority)

    kafka, current = kafka_of(settings), Current(shown)

    async def follow() -> None:
        stream = subscribe(
            kafka,
            lambda verdict: feed in (None, verdict.feed) and thread in (None, verdict.thread_id),
            from_start=from_start,
            group=group,
            idle_seconds=math.inf if idle_exit is None else idle_exit,
        )
        async with aclosing(stream):
            await anext(stream)  # connected
            with changing_verdicts(output, kafka.topic("verdicts"), shown) as show:
                async for verdicts in stream:
                    show(list(filter(current.update, verdicts)) if changes else verdicts)

    with suppress(KeyboardInterrupt):
        asyncio.run(until_one_ends(follow(), Vitals(kafka).watch_kafka()))
