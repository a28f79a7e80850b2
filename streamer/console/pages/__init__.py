"""The console's views."""

from http import HTTPStatus

from nicegui import app, ui
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from streamer.console.desk import Desk
from streamer.console.pages.claims import ClaimsPage
from streamer.console.pages.frame import frame
from streamer.console.pages.queue import QueuePage
from streamer.console.pages.system import SystemPage
from streamer.console.pages.thread import ThreadPage

_FIRST_ANSWER_SECONDS = 30


def add_pages(desk: Desk) -> None:
    for path, kind in (
        ("/", QueuePage),
        ("/thread", ThreadPage),
        ("/claims", ClaimsPage),
        ("/system", SystemPage),
    ):
        _add(desk, path, kind)

    @app.exception_handler(HTTPStatus.NOT_FOUND)
    def not_found(*_: object) -> Response:
        text = "Nothing is here. The console is at /, and /openapi.json lists the other routes."
        return PlainTextResponse(text, HTTPStatus.NOT_FOUND)


def _add(
    desk: Desk, path: str, kind: type[QueuePage | ThreadPage | ClaimsPage | SystemPage]
) -> None:
    @ui.page(path, response_timeout=_FIRST_ANSWER_SECONDS)
    async def page(request: Request) -> None:
        with frame(desk, request):
            await kind(desk, request).open()
        desk.visited.set()
