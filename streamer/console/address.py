"""Where the console listens, and the addresses that it gives out."""

import errno
import ipaddress
import logging
import socket
from urllib.parse import urlencode

from model.errors import UserError
from model.messages import LIVE
from streamer.settings import CONSOLE_PORT, Settings

log = logging.getLogger(__name__)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(settings: Settings) -> socket.socket:
    """Take the port before anything slow is loaded, so that a mistake is reported at once."""
    host = settings.host
    if not settings.token and not is_loopback(host):
        raise UserError(
            f"other machines could reach a console on {host}, so it needs a token. "
            "Set RUMORWATCH_TOKEN to a secret, such as the output of `openssl rand -hex 16`."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    port = CONSOLE_PORT if settings.port is None else settings.port
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and settings.port is None:
            log.warning("Port %d is in use, so the console takes another.", port)
            return socket.create_server((host, 0), family=family)
        cause = str(error.strerror).partition(" (")[0].lower()
        raise UserError(
            f"cannot listen on port {port} of {host}: {cause}. Change --host or --port."
        ) from None


def public_url(settings: Settings, listener: socket.socket) -> str:
    if settings.console_url:
        return settings.console_url
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def thread_path(feed: str, thread_id: str) -> str:
    # Not in the path, where a browser would take an id such as ".." for a step up.
    names = {"id": thread_id} | ({} if feed == LIVE else {"feed": feed})
    return f"/thread?{urlencode(names)}"
