"""The plots of `evaluate`: scores at each checkpoint, and calibration."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from model.evaluation.metrics import Bin
from model.evaluation.scores import Outcome, Row
from model.times import format_minutes

# Each panel's title, and the columns that it draws.
_PANELS = {
    "Macro-F1": {"macro_f1": "model, with its 95% interval", "majority_macro_f1": "majority class"},
    "Accuracy": {"accuracy": "model", "majority_accuracy": "majority class"},
    "Errors (lower is better)": {"rmse": "RumourEval RMSE", "brier": "Brier score"},
    "Calibration error": {"calibration_error": "leaning", "triage_calibration_error": "priority"},
    "Labels": {"share_labelled": "share labelled", "label_precision": "their precision"},
    "Rumour or not": {"triage_auc": "AUC of the priority, with its 95% interval"},
}
_STYLES = ({"color": "#0072B2", "marker": "o"}, {"color": "#D55E00", "marker": "s", "ls": "--"})
_TICKS = 8


def draw_scores(scores: Sequence[Row], caption: str, path: Path) -> None:
    """Checkpoints are spaced evenly, so that the first hour is not squeezed."""
    rows = [row for row in scores if row["task"] == "veracity"]
    places = np.arange(len(rows))
    ticks = places[:: -(-len(rows) // _TICKS)]

    def column(name: str) -> np.ndarray:
        return np.array([row.get(name) for row in rows], float)

    figure = Figure(figsize=(13, 7.5), layout="constrained")
    for axes, (title, names) in zip(figure.subplots(2, 3).flat, _PANELS.items(), strict=True):
        for (name, label), style in zip(names.items(), _STYLES, strict=False):
            if not np.isnan(column(name)).all():
                axes.plot(places, column(name), label=label, markersize=3, **style)
                low, high = column(f"{name}_low"), column(f"{name}_high")
                axes.fill_between(places, low, high, color=style["color"], alpha=0.15, lw=0)
        axes.set(title=title, xlabel="Checkpoint", ylim=(-0.02, max(1.02, axes.get_ylim()[1])))
        axes.set_xticks(ticks, [format_minutes(rows[i]["checkpoint_minutes"]) for i in ticks])
        _finish(axes)
    figure.suptitle(caption)
    figure.savefig(path, dpi=110)


def draw_calibration(outcome: Outcome, caption: str, path: Path) -> None:
    figure = Figure(figsize=(10, 5.2), layout="constrained")
    checkpoints = list(outcome.by_checkpoint)
    ends = list(dict.fromkeys([checkpoints[0], checkpoints[-1]]))
    panels = (
        ("Probability of the leaning", "Share that is right", outcome.leaning_reliability),
        ("Priority", "Share that is a rumour", outcome.priority_reliability),
    )
    for axes, (xlabel, ylabel, bins_of) in zip(figure.subplots(1, 2), panels, strict=True):
        for minutes, style in zip(ends, _STYLES, strict=False):
            if bins := bins_of(outcome.by_checkpoint[minutes]):
                _draw_bins(axes, bins, f"at {format_minutes(minutes)}", style)
        axes.axline((0, 0), slope=1, color="grey", linestyle=":")
        axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(0, 1), ylim=(-0.02, 1.02))
        _finish(axes)
    figure.suptitle(f"{caption}\nCalibrated points lie on the diagonal. Bars: 1 standard error")
    figure.savefig(path, dpi=110)


def _draw_bins(axes: Axes, bins: Sequence[Bin], label: str, style: dict[str, str]) -> None:
    examples, predicted, observed = np.array(bins).T
    error = np.sqrt(predicted * (1 - predicted) / examples)
    axes.errorbar(predicted, observed, error, label=label, **style)  # type: ignore[arg-type]


def _finish(axes: Axes) -> None:
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize=9)
    else:
        note = "These threads cannot show this"
        axes.text(0.5, 0.7, note, ha="center", color="grey", transform=axes.transAxes)


def draw_budgets(rows: Sequence[Row], path: Path) -> None:
    """Quality against the share of rumours that a checker resolves."""
    panels = {
        "macro_f1": "Macro-F1 of the leaning at 1 h",
        "share_labelled": "Other rumours that get a label",
        "label_precision": "Spread labels that are right",
    }
    figure = Figure(figsize=(13, 4.4), layout="constrained")
    for axes, (column, title) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for picks, style in zip(dict.fromkeys(r["picks"] for r in rows), _STYLES, strict=True):
            own = [row for row in rows if row["picks"] == picks]
            budgets = [100 * float(row["budget"]) for row in own]
            axes.plot(budgets, [row[column] for row in own], label=picks, **style)
        if column == "macro_f1":
            for name, line in (("latest_resolution", ":"), ("event_majority", "-.")):
                label = f"{name.replace('_', ' ')}, {picks}"
                axes.plot(budgets, [row[name] for row in own], line, color="grey", label=label)
        axes.set(
            title=title, xlabel="Resolved, as % of the rumours", xticks=budgets, ylim=(0, 1.02)
        )
        _finish(axes)
    figure.savefig(path, dpi=100)
