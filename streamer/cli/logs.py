"""Logs on standard error, as plain lines or as JSON."""

import json
import logging
import sys
from datetime import UTC, datetime

from streamer.output.cells import printable


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        return level + printable(super().format(record))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


class _Stderr(logging.Handler):
    """Finds standard error afresh for each line, since a live display stands in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(self.format(record) + "\n")
        sys.stderr.flush()


def start_logging(*, as_json: bool) -> None:
    handler = _Stderr(logging.INFO)
    handler.setFormatter(_Json() if as_json else _Plain())
    logging.basicConfig(handlers=[handler], force=True)
    for package in ("model", "replay", "streamer"):
        logging.getLogger(package).setLevel(logging.INFO)
    if as_json:
        logging.captureWarnings(True)
        sys.excepthook = lambda *info: logging.critical("Crashed", exc_info=info)
