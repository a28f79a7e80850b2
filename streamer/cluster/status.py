"""A process's /healthz, /readyz and /metrics."""

import logging
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from json import dumps
from threading import Thread

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from model.errors import UserError
from streamer.cluster.vitals import Vitals

log = logging.getLogger(__name__)


@contextmanager
def serving_status(vitals: Vitals, address: str | None) -> Iterator[None]:
    """It has its own thread, so that it answers while a model loads."""
    if address is None:
        yield
        return
    if not (parts := re.fullmatch(r"(?:(.+):)?([0-9]{1,5})", address)) or int(parts[2]) > 65535:
        raise UserError("--status takes a port, or HOST:PORT such as 0.0.0.0:9100.")
    host = (parts[1] or "127.0.0.1").strip("[]")

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, kind, body = _answer(vitals, self.path.partition("?")[0])
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = Server((host, int(parts[2])), Handler)
    except OSError as error:
        raise UserError(f"cannot listen on {address}: {error.strerror}. Change --status.") from None
    with server:
        Thread(target=server.serve_forever, daemon=True).start()
        log.info("Health and metrics are on port %d of %s", server.server_port, host)
        try:
            yield
        finally:
            server.shutdown()


def _answer(vitals: Vitals, path: str) -> tuple[HTTPStatus, str, bytes]:
    if path == "/metrics":
        return HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(vitals.registry)
    if path not in ("/healthz", "/readyz"):
        return HTTPStatus.NOT_FOUND, "text/plain", b"Try /healthz, /readyz or /metrics.\n"
    problems = vitals.hung if path == "/healthz" else vitals.problems
    body = dumps({"status": "down" if problems else "ok", "problems": problems}).encode()
    return HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK, "application/json", body
