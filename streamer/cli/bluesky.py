"""Bluesky as a live source: its flags, and `follow`."""

import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from model.errors import UserError
from replay.live.selection import Selection
from streamer.cli.options import BLUESKY_SETTINGS, KAFKA_SETTINGS, Status, with_settings

if TYPE_CHECKING:
    from model.messages import Post
    from replay.live.follower import Follower
    from replay.live.sender import Deliver
    from streamer.settings import Settings

BLUESKY = "bluesky"
_QUIET_SECONDS = 10  # the whole network is never so quiet

Keywords = Annotated[
    list[str] | None,
    typer.Option(metavar="WORDS", help="Bluesky threads in which a post has this. Repeatable."),
]
Accounts = Annotated[
    list[str] | None,
    typer.Option(metavar="HANDLE", help="Bluesky threads in which this one posts. Repeatable."),
]
Threads = Annotated[
    list[str] | None, typer.Option(metavar="URL", help="This Bluesky post's thread. Repeatable.")
]
Languages = Annotated[
    list[str] | None,
    typer.Option(metavar="CODE", help="Choose Bluesky threads only in this language. Repeatable."),
]
MinReplies = Annotated[
    int, typer.Option(min=0, metavar="N", help="Hold a Bluesky thread until it has N replies.")
]


class Platform(StrEnum):
    BLUESKY = BLUESKY


app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
@with_settings(*KAFKA_SETTINGS, "authorities", *BLUESKY_SETTINGS, "keep_days", "home")
def follow(
    settings: "Settings",
    platform: Annotated[Platform, typer.Argument(metavar="bluesky")],
    keyword: Keywords = None,
    account: Accounts = None,
    thread: Threads = None,
    lang: Languages = None,
    min_replies: MinReplies = 0,
    status: Status = None,
) -> None:
    """Publish live posts to Kafka, until Ctrl-C."""
    import asyncio

    from prometheus_client import Counter

    from replay.kafka import send_all
    from replay.publisher import outgoing
    from streamer.cli.cluster import watched
    from streamer.cluster.connect import kafka_of, until_one_ends
    from streamer.console.opening import claimed

    selection = Selection(keyword or (), account or (), lang or (), thread or (), min_replies)
    kafka, folder = kafka_of(settings), settings.home / "follow" / settings.namespace

    @asynccontextmanager
    async def sink() -> AsyncIterator["Deliver"]:
        async def deliver(posts: "Sequence[Post]") -> None:
            await send_all(producer, outgoing(kafka, posts))
            published.inc(len(posts))

        async with kafka.producer() as producer:
            yield deliver

    async def attend(follower: "Follower") -> None:
        while True:
            before = follower.events
            await asyncio.sleep(_QUIET_SECONDS)
            if follower.events > before:
                vitals.regain("Jetstream")
            else:
                vitals.lose("Jetstream", "Nothing comes from Jetstream.")
            vitals.turn()

    asyncio.run(kafka.create_topics())
    with watched(settings, status) as vitals, claimed(folder) as alone:
        published = Counter("rumorwatch_posts", "Posts published", registry=vitals.registry)
        if not alone:
            raise UserError(f"another follow is using {folder}. Give one all the flags instead.")
        with following(settings, selection, folder) as follower:
            log.info("Publishing to %s", kafka.topic("posts"))
            asyncio.run(until_one_ends(follower.run(sink), attend(follower), vitals.watch_kafka()))


@contextmanager
def following(settings: "Settings", selection: Selection, folder: Path) -> Iterator["Follower"]:
    from dataclasses import replace

    from model.times import DAY, MAX_AGE
    from replay.authorities import read_authorities
    from replay.live.follower import Follower
    from replay.live.journal import Journal

    listed = read_authorities(settings.authorities).accounts_on(BLUESKY)
    # A deletion must find its post for as long as a thread takes replies and the console shows it.
    keep = MAX_AGE + int(settings.keep_days * DAY)
    with closing(Journal(folder / "bluesky.sqlite", settings.jetstream, keep)) as journal:
        follower = Follower(replace(selection, authorities=listed), journal, settings.appview)
        try:
            yield follower
        finally:
            log.info("%s", follower.report)
