"""A thread's resolutions, and the form with which a person makes or corrects one."""

import json
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from nicegui import html, ui
from starlette.requests import Request

from model.errors import BadMessageError, UserError
from model.messages import VERACITIES, Verdict
from model.resolutions import HOLDS_FOR, Resolution, answer, standing, withdrawal
from streamer.console.desk import Desk
from streamer.console.pages.render import markup, render

_NAME_COOKIE = "rumorwatch-name"
_TEXTS = {"claim": "The claim that you checked", "by": "Your name", "note": "Note", "url": "Link"}


def remembered_name(request: Request) -> str:
    return unquote(request.cookies.get(_NAME_COOKIE, ""))


def remember_name(name: str) -> None:
    ui.run_javascript(f"remember('{_NAME_COOKIE}', {json.dumps(name)})")


class Resolving:
    def __init__(self, desk: Desk, request: Request) -> None:
        self._desk = desk
        self._verdict: Verdict | None = None
        self._history: list[Resolution] | None = None
        self._corrected: Resolution | None = None
        with html.div().classes("summary"):
            html.h2("Resolutions")
            ui.button("Resolve", on_click=lambda: self._open(None)).props("no-caps unelevated")
        self._list = html.div().classes("resolutions")
        with ui.dialog() as self._dialog, ui.card().classes("form"):
            html.h2("This claim is")
            self._label = ui.toggle({each: each.capitalize() for each in VERACITIES})
            self._label.props("no-caps unelevated spread").classes("stances")
            self._texts = {
                name: ui.input(title).props(
                    'outlined dense dir="auto"' + " autogrow" * (name in ("claim", "note"))
                )
                for name, title in _TEXTS.items()
            }
            self._hours = ui.number("Holds for new repeats, in hours", min=0, max=1e6)
            self._hours.props("outlined dense")
            self._error = ui.label().classes("bad").props('role="alert"')
            with html.div().classes("summary"):
                ui.button("Cancel", on_click=self._dialog.close).props("no-caps flat")
                self._withdraw = ui.button("Withdraw", on_click=self._on_withdraw)
                self._withdraw.props("no-caps outline")
                ui.button("Save", on_click=self._on_save).props("no-caps unelevated")
        self._texts["by"].value = remembered_name(request)

    def draw(self, verdict: Verdict, history: list[Resolution]) -> None:
        self._verdict = verdict
        if history == self._history:
            return
        self._history = history
        with self._list.clear():
            for resolution in standing(history):
                markup(render("thread.resolution", r=resolution)).classes("reason finding")
                change = html.button("Correct or withdraw", type="button").classes("plain")
                change.on("click", partial(self._open, resolution))
            markup(render("thread.versions", versions=history, standing=standing(history)))

    def _open(self, corrected: Resolution | None) -> None:
        assert self._verdict
        self._corrected, self._error.text = corrected, ""
        self._withdraw.visible = corrected is not None
        self._label.value = corrected and corrected.label
        self._texts["claim"].value = corrected.claim if corrected else self._verdict.source.text
        for name in ("note", "url"):
            self._texts[name].value = getattr(corrected, name, None) or ""
        holds = corrected.until - corrected.at if corrected else HOLDS_FOR
        self._hours.value = holds.total_seconds() / 3600
        self._dialog.open()

    async def _on_save(self) -> None:
        assert self._verdict
        if not self._label.value:
            self._error.text = "Choose true, false or unverified."
            return
        texts = {name: (field.value or "").strip() for name, field in self._texts.items()}
        hours = min(self._hours.value or 0, 1e6)
        await self._send(
            partial(answer, self._verdict, self._corrected, hours, label=self._label.value, **texts)
        )

    async def _on_withdraw(self) -> None:
        assert self._corrected
        await self._send(partial(withdrawal, self._corrected, self._texts["by"].value))

    async def _send(self, make: Callable[[], Resolution]) -> None:
        try:
            resolution = make()
            if not resolution.withdrawn:
                self._desk.ledger.check_would_stand(resolution)
            self._corrected = resolution  # so that a second click makes no second resolution
            await self._desk.inbox.send([resolution])
        except (BadMessageError, UserError) as error:
            self._error.text = f"Not saved. {error}"
            return
        remember_name(resolution.by or "")
        self._dialog.close()
