"""The command's entry point, and the one place where an error becomes a line of text."""

import gc
import logging
import os
import sqlite3
import sys
from enum import StrEnum
from typing import Annotated

import typer

from model.errors import UserError
from streamer.cli import (
    authority,
    bluesky,
    cluster,
    embedded,
    monitor,
    operating,
    reproduce,
    research,
    resolve,
)
from streamer.cli.logs import start_logging
from streamer.cli.signals import stop_as_for_ctrl_c


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


app = typer.Typer(
    help="Early detection of rumours in a stream of posts. Try `rumorwatch demo`.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (
    monitor,
    embedded,
    authority,
    cluster,
    operating,
    bluesky,
    resolve,
    research,
    reproduce,
):
    app.add_typer(group.app)


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    log_format: Annotated[
        LogFormat,
        typer.Option(
            envvar="RUMORWATCH_LOG_FORMAT", case_sensitive=False, help="For standard error."
        ),
    ] = LogFormat.TEXT,
) -> None:
    start_logging(as_json=log_format == LogFormat.JSON)
    os.environ["RUMORWATCH_LOG_FORMAT"] = log_format  # for the processes that this one starts
    if version:
        from importlib import metadata

        print(metadata.version("rumorwatch"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    start_logging(as_json=False)
    # A batch is tens of thousands of objects without cycles, which the default scans many times.
    gc.set_threshold(10_000)
    stop_as_for_ctrl_c()
    try:
        sys.exit(app(prog_name="rumorwatch", standalone_mode=False))
    except KeyboardInterrupt:  # before Typer takes it
        sys.exit(130)
    except typer.TyperException as error:
        status, message = 2, f"{error.format_message().rstrip('.')}. See --help."
    except UserError as error:
        status, message = 1, str(error)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        status, message = 1, f"{place}{error.strerror or error}."
    except sqlite3.OperationalError as error:
        status, message = 1, f"{error}. Check the free space in RUMORWATCH_HOME and in TMPDIR."
    logging.getLogger(__name__).error(message)
    sys.exit(status)
