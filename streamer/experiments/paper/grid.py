"""A random search of the paper's Table IV, on the dev split of RumourEval 2017."""

import random
from functools import cache

import numpy as np

from streamer.experiments.paper import reported
from streamer.experiments.paper.lab import Lab
from streamer.experiments.paper.runs import Split
from streamer.experiments.paper.table import Table, chosen_on_dev
from streamer.output.views import Row

CORPUS = "rumoureval2017"
SEEDS_PER_TRIAL = 3
GRID: dict[str, tuple[float | str, ...]] = {
    "learning_rate": (3e-4, 3e-3, 1e-3, 1e-4),
    "dropout": (0.2, 0.25, 0.3, 0.4, 0.5),
    "batch_size": (8, 16, 32, 64),
    "epochs": (10, 30, 50, 70, 100),
    "attention_heads": (1, 2, 4, 6, 8, 10),
    "hidden": (8, 16, 24, 32, 64, 128),
    "max_tokens": (20, 32, 64),  # the table goes on to 512, but 64 hold nearly any of these tweets
    "depth_levels": (2, 3, 24),  # our first level stays empty, so 2 is the table's 1
    "gamma": (0, 1, 1.5, 1.8, 2),
    "reduction": ("mean", "sum"),
}


def search(lab: Lab, trials: int) -> Table:
    """Only the paper's settings and the winner are scored on test."""

    @cache
    def split(max_tokens: int, depth_levels: int) -> Split:
        shape = [f"max_tokens={max_tokens}", f"depth_levels={depth_levels}"]
        return lab.split(CORPUS, lab.preset.changed(shape))

    draw, seeds = random.Random(lab.preset.seed), lab.seeds[:SEEDS_PER_TRIAL]
    drawn = [[f"{name}={draw.choice(GRID[name])}" for name in GRID] for _ in range(trials)]
    presets = [lab.preset, *map(lab.preset.changed, drawn)]
    folds = [[split(each.encoder.max_tokens, each.head.depth_levels)] for each in presets]
    scores: list[Row] = []
    for trial, (preset, settings) in enumerate(zip(presets, [[], *drawn], strict=True)):
        runs = lab.run(folds[trial], f"Trial {trial} of {trials}", preset=preset, seeds=seeds)
        best = float(np.mean([run.dev_scores.max() for (run,) in runs]))
        scores.append({"trial": trial, "dev_macro_f1": best, "settings": " ".join(settings)})
    scores.sort(key=lambda row: -row["dev_macro_f1"])

    table = Table(
        "Table IV: the grid",
        f"{trials} random settings and the paper's own (trial 0), each with {len(seeds)} of the "
        "seeds and with gold stances. Each is ranked by its best epoch on dev, over seeds.",
        appendices={"Trials": scores},
    )
    for name, trial in (("the paper's settings", 0), ("best on dev", scores[0]["trial"])):
        runs = lab.run(folds[trial], name, preset=presets[trial])
        table.add(name, CORPUS, folds[trial], chosen_on_dev(runs), reported.WITH_STANCE[0])
    return table
