"""The state of the pipeline."""

import time

from nicegui import ui
from starlette.requests import Request

from model import times
from streamer.console.desk import Desk
from streamer.console.pages.live import Refresher
from streamer.console.pages.render import markup, render

_REJECTIONS_SHOWN = 50
_FEEDS_SHOWN = 20


class SystemPage:
    def __init__(self, desk: Desk, _: Request) -> None:
        self._desk = desk

    async def open(self) -> None:
        ui.page_title("System · rumorwatch")
        # Each part is drawn only if it changes, so text in the others can be selected.
        self._parts = [markup().classes("tiles")]
        self._parts += [markup(tag="section").classes("card scroll") for _ in range(3)]
        await Refresher(lambda: int(time.time()), self._load, self._draw).start()

    def _load(self) -> list[str]:
        desk, queries = self._desk, self._desk.queries
        feeds, (rejected, latest) = queries.feeds(), queries.rejections(_REJECTIONS_SHOWN)
        threads = sum(feed.threads for feed in feeds)
        behind = bool(desk.health.problems) or any(desk.health.lag.values())
        return [
            render("system.tiles", health=desk.health, threads=threads, rejected=rejected),
            render("system.feeds", feeds=feeds[:_FEEDS_SHOWN], now=times.now(), behind=behind),
            render("system.rejections", latest=latest),
            render(
                "system.setup",
                model=queries.model(),
                settings=desk.settings,
                waiting=queries.waiting_alerts(),
            ),
        ]

    def _draw(self, parts: list[str]) -> None:
        for element, content in zip(self._parts, parts, strict=True):
            element.content = content
