"""A table of scores over seeds, with the predictions behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from model.evaluation.metrics import accuracy, macro_f1
from model.evaluation.plots import draw_table
from model.messages import VERACITIES
from streamer.experiments.paper.reported import Scores
from streamer.experiments.paper.runs import Leanings, Run, Split
from streamer.output.views import Row, compared
from streamer.output.writers import markdown_table, save_csv

# For each seed, and in it each fold, the leanings on that fold's test threads.
Predicted = Sequence[Sequence[Leanings]]


def chosen_on_dev(runs: Sequence[Sequence[Run]]) -> Predicted:
    return [[run.chosen_on_dev() for run in folds] for folds in runs]


def pooled_gold(folds: Sequence[Split]) -> Leanings:
    return np.concatenate([fold.test.labels.numpy() for fold in folds])


@dataclass
class Table:
    title: str
    notes: str
    rows: list[Row] = field(default_factory=list)
    predictions: list[Row] = field(default_factory=list)
    appendices: dict[str, list[Row]] = field(default_factory=dict)

    def add(
        self,
        model: str,
        data: str,
        folds: Sequence[Split],
        predicted: Predicted,
        reported: Scores | None = None,
    ) -> None:
        """Add a row. Several folds give two: pooled, and the mean, which the paper reports."""
        gold = pooled_gold(folds)
        pooled = [_scores(gold, np.concatenate(seed)) for seed in predicted]
        if len(folds) == 1:
            self._add(model, data, pooled, reported)
        else:
            golds = [fold.test.labels.numpy() for fold in folds]
            means = [np.mean(list(map(_scores, golds, seed)), axis=0) for seed in predicted]
            self._add(model, f"{data}, pooled", pooled, None)
            self._add(model, f"{data}, mean of folds", means, reported)
        ids = np.concatenate([fold.test.ids for fold in folds]).tolist()
        self.predictions += [
            {"model": model, "data": data, "run": run, "thread_id": id_}
            | {"gold": VERACITIES[truth], "leaning": VERACITIES[leaning]}
            for run, seed in enumerate(predicted)
            for id_, truth, leaning in zip(ids, gold, np.concatenate(seed), strict=True)
        ]

    def quote(self, model: str, data: str, reported: Scores) -> None:
        self._add(model, data, [], reported)

    def save(self, name: str, out: Path) -> None:
        save_csv(self.rows, out / f"{name}.csv")
        save_csv(self.predictions, out / f"{name}-predictions.csv")
        draw_table(self.rows, self.title, out / f"{name}.png")
        page = [f"# {self.title}\n", f"{self.notes}\n", markdown_table([*map(compared, self.rows)])]
        for heading, rows in self.appendices.items():
            save_csv(rows, out / f"{name}-{heading.lower()}.csv")
            page += [f"## {heading}\n", markdown_table(rows)]
        page.append(f"![{self.title}]({name}.png)\n")
        (out / f"{name}.md").write_text("\n".join(page), encoding="utf-8")

    def _add(self, model: str, data: str, seeds: Sequence[Scores], reported: Scores | None) -> None:
        row: dict[str, object] = {"data": data, "model": model, "seeds": len(seeds)}
        for column, metric in enumerate(("macro_f1", "accuracy")):
            values = [scores[column] for scores in seeds]
            row[metric] = float(np.mean(values)) if values else None
            row[f"{metric}_sd"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
            row[f"reported_{metric}"] = reported[column] if reported else None
        self.rows.append(row)
        order = list(dict.fromkeys(each["data"] for each in self.rows))
        self.rows.sort(key=lambda each: order.index(each["data"]))


def _scores(gold: Leanings, predicted: Leanings) -> Scores:
    return macro_f1(gold, predicted), accuracy(gold, predicted)
