"""What every view has: the way to the others, the theme, and the state of the pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager

from nicegui import html, ui
from starlette.requests import Request

from streamer.console.desk import Desk
from streamer.console.pages.render import markup, render

_THEME_COOKIE = "rumorwatch-theme"
_DARK = {"dark": True, "light": False}
_STATUS_SECONDS = 1


@contextmanager
def frame(desk: Desk, request: Request) -> Iterator[None]:
    ui.add_head_html(render("frame.head"))
    ui.colors(primary="#2f6fd0")
    dark = ui.dark_mode(_DARK.get(request.cookies.get(_THEME_COOKIE, "")))
    with html.header().classes("top"):
        markup(render("frame.links", path=request.url.path), "nav")
        status = markup().classes("status")
        html.button("Theme", type="button").classes("plain").on(
            "click",
            lambda event: dark.set_value(event.args == "dark"),
            js_handler=f"() => emit(switchTheme('{_THEME_COOKIE}'))",
        )
    with html.div().classes("view"):
        replaying = markup()
        yield
    trouble = markup().props('role="alert"')

    def show_status() -> None:
        problems = desk.problems()
        replaying.content = render("frame.replaying", title=desk.title)
        status.content = render("frame.status", problems=problems)
        trouble.content = render("frame.trouble", problems=problems)

    show_status()
    ui.timer(_STATUS_SECONDS, show_status)
