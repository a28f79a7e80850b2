"""Figures beside the reported ones, with the predictions behind them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from model.matching.timelines import MAX_EVIDENCE, Verified
from streamer.output.views import Row
from streamer.output.writers import markdown_table, save_csv

Scores = Mapping[str, float | None]

_DRAWN = {"Retrieval": "recall@5", "Stance": "macro-F1", "Verdict": "macro-F1"}


@dataclass
class Sheet:
    rows: list[Row] = field(default_factory=list)
    predictions: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(
        self, task: str, data: str, method: str, seeds: Sequence[Scores], reported: Scores | None
    ) -> None:
        for measure in seeds[0]:
            if values := [value for scores in seeds if (value := scores[measure]) is not None]:
                self.rows.append(
                    {"task": task, "data": data, "method": method, "measure": measure}
                    | {"ours": float(np.mean(values))}
                    | {"sd": float(np.std(values, ddof=1)) if len(values) > 1 else None}
                    | {"reported": (reported or {}).get(measure)}
                )

    def record(self, data: str, method: str, run: int, results: Sequence[Verified]) -> None:
        self.predictions += [
            {"data": data, "method": method, "run": run, "id": result.rumour.id}
            | {"gold": result.rumour.label, "predicted": result.label}
            | {"evidence": " ".join(entry.id for entry, _ in result.ranked[:MAX_EVIDENCE])}
            for result in results
        ]

    def save(self, name: str, out: Path) -> None:
        save_csv(self.rows, out / f"{name}.csv")
        save_csv(self.predictions, out / f"{name}-predictions.csv")
        page = ["# Rumours against authorities' statements\n", " ".join(self.notes) + "\n"]
        for task in dict.fromkeys(row["task"] for row in self.rows):
            page += [f"## {task}\n", markdown_table(self._table(task))]
        if any(row["task"] in _DRAWN for row in self.rows):
            self._draw(out / f"{name}.png")
            page.append(f"![Ours beside the reported figures]({name}.png)\n")
        (out / f"{name}.md").write_text("\n".join(page), encoding="utf-8")

    def _table(self, task: str) -> list[Row]:
        rows = [row for row in self.rows if row["task"] == task]
        blank = dict.fromkeys(["data", "method", *(row["measure"] for row in rows)])
        table: dict[tuple[str, str], dict[str, object]] = {}
        for row in sorted(rows, key=lambda row: row["data"]):
            cell = " ± ".join(f"{row[key]:.3f}" for key in ("ours", "sd") if row[key] is not None)
            cell += f" (reported {row['reported']:.3f})" if row["reported"] else ""
            line = table.setdefault((row["data"], row["method"]), dict(blank))
            line |= {"data": row["data"], "method": row["method"], row["measure"]: cell}
        return list(table.values())

    def _draw(self, path: Path) -> None:
        panels = {
            f"{task}: {measure}": sorted(rows, key=lambda row: row["data"])
            for task, measure in _DRAWN.items()
            if (rows := [r for r in self.rows if (r["task"], r["measure"]) == (task, measure)])
        }
        heights = [len(rows) + 2 for rows in panels.values()]
        figure = Figure(figsize=(9, 1 + sum(heights) / 4), layout="constrained")
        grid = figure.subplots(len(panels), height_ratios=heights, squeeze=False)
        for axes, (title, rows) in zip(grid.flat, panels.items(), strict=True):
            ours, spread, reported = (
                np.array([row[key] for row in rows], float) for key in ("ours", "sd", "reported")
            )
            places = np.arange(len(rows))
            axes.errorbar(ours, places, xerr=spread, fmt="o", color="#0072B2", label="Ours")
            axes.plot(reported, places, "x", color="black", label="Reported, on another split")
            axes.set_yticks(places, [f"{row['data']}: {row['method']}" for row in rows], fontsize=9)
            axes.set(title=title, xlim=(0, 1), ylim=(len(rows), -1))
            axes.grid(alpha=0.25)
        legend = grid[0, 0].get_legend_handles_labels()
        figure.legend(*legend, loc="outside lower center", ncols=2, frameon=False)
        figure.savefig(path, dpi=120)
