"""The server. It runs on a thread of its own, beside whatever feeds its read model."""

import asyncio
import logging
import socket
import sqlite3
import threading
import time
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib import metadata
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from nicegui import ui

from model import times
from model.errors import UserError
from streamer.console.api import reading_routes
from streamer.console.desk import Desk
from streamer.console.guard import Guard
from streamer.console.pages import add_pages
from streamer.console.posting import posting_routes
from streamer.console.telemetry import telemetry_routes

_STATIC = Path(__file__).with_name("static")
_PRUNE_SECONDS = 5
_FAREWELL_SECONDS = 2
# NiceGUI gives a page up after this long without an answer. Less would drop a busy one.
_RECONNECT_SECONDS = 8

log = logging.getLogger(__name__)


def create_app(desk: Desk) -> FastAPI:
    @asynccontextmanager
    async def chores(_: FastAPI) -> AsyncIterator[None]:
        work = [lambda: _prune(desk), *([desk.webhook.run] if desk.webhook else [])]
        tasks = [asyncio.create_task(_despite_the_disk(each)) for each in work]
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    # FastAPI's own pages of docs would load their scripts from another host.
    app = FastAPI(
        title="rumorwatch",
        version=metadata.version("rumorwatch"),
        docs_url=None,
        redoc_url=None,
        lifespan=chores,
    )
    app.include_router(reading_routes(desk), dependencies=[Depends(desk.visited.set)])
    app.include_router(posting_routes(desk))
    app.include_router(telemetry_routes(desk))
    app.mount("/static", StaticFiles(directory=_STATIC))
    add_pages(desk)
    ui.run_with(
        app,
        title="rumorwatch",
        favicon=_STATIC / "icon.svg",
        dark=None,
        language="en-GB",
        binding_refresh_interval=None,
        reconnect_timeout=_RECONNECT_SECONDS,
        tailwind=False,
        show_welcome_message=False,
    )
    app.add_middleware(Guard, token=desk.settings.token)
    return app


@contextmanager
def serving(desk: Desk, listener: socket.socket) -> Iterator[None]:
    logging.getLogger("nicegui").setLevel(logging.ERROR)  # it warns of each unknown address
    # On starting it inspects every object of the process, and some of torch's then warn.
    warnings.filterwarnings("ignore", category=FutureWarning, module="nicegui")
    config = uvicorn.Config(
        create_app(desk),
        log_config=None,
        access_log=False,  # a link's token would be in it
        server_header=False,
        timeout_graceful_shutdown=_FAREWELL_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="console", daemon=True)
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise UserError("the console did not start. Its log is above.")
            time.sleep(0.02)
        yield
    finally:
        # Cutting off a client that has stopped reading would be logged as an error.
        logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
        desk.closing.set()
        server.should_exit = True
        thread.join(3 * _FAREWELL_SECONDS)


async def _prune(desk: Desk) -> None:
    while True:
        before = times.now() - round(desk.settings.keep_days * times.DAY)
        if not await asyncio.to_thread(desk.model.prune, before):
            await asyncio.sleep(_PRUNE_SECONDS)


async def _despite_the_disk(chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except sqlite3.OperationalError as error:
            log.error("The console's file cannot be written: %s. Trying again.", error)
            await asyncio.sleep(_PRUNE_SECONDS)
