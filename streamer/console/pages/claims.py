"""Threads grouped by claim, where a team shares out its work."""

import secrets
import time
from datetime import UTC, datetime

from nicegui import html, ui
from nicegui.events import GenericEventArguments
from pydantic_core import from_json
from starlette.requests import Request

from model.errors import BadMessageError, UserError
from model.messages import MAX_ID_CHARACTERS, validate
from model.resolutions import Mark
from streamer.console.desk import Desk
from streamer.console.pages.live import KeyedRows, Refresher
from streamer.console.pages.render import markup, render
from streamer.console.pages.resolving import remember_name, remembered_name

_AT_ONCE = 30
_REGROUP_SECONDS = 2
_ON_A_BUTTON = "(e) => e.target.dataset.mark && emit(e.target.dataset.mark)"


class ClaimsPage:
    def __init__(self, desk: Desk, request: Request) -> None:
        self._desk, self._request = desk, request
        self._feed = request.query_params.get("feed")
        self._limit, self._held = _AT_ONCE, False
        self._refresher = Refresher(self._stamp, self._load, self._draw)

    async def open(self) -> None:
        ui.page_title("Claims · rumorwatch")
        with html.div().classes("summary claims-top"):
            self._heading = markup()
            self._name = ui.input("Your name", value=remembered_name(self._request))
            self._name.props(f"outlined dense maxlength={MAX_ID_CHARACTERS}")
        listing = html.div().classes("claims").on("click", self._mark, js_handler=_ON_A_BUTTON)
        listing.on("pointerenter", lambda: setattr(self, "_held", True), [])
        listing.on("pointerleave", lambda: setattr(self, "_held", False), [])
        self._rows = KeyedRows[str, ui.html](
            listing, lambda _: markup(tag="section").classes("card")
        )
        self._more = html.button("Show more", type="button").classes("plain")
        self._more.on("click", self._show_more)
        await self._refresher.start()

    def _stamp(self) -> object:
        return self._desk.ledger.database.version, self._held, time.time() // _REGROUP_SECONDS

    def _load(self) -> tuple[str, dict[str, str], int]:
        feeds = self._desk.queries.feeds()
        feed = next((f for f in feeds if f.name == self._feed), feeds[0] if feeds else None)
        claims = self._desk.claims.of(feed) if feed else []
        if feed:
            self._feed = feed.name
        rows = {
            claim.members[0].thread_id: render("claims.claim", claim=claim, feed=self._feed)
            for claim in claims[: self._limit]
        }
        heading = render("claims.heading", total=len(claims), feeds=feeds[:9], chosen=self._feed)
        return heading, rows, len(claims)

    def _draw(self, loaded: tuple[str, dict[str, str], int]) -> None:
        self._heading.content, rows, total = loaded
        held = [key for key in self._rows.rows if key in rows] if self._held else []
        self._rows.arrange([*dict.fromkeys([*held, *rows])])
        for key, content in rows.items():
            self._rows.rows[key].content = content
        self._more.visible = total > self._limit

    async def _show_more(self) -> None:
        self._limit += _AT_ONCE
        await self._refresher.now()

    async def _mark(self, event: GenericEventArguments) -> None:
        name = (self._name.value or "").strip()
        fields = {"id": secrets.token_hex(8), "feed": self._feed, "by": name or None}
        try:
            mark = validate(Mark, fields | from_json(event.args) | {"at": datetime.now(UTC)})
            if mark.mark == "taken" and not mark.withdrawn and not name:
                raise UserError("Give your name first.")
            await self._desk.inbox.send([mark])
        except (BadMessageError, UserError) as error:
            ui.notify(f"Not saved. {error}", type="negative")
        remember_name(name)
