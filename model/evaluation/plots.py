"""The figures: early detection, and a table's scores beside the reported ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

METRICS = {"macro_f1": "Macro-F1", "accuracy": "Accuracy"}
COMPARED = "compared: "

# Told apart by those who see no red or green, and by dashes and markers in black and white.
_COLOURS = {"gold": "#0072B2", "predicted": "#D55E00", None: "#555555"}
_COMPARED_COLOURS = ("#009E73", "#CC79A7", "#E69F00")
_MARKERS = {"gold": "o", "predicted": "s", None: ""}


@dataclass(frozen=True)
class Curve:
    series: str  # model, majority, stance-shares, or COMPARED and a name
    stance: str | None
    seed: int | None
    via: str
    scores: Mapping[str, Sequence[float]]  # for each metric, a value an hour


def draw_early_detection(
    curves: Sequence[Curve],
    hours: Sequence[int],
    reported: Mapping[str, float],
    caption: str,
    path: Path,
) -> None:
    figure = Figure(figsize=(11, 5.8), layout="constrained")
    compared = list(dict.fromkeys(c.series for c in curves if c.series.startswith(COMPARED)))
    top = max(0.85, *(score + 0.03 for c in curves for each in c.scores.values() for score in each))
    panels = figure.subplots(1, len(METRICS), sharey=True)
    for axes, (metric, name) in zip(panels, METRICS.items(), strict=True):
        for stance in ("gold", "predicted"):
            seeds = [c for c in curves if (c.series, c.stance) == ("model", stance)]
            _draw_seeds(axes, seeds, hours, metric)
        for curve in curves:
            if curve.series in compared:
                colour = _COMPARED_COLOURS[compared.index(curve.series) % len(_COMPARED_COLOURS)]
                _draw_compared(axes, curve, hours, metric, colour)
            elif curve.series != "model":
                _draw_baseline(axes, curve, hours, metric)
        axes.axhline(reported[metric], color="black", linestyle="-.", linewidth=1)
        note = f"Reported in the paper, whole threads: {reported[metric]}"
        axes.annotate(note, (hours[0], reported[metric] + 0.012), fontsize=9)
        axes.set(title=name, xlabel="Hours since the source post", ylim=(0, top))
        axes.set_xticks([hours[0], *hours[3::4]])
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(caption)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    figure.savefig(path, dpi=130)


def draw_table(rows: Sequence[Mapping[str, Any]], title: str, path: Path) -> None:
    """Draw the rows that have a figure of ours, each beside the reported one."""
    rows = [row for row in rows if row["macro_f1"] is not None]
    figure = Figure(figsize=(10, 1.6 + 0.27 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), range(len(rows))
    ours, spread, reported = (
        np.array([row[key] for row in rows], float)
        for key in ("macro_f1", "macro_f1_sd", "reported_macro_f1")
    )
    label = "Ours, ± 1 s.d. over seeds"
    axes.errorbar(ours, places, xerr=spread, fmt="o", color=_COLOURS["gold"], label=label)
    axes.plot(reported, places, "x", color="black", label="Reported in the paper")
    axes.set_yticks(places, [f"{row['data']}: {row['model']}" for row in rows], fontsize=9)
    axes.set(title=title, xlabel=METRICS["macro_f1"], xlim=(0, 1), ylim=(len(rows), -1))
    axes.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=130)


def _draw_seeds(axes: Axes, seeds: Sequence[Curve], hours: Sequence[int], metric: str) -> None:
    first = seeds[0]
    colour, stance = _COLOURS[first.stance], f"{first.stance} stance".capitalize()
    scores = np.array([curve.scores[metric] for curve in seeds])
    if len(seeds) > 1:
        mean, spread = scores.mean(axis=0), scores.std(axis=0, ddof=1)
        label = f"{stance}: mean of {len(seeds)} seeds ± 1 s.d."
        axes.plot(hours, mean, color=colour, linewidth=2.2, label=label)
        axes.fill_between(
            hours, mean - spread, mean + spread, color=colour, alpha=0.15, linewidth=0
        )
    origin = "the verdict topic" if first.via == "kafka" else "the embedded engine"
    axes.plot(
        hours,
        scores[0],
        color=colour,
        linewidth=0.7,
        marker=_MARKERS[first.stance],
        markersize=3.5,
        label=f"{stance}: first seed, from {origin}",
    )


def _draw_compared(
    axes: Axes, curve: Curve, hours: Sequence[int], metric: str, colour: str
) -> None:
    name = curve.series.removeprefix(COMPARED).replace("$", r"\$")  # $ would begin a formula
    label, style = f"{curve.stance} stance: ".capitalize() + name, f"-{_MARKERS[curve.stance]}"
    axes.plot(hours, curve.scores[metric], style, color=colour, linewidth=2, label=label)


def _draw_baseline(axes: Axes, curve: Curve, hours: Sequence[int], metric: str) -> None:
    label = f"Stance shares alone ({curve.stance})" if curve.stance else "Majority class"
    style = "--" if curve.stance else ":"
    axes.plot(hours, curve.scores[metric], style, color=_COLOURS[curve.stance], label=label)
