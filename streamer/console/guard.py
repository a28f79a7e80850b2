"""Who may talk to the console. Every request and socket passes here first."""

import hashlib
import hmac
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from streamer.console.address import is_loopback

HEALTH, READINESS = "/healthz", "/readyz"

_COOKIE_SECONDS = 30 * 24 * 3600
_HEADERS = {
    # NiceGUI's page has inline scripts and compiles its components in the browser.
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._key = token and _digest(token)
        # Browsers share cookies between ports, so each token has a cookie of its own.
        self._cookie = f"rumorwatch-{_digest(self._key or '')[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan":
            connection = HTTPConnection(scope)
            if answer := self._refusal(connection) or self._welcome(connection):
                app = answer if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send_with_headers)

    def _refusal(self, connection: HTTPConnection) -> Response | None:
        headers = connection.headers
        host = headers.get("host", "").lower()
        # A page can point its own name at 127.0.0.1. With a token, it lacks the cookie.
        if not self._key and not is_loopback(_name_of(host)):
            text = "Without a token, the console answers only as localhost."
            return PlainTextResponse(text, HTTPStatus.BAD_REQUEST)
        foreign = "origin" in headers and headers["origin"].lower().partition("://")[2] != host
        # A script or an image sends no Origin. Following a link is all that another site may do.
        foreign |= headers.get("sec-fetch-site") in ("cross-site", "same-site") and (
            headers.get("sec-fetch-dest") != "document"
        )
        if foreign:
            text = "The console does not answer pages of another origin."
            return PlainTextResponse(text, HTTPStatus.FORBIDDEN)
        is_open = connection.scope["path"] in (HEALTH, READINESS)
        if self._key and not is_open and not self._has_token(connection):
            text = "Open the link that ends in ?token=…, or send Authorization: Bearer TOKEN."
            return PlainTextResponse(text, HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": "Bearer"})
        return None

    def _has_token(self, connection: HTTPConnection) -> bool:
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        offers = (
            connection.cookies.get(self._cookie, ""),
            _digest(connection.query_params.get("token", "")),
            _digest(bearer.strip() if scheme.lower() == "bearer" else ""),
        )
        return any(hmac.compare_digest(each.encode(), str(self._key).encode()) for each in offers)

    def _welcome(self, connection: HTTPConnection) -> Response | None:
        """Trade a link's token for a cookie, which takes it out of the address bar."""
        url, token = connection.url, connection.query_params.get("token")
        is_page = "text/html" in connection.headers.get("accept", "")
        if not (is_page and token and _digest(token) == self._key):
            return None
        # With only a query, the browser keeps the path, and no path can lead it to another host.
        response = RedirectResponse("?" + url.remove_query_params("token").query)
        secure = url.scheme == "https"
        response.set_cookie(self._cookie, self._key, _COOKIE_SECONDS, secure=secure, httponly=True)
        return response


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _name_of(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
