"""The arguments and options that several commands share."""

import functools
import inspect
import math
import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

_SETTINGS = {
    "kafka": ("HOST:PORT", "Kafka's brokers. [default: localhost:9092]"),
    "redis": ("URL", "Redis's address. [default: redis://localhost:6379]"),
    "namespace": ("NAME", "The prefix of topics and keys. [default: rumorwatch]"),
    "partitions": ("N", "Partitions of each new topic. [default: 4]"),
    "replication": ("N", "Copies of each new topic. [default: the broker's]"),
    "model": ("MODEL", "`default`, or a folder written by `train`."),
    "device": ("DEVICE", "auto, cpu, cuda or cuda:N. [default: auto]"),
    "checkpoints": ("LIST", "Such as 0,10m,1h. [default: 0,5m,15m,30m and each hour to 24h]"),
    "authorities": ("FILE", "The accounts whose statements set labels, as CSV or JSON."),
    "data_dir": ("DIR", "Where the corpora are kept."),
    "home": ("DIR", "Where state and caches are kept."),
    "jetstream": ("URL", "Bluesky's stream. [default: one of Bluesky's own]"),
    "appview": ("URL", "Where Bluesky's threads are fetched. [default: the public one]"),
    "host": ("HOST", "Where the console listens. Any but loopback needs a token."),
    "port": ("PORT", "The console's port, or 0 for any. [default: 8080 if it is free]"),
    "token": ("SECRET", "What a visitor must bring. Others can see a flag, so use the variable."),
    "console_url": ("URL", "The console's address as others reach it, for links."),
    "keep_days": ("DAYS", "How long the console keeps a thread without news. [default: 7]"),
    "webhook": ("URL", "Where alerts are posted."),
    "webhook_format": ("json|slack", "[default: slack for hooks.slack.com, and otherwise json]"),
    "alert_priority": ("P", "The priority that causes an alert. [default: 0.8]"),
    "alert_feeds": ("LIST", "The feeds that cause alerts, or * for all. [default: live]"),
}
# These describe one run's files, so no variable sets them.
_DIALECT = {
    "from": (
        "FORMAT",
        "posts, csv, tsv, json, x-v1, x-v2, reddit, mastodon, bluesky or jetstream.",
    ),
    "column": ("FIELD=NAME", "Where a field is, such as text=Body. It may be repeated."),
    "date_order": ("dmy|mdy|ymd", "How to read 03/04/2025, if the file does not show it."),
    "timezone": ("ZONE", "For times that name none, such as Europe/Paris. [default: UTC]"),
    "encoding": ("NAME", "Such as cp1251, if letters come out wrong."),
}
CORPUS_SETTINGS = ("data_dir", "home")
SOURCE_SETTINGS = (*_DIALECT, *CORPUS_SETTINGS)
MODEL_SETTINGS = ("model", "device", "checkpoints")
BLUESKY_SETTINGS = ("jetstream", "appview")
KAFKA_SETTINGS = ("kafka", "namespace", "partitions", "replication")
SERVER_SETTINGS = ("host", "port", "token")
ALERT_SETTINGS = ("webhook", "webhook_format", "alert_priority", "alert_feeds")
CONSOLE_SETTINGS = (*SERVER_SETTINGS, "console_url", "keep_days", *ALERT_SETTINGS)


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


class StanceSource(StrEnum):
    PREDICTED = "predicted"
    GOLD = "gold"


def chosen(output: Format | None) -> Format:
    return output or (Format.TABLE if sys.stdout.isatty() else Format.JSONL)


def parse_speed(text: str) -> float:
    try:
        speed = math.inf if text == "max" else float(text)
    except ValueError:
        speed = math.nan
    if not speed > 0:
        raise typer.BadParameter(f"{text!r} is neither a number above 0 nor `max`")
    return speed


Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...",
        help="A file, folder or archive of posts, - for standard input, or a corpus: "
        "rumoureval2017:test, rumoureval2019:train, pheme, pheme:ferguson.",
    ),
]
Output = Annotated[
    Format | None,
    typer.Option("--format", help="A table on a terminal, and otherwise JSON Lines, unless set."),
]
Stance = Annotated[StanceSource, typer.Option(help="Whether a corpus's gold stances are used.")]
Speed = Annotated[
    float, typer.Option(parser=parse_speed, metavar="N|max", help="Times faster than real time.")
]
Status = Annotated[
    str | None,
    typer.Option(metavar="[HOST:]PORT", help="Serve /healthz, /readyz and /metrics here."),
]
WithConsole = Annotated[
    bool, typer.Option("--console/--no-console", help="Whether the console is served.")
]
Resolutions = Annotated[
    Path | None, typer.Option(metavar="FILE", help="People's resolutions, as CSV or JSON.")
]
EncoderName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A Hugging Face model to start from, or one of ours whose encoder is kept as it is.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as epochs=30."),
]


def with_settings(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these settings as flags, and pass them all as its first argument."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            from streamer.settings import Settings

            flags = {name: arguments.pop(f"{name}_") for name in names}
            given = {name: flags.pop(name, None) for name in _DIALECT}
            dialect = {name: value for name, value in given.items() if value}
            command(Settings.load(**flags, dialect=dialect), **arguments)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [*own, *map(_flag, names)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _flag(name: str) -> inspect.Parameter:
    (metavar, text), repeats = (_SETTINGS | _DIALECT)[name], name == "column"
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        metavar=metavar,
        help=text,
        envvar=None if name in _DIALECT else f"RUMORWATCH_{name.upper()}",
    )
    annotation = Annotated[list[str] | None, option] if repeats else Annotated[str | None, option]
    return inspect.Parameter(
        f"{name}_", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
