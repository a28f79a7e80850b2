"""The queue: threads by priority, which hold still while someone points at them."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from nicegui import html, ui
from nicegui.events import GenericEventArguments, ValueChangeEventArguments
from pydantic import ValidationError
from starlette.requests import Request

from model.messages import VERACITIES, Verdict
from streamer.console.address import thread_path
from streamer.console.desk import Desk
from streamer.console.filters import MAX_SEARCH_CHARACTERS, Filter
from streamer.console.pages.live import KeyedRows, Refresher
from streamer.console.pages.render import markup, render
from streamer.output.cells import printable

_PAGE = 25
_AGEING_SECONDS = 5
_AGES = {"": "Any", 1: "Up to 1 h", 6: "Up to 6 h", 24: "Up to 24 h"}
_CHOICES: dict[str, dict[Any, str]] = {
    "feed": {"": "All"},
    "label": {"": "Any"} | {each: each.capitalize() for each in VERACITIES},
    "platform": {"": "All"},
    "hours": _AGES,
    "order": {"priority": "Priority", "newest": "Newest"},
}
_NAMES = {"hours": "Age"}


@dataclass
class _Loaded:
    asked: tuple[Filter, int]
    total: int
    rows: dict[int, tuple[str, str]]  # each thread's address and HTML
    moved: bool  # whether the order that is held is out of date
    feeds: list[str]
    platforms: list[str]


class QueuePage:
    def __init__(self, desk: Desk, request: Request) -> None:
        self._desk, self._request = desk, request
        try:
            self._filter = Filter.model_validate(dict(request.query_params))
        except ValidationError:
            self._filter = Filter()
            ui.notify("The filter in this address is not valid, so all threads are shown.")
        page = request.query_params.get("page", "")
        self._page = max(1, int(page[:9])) if page.isdecimal() else 1
        self._holds: set[str] = set()
        self._shown: dict[int, tuple[str, str]] = {}
        self._shown_for: tuple[Filter, int] | None = None
        self._refresher = Refresher(self._stamp, self._load, self._draw)

    async def open(self) -> None:
        ui.page_title("Queue · rumorwatch")
        with html.div(role="search").classes("filters"):
            self._controls()
        with html.div().classes("summary"):
            self._summary = markup().classes("count")
            self._pause = html.button("Pause", type="button").classes("plain")
            self._pause.on("click", self._toggle_pause).props('aria-pressed="false"')
            self._exports = markup().classes("exports")
        self._heading = markup(render("queue.heading"))
        listing = html.div().classes("queue")
        for event in ("pointerenter", "pointerleave"):
            js = f"() => emit('pointer', {str(event == 'pointerenter').lower()})"
            listing.on(event, self._hold, js_handler=js)
        for event in ("focusin", "focusout"):
            listing.on(event, self._hold, js_handler="(e) => emit('keys', isOnKeys(e))")
        self._rows = KeyedRows[int, ui.html](listing, lambda _: markup(tag="a").classes("item"))
        self._empty = markup()
        self._pager = markup(tag="nav").classes("pager").props('aria-label="Pages"')
        await self._refresher.start()

    def _controls(self) -> None:
        search = ui.input("Search", value=self._filter.q, on_change=self._setter("q"))
        search.props(f"outlined dense clearable debounce=100 maxlength={MAX_SEARCH_CHARACTERS}")
        search.props('dir="auto" data-search').classes("search")
        self._selects = {}
        for name, choices in _CHOICES.items():
            value = getattr(self._filter, name) or ""
            self._selects[name] = ui.select(
                choices | {value: choices.get(value, str(value))},
                label=_NAMES.get(name, name.capitalize()),
                value=value,
                on_change=self._setter(name),
            ).props('outlined dense options-dense behavior="menu"')
        ui.checkbox(
            "Unresolved", value=self._filter.unresolved, on_change=self._setter("unresolved")
        ).props("dense")

    def _setter(self, name: str) -> Callable[[ValueChangeEventArguments[Any]], Awaitable[None]]:
        async def change(event: ValueChangeEventArguments[Any]) -> None:
            self._filter = Filter.model_validate(vars(self._filter) | {name: event.value or ""})
            self._page = 1
            ui.navigate.history.replace(f"/?{self._filter.query_string()}".rstrip("?"))
            await self._refresher.now()

        return change

    def _hold(self, event: GenericEventArguments) -> None:
        cause, holds = event.args
        (self._holds.add if holds else self._holds.discard)(cause)

    def _toggle_pause(self) -> None:
        self._holds ^= {"pause"}
        self._pause.props["aria-pressed"] = str("pause" in self._holds).lower()

    def _stamp(self) -> object:
        return self._desk.queries.version, bool(self._holds), time.time() // _AGEING_SECONDS

    def _load(self) -> _Loaded:
        queries, asked = self._desk.queries, (self._filter, self._page)
        total, best = queries.page(asked[0], _PAGE, (asked[1] - 1) * _PAGE)
        # Newcomers may still fill the room below, since that moves nothing.
        threads = [*dict.fromkeys(self._held(asked) + best)][:_PAGE]
        verdicts, feeds = queries.current(threads), queries.feeds()
        clocks = {feed.name: feed.clock for feed in feeds}
        rows = {n: self._row(n, verdicts.get(n), clocks) for n in threads}
        return _Loaded(asked, total, rows, threads != best, [*clocks], queries.platforms())

    def _held(self, asked: tuple[Filter, int]) -> list[int]:
        return [*self._shown] if self._holds and asked == self._shown_for else []

    def _row(self, n: int, verdict: Verdict | None, clocks: dict[str, int]) -> tuple[str, str]:
        if verdict is None:
            return "", render("queue.gone")
        trend = self._desk.queries.trend(n, verdict.leaning)
        newer, clock = self._desk.queries.replies_since(n, verdict), clocks.get(verdict.feed, 0)
        row = render("queue.row", v=verdict, trend=trend, newer=newer, clock=clock)
        return thread_path(verdict.feed, verdict.thread_id), row

    def _draw(self, loaded: _Loaded) -> None:
        held = self._held(loaded.asked)
        if [*loaded.rows][: len(held)] != held:  # the pointer came while it was loading
            return
        self._shown, self._shown_for = loaded.rows, loaded.asked
        self._rows.arrange([*loaded.rows])
        for n, (address, content) in loaded.rows.items():
            row = self._rows.rows[n]
            row.content = content
            if row.props.get("href") != (address or None):
                row.props["href"] = address or None
        for name, found in (("feed", loaded.feeds), ("platform", loaded.platforms)):
            select = self._selects[name]
            known = {each: printable(each) for each in [*found, select.value] if each}
            if (options := _CHOICES[name] | known) != select.options:
                select.set_options(options)

        wanted, pages = self._filter, max(1, -(-loaded.total // _PAGE))
        self._summary.content = render("queue.count", total=loaded.total, moved=loaded.moved)
        self._exports.content = render("parts.exports", query=wanted.query_string())
        self._heading.visible = bool(loaded.rows)
        self._pager.content = render("queue.pager", page=self._page, pages=pages, wanted=wanted)
        self._empty.content = "" if loaded.rows else self._nothing(loaded)

    def _nothing(self, loaded: _Loaded) -> str:
        if loaded.total:  # past the last page, to which the pager leads
            return ""
        if self._filter.narrows:
            return render("queue.no_match")
        base, has_token = str(self._request.base_url), bool(self._desk.settings.token)
        return render("queue.empty", base=base, has_token=has_token, replays=bool(self._desk.title))
