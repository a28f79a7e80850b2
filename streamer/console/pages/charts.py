"""A thread's history as options for ECharts. No text of a post goes into them."""

import math
from collections.abc import Sequence
from typing import Any

from model.messages import STANCES, VERACITIES, FindingReason, Verdict
from model.times import format_minutes
from streamer.console.pages.render import minutes_in

_DAY = 24 * 60
_TICKS = (0, 15, 60, 180, 360, 720, _DAY, 3 * _DAY, 7 * _DAY)
_QUIET, _RULE = "var(--quiet)", "var(--rule)"
# Each series differs in line and marker as well as in colour.
_STYLES = (
    ("solid", "circle"),
    ("dashed", "triangle"),
    ("dotted", "rect"),
    ([9, 3, 2, 3], "diamond"),
)

Options = dict[str, Any]


def probabilities(history: Sequence[Verdict], last_checkpoint: int) -> Options:
    values = {name: [round(100 * v.probabilities[name]) for v in history] for name in VERACITIES}
    options = _chart(history, values, last_checkpoint)
    options["yAxis"] |= {"max": 100, "interval": 25}
    options["yAxis"]["axisLabel"]["formatter"] = "{value}%"
    options["series"][0]["markLine"] = {
        "symbol": "none",
        "silent": True,
        "lineStyle": {"color": "var(--ink)", "type": "solid", "width": 1},
        "label": {"formatter": "{b}", "color": "var(--ink)", "distance": 8},
        "data": [{"name": name, "xAxis": x} for x, name in _marks(history).items()],
    }
    return options


def stances(history: Sequence[Verdict], last_checkpoint: int) -> Options:
    values = {name: [verdict.stances[name] for verdict in history] for name in STANCES}
    options = _chart(history, values, last_checkpoint)
    options["yAxis"]["minInterval"] = 1
    return options


def _marks(history: Sequence[Verdict]) -> dict[float, str]:
    """Return where each statement or resolution first counted."""
    seen, marks = set(), {}
    for verdict in history:
        for reason in verdict.reasons:
            if (
                isinstance(reason, FindingReason)
                and not reason.doubtful
                and (reason.kind, reason.id) not in seen
            ):
                seen.add((reason.kind, reason.id))
                x, name = _x(minutes_in(verdict)), f"{reason.kind}: {reason.label}"
                marks[x] = f"{reason.kind}s" if x in marks else name
    return marks


def _x(minutes: float) -> float:
    """Most replies come in the first hour, so the square root gives it room."""
    return round(math.sqrt(minutes), 3)


def _points(ages: Sequence[float], values: Sequence[int]) -> list[Options]:
    """Only a change has a marker."""
    return [
        {"value": [_x(age), value], "symbolSize": 7 * (value != before)}
        for age, value, before in zip(ages, values, [None, *values], strict=False)
    ]


def _chart(history: Sequence[Verdict], values: dict[Any, list[int]], last: int) -> Options:
    ages = [minutes_in(verdict) for verdict in history]
    end = max(last, *ages, 1)
    ticks = {_x(minutes): format_minutes(minutes) for minutes in _TICKS if minutes <= end}
    names = ticks | {_x(age): format_minutes(int(age)) for age in ages}
    name_of = f"(x) => ({names})[x]"
    return {
        "animation": False,
        "grid": {"left": 44, "right": 18, "top": 30, "bottom": 56},
        "legend": {
            "bottom": 0,
            "itemGap": 16,
            "textStyle": {"color": "var(--ink)"},
            "selectedMode": False,
        },
        "tooltip": {
            "trigger": "axis",
            "confine": True,
            "axisPointer": {"label": {":formatter": f"(at) => 'After ' + ({name_of})(at.value)"}},
        },
        "xAxis": {
            "type": "value",
            "min": 0,
            "max": _x(end),
            "axisLabel": {"customValues": [*ticks], ":formatter": name_of, "color": _QUIET},
            "axisTick": {"customValues": [*ticks]},
            "axisLine": {"lineStyle": {"color": _QUIET}},
            "splitLine": {"show": False},
        },
        "yAxis": {
            "type": "value",
            "min": 0,
            "axisLabel": {"color": _QUIET},
            "axisLine": {"show": False},
            "axisTick": {"show": False},
            "splitLine": {"lineStyle": {"color": _RULE}},
        },
        "series": [
            {
                "type": "line",
                "name": name,
                "step": "end",  # a verdict stands until the next
                "data": _points(ages, series),
                "color": f"var(--{name})",
                "lineStyle": {"type": line, "width": 2},
                "symbol": symbol,
                "emphasis": {"disabled": True},
            }
            for (name, series), (line, symbol) in zip(values.items(), _STYLES, strict=False)
        ],
    }
