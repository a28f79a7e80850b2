"""One thread: its verdict and the reasons, its history, and its replies."""

from dataclasses import dataclass, field
from urllib.parse import urlencode

from nicegui import html, ui
from starlette.requests import Request

from model.messages import Verdict
from model.resolutions import Resolution
from streamer.console.desk import Desk
from streamer.console.pages import charts
from streamer.console.pages.live import Refresher
from streamer.console.pages.render import markup, render
from streamer.console.pages.replies import LoadedReplies, Replies
from streamer.console.pages.resolving import Resolving
from streamer.console.queries import Found
from streamer.output.cells import printable

_TITLE_CHARACTERS = 60
_CHARTS = {"Probabilities": charts.probabilities, "Replies by stance": charts.stances}


@dataclass
class _Loaded:
    found: Found | None
    history: list[Verdict]
    replies: LoadedReplies | None
    newer: int = 0
    resolutions: list[Resolution] = field(default_factory=list)


class ThreadPage:
    def __init__(self, desk: Desk, request: Request) -> None:
        self._desk, self._request = desk, request
        self._id, self._feed = request.query_params.get("id", ""), request.query_params.get("feed")
        self._history: list[Verdict] | None = None
        self._refresher = Refresher(self._stamp, self._load, self._draw)

    async def open(self) -> None:
        self._missing = markup()
        with html.div().classes("thread") as self._body:
            self._source = markup(tag="section").classes("card source")
            self._verdict = markup(tag="section").classes("card standing")
            with html.section().classes("card wide"):
                self._resolving = Resolving(self._desk, self._request)
            self._reasons = markup(tag="section").classes("card wide")
            self._charts = {}
            for title, options in _CHARTS.items():
                with html.section().classes("card half"):
                    html.h2(title)
                    self._charts[options] = ui.echart({}, renderer="svg").classes("chart")
                    self._charts[options].props.update(
                        {"role": "img", "aria-label": f"{title} over time, as in the table below"}
                    )
            with html.details().classes("card wide"):
                html.summary("Every verdict, as a table")
                self._table = markup().classes("scroll")
            with html.section().classes("card wide"):
                self._replies = Replies(self._refresher.now)
        await self._refresher.start()

    def _stamp(self) -> object:
        return self._desk.queries.find(self._id, self._feed), self._desk.ledger.database.version

    def _load(self) -> _Loaded:
        queries = self._desk.queries
        found = queries.find(self._id, self._feed)
        if not found or found.deleted or not (history := queries.history(found.n)):
            return _Loaded(found, [], None)
        replies = self._replies.load(queries, found.n, history[-1].source.created_at)
        newer = queries.replies_since(found.n, history[-1])
        return _Loaded(
            found, history, replies, newer, self._desk.ledger.resolutions(found.feed, self._id)
        )

    def _draw(self, loaded: _Loaded) -> None:
        self._body.visible = bool(loaded.history)
        if loaded.found:
            self._feed = loaded.found.feed  # so that a later replay does not take the page over
        if not loaded.history:
            self._missing.content = render("thread.missing", deleted=bool(loaded.found))
            for part in (self._source, self._reasons):
                part.content = ""
            ui.page_title("Thread · rumorwatch")
        elif loaded.history != self._history:
            self._draw_verdicts(loaded.history)
        if loaded.history:
            verdict = loaded.history[-1]
            self._resolving.draw(verdict, loaded.resolutions)
            trend = [each.probabilities[verdict.leaning] for each in loaded.history]
            self._verdict.content = render(
                "thread.standing", v=verdict, trend=trend, newer=loaded.newer
            )
        self._history = loaded.history
        self._replies.draw(loaded.replies or LoadedReplies({}, {}, 0))

    def _draw_verdicts(self, history: list[Verdict]) -> None:
        verdict = history[-1]
        query = urlencode({"thread_id": verdict.thread_id, "feed": verdict.feed})
        ui.page_title(f"{printable(verdict.source.text[:_TITLE_CHARACTERS])} · rumorwatch")
        self._missing.content = ""
        self._source.content = render("thread.source", v=verdict, query=query)
        self._reasons.content = render("thread.reasons", v=verdict)
        self._table.content = render("thread.table", history=history)
        for options, chart in self._charts.items():
            chart.options.update(options(history, max(self._desk.settings.checkpoints)))
