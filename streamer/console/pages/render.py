"""HTML from templates. Every value is escaped, so a post's text stays text."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from nicegui import ui

from model import times
from model.messages import LIVE, STANCES, VERACITIES, Verdict
from replay.report import counted
from streamer.console.address import thread_path
from streamer.output.cells import printable

_WEB_LINK = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)
_UNITS = ((2 * times.DAY, times.DAY, "d"), (times.HOUR, times.HOUR, "h"))
_OVERRIDES = dict.fromkeys((0x202D, 0x202E))  # they would show letters backwards
_SPARK_WIDTH, _SPARK_HEIGHT = 56, 18
_SPARK_RANGE = 0.3  # at least, so that a wobble does not fill the height


def duration(micros: int) -> str:
    for least, unit, name in (*_UNITS, (times.MINUTE, times.MINUTE, "min")):
        if micros >= least:
            return f"{micros // unit:,} {name}"
    return f"{max(0, micros) // times.SECOND} s"


def minutes_in(verdict: Verdict) -> float:
    return max(0, (verdict.as_of - verdict.source.created_at).total_seconds() / 60)


def _moment(at: datetime | int) -> str:
    at = times.from_micros(at) if isinstance(at, int) else at
    return f"{at.day} {at:%b %Y, %H:%M} UTC"


def _spark(values: Sequence[float]) -> str:
    middle, span = (max(values) + min(values)) / 2, max(_SPARK_RANGE, max(values) - min(values))
    step = _SPARK_WIDTH / max(1, len(values) - 1)
    return " ".join(
        f"{i * step:.1f},{_SPARK_HEIGHT * (0.5 - (value - middle) / span):.1f}"
        for i, value in enumerate(values)
    )


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent.parent / "templates"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    LIVE=LIVE, STANCES=STANCES, VERACITIES=VERACITIES, thread_path=thread_path
)
_TEMPLATES.tests["web_link"] = lambda url: bool(_WEB_LINK.fullmatch(url or ""))
_TEMPLATES.filters.update(
    after=lambda verdict: times.format_minutes(int(minutes_in(verdict))),
    counted=counted,
    duration=duration,
    grouped=lambda number: f"{number:,.0f}",
    in_order=lambda text: text.translate(_OVERRIDES),
    line=printable,
    micros=times.to_micros,
    moment=_moment,
    percent=lambda share: f"{share:.0%}",
    spark=_spark,
)


def render(macro: str, /, **values: object) -> str:
    """`macro` names a template and a macro in it, as in `queue.row`."""
    template, _, name = macro.partition(".")
    return str(getattr(_TEMPLATES.get_template(f"{template}.html").module, name)(**values))


def markup(content: str = "", tag: str = "div") -> ui.html:
    """Return an element for what `render` gives."""
    # The templates have escaped it, and the browser's sanitiser would strip links' targets.
    return ui.html(content, sanitize=False, tag=tag)
