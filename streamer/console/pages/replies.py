"""The replies on a thread's page."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

from nicegui import html, ui

from model.messages import STANCES, Stance
from streamer.console.pages.live import KeyedRows
from streamer.console.pages.render import markup, render
from streamer.console.pages.tree import branches, is_large, unfolded
from streamer.console.queries import Queries

_AT_ONCE = 200
_DEEPEST_INDENT = 6


@dataclass
class LoadedReplies:
    counts: dict[Stance, int]
    rows: dict[str, tuple[int, str, str, bool]]  # depth, the reply, its fold, and if that is open
    left_out: int


class _Row(ui.element):
    def __init__(self, toggle: Callable[[], Awaitable[None]]) -> None:
        super().__init__("li")
        with self:
            self.body = markup()
            self.fold = markup(tag="button").classes("fold").on("click", toggle)


class Replies:
    def __init__(self, refresh: Callable[[], Awaitable[None]]) -> None:
        self._refresh = refresh
        self._limit, self._toggled = _AT_ONCE, set[str]()
        self._folded: bool | None = None  # settled at first sight, so that it never snaps shut
        with html.div().classes("summary"):
            html.h2("Replies")
            self._stance = ui.toggle({"": "All"}, value="", on_change=refresh)
            self._stance.props('no-caps unelevated dense aria-label="Stance"').classes("stances")
        self._rows = KeyedRows[str, _Row](
            html.ol().classes("tree"), lambda id_: _Row(lambda: self._toggle(id_))
        )
        self._none = html.p("No replies yet.").classes("quiet")
        self._more = markup(tag="button").classes("plain").on("click", self._show_more)

    async def _toggle(self, reply_id: str) -> None:
        self._toggled ^= {reply_id}
        await self._refresh()

    async def _show_more(self) -> None:
        self._limit += _AT_ONCE
        await self._refresh()

    def load(self, queries: Queries, n: int, start: datetime) -> LoadedReplies:
        stance, counts = self._stance.value or None, queries.reply_counts(n)
        replies = queries.replies(n, stance, self._limit)
        if self._folded is None:
            self._folded = is_large(sum(counts.values()))
        left_out = (counts.get(stance, 0) if stance else sum(counts.values())) - len(replies)
        rows = {
            branch.reply.id: (
                min(branch.depth, _DEEPEST_INDENT),
                render("thread.reply", reply=branch.reply, start=start),
                render("thread.fold", branch=branch, partly=left_out > 0) if branch.below else "",
                branch.is_open,
            )
            for branch in unfolded(branches(replies), self._folded and not stance, self._toggled)
        }
        return LoadedReplies(counts, rows, left_out)

    def draw(self, loaded: LoadedReplies) -> None:
        options = {"": f"All {sum(loaded.counts.values()):,}"}
        options |= {each: f"{each.capitalize()} {loaded.counts.get(each, 0):,}" for each in STANCES}
        if options != self._stance.options:
            self._stance.set_options(options)
        self._rows.arrange([*loaded.rows])
        for reply_id, (depth, body, fold, is_open) in loaded.rows.items():
            row = self._rows.rows[reply_id]
            row.classes(replace=f"depth-{depth}")
            row.body.content, row.fold.content, row.fold.visible = body, fold, bool(fold)
            row.fold.props(f'aria-expanded="{str(is_open).lower()}"')
        self._none.visible, self._more.visible = not loaded.rows, loaded.left_out > 0
        self._more.content = render("thread.more", left_out=loaded.left_out)
