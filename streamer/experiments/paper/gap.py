"""How much three other ways of measuring or training would add to the paper's model."""

from collections.abc import Sequence
from typing import Any

import torch
from sklearn.model_selection import KFold

from model.evaluation.metrics import macro_f1
from model.training.ablations import with_semantics
from model.training.tuning import SplitEncoder, TunedAggregator
from model.training.veracity import epochs
from streamer.experiments.paper import reported
from streamer.experiments.paper.lab import RUMOUREVAL, Lab
from streamer.experiments.paper.runs import Run, Split
from streamer.experiments.paper.table import Predicted, Table, chosen_on_dev, pooled_gold

_RANDOM_FOLDS = 5
_TUNED_LAYERS = 2
_TUNED_EPOCHS = 5
_TUNED_RATE = 5e-5


def measure(lab: Lab, tuned_seeds: int) -> Table:
    table = Table(
        "Likely causes of the gap",
        "Stances are as in Table V. A row that is chosen on test, or split at random, says "
        "nothing of how the model does on a new story.",
    )
    for corpus, scores in zip(RUMOUREVAL, reported.WITH_STANCE, strict=False):
        folds = [lab.split(corpus)]
        runs = lab.run(folds, corpus)
        table.add("epoch chosen on dev", corpus, folds, chosen_on_dev(runs), scores)
        peeked = _chosen_on_test(runs, folds)
        table.add("epoch chosen on test", corpus, folds, peeked, scores)
        luckiest = max(peeked, key=lambda seed: macro_f1(pooled_gold(folds), seed[0]))
        table.add("epoch and seed chosen on test", corpus, folds, [luckiest], scores)

    folds, preset, scores = lab.pheme_folds(), lab.pheme_preset, reported.WITH_STANCE[2]
    runs = lab.run(folds, "pheme", preset=preset)
    table.add("unseen events", "pheme", folds, chosen_on_dev(runs), scores)
    peeked = _chosen_on_test(runs, folds)
    table.add("unseen events, epoch chosen on test", "pheme", folds, peeked, scores)
    examples = lab.pheme(None)
    shuffled = KFold(_RANDOM_FOLDS, shuffle=True, random_state=preset.seed).split(examples.ids)
    folds = [Split(examples[seen], None, examples[unseen]) for seen, unseen in shuffled]
    runs = lab.run(folds, "pheme, at random", preset=preset)
    table.add("threads split at random", "pheme", folds, chosen_on_dev(runs), scores)

    if tuned_seeds:
        _fine_tune(lab, table, lab.seeds[:tuned_seeds])
    return table


def _chosen_on_test(runs: Sequence[Sequence[Run]], folds: Sequence[Split]) -> Predicted:
    return [
        [run.chosen_on_test(fold.test) for run, fold in zip(seed, folds, strict=True)]
        for seed in runs
    ]


def _fine_tune(lab: Lab, table: Table, seeds: Sequence[int]) -> None:
    corpus, scores = RUMOUREVAL[0], reported.WITH_STANCE[0]
    preset = lab.preset.changed([f"epochs={min(_TUNED_EPOCHS, lab.preset.fit.epochs)}"])
    threads, split = lab.threads(corpus), lab.split(corpus)
    encoder = SplitEncoder(preset.encoder, _TUNED_LAYERS, lab.device)
    frozen = encoder.freeze(threads, lab.progress)
    numbers = {thread.id: [number] for number, thread in enumerate(threads)}
    numbered = split.map(
        lambda part: part.with_inputs(vectors=torch.tensor([numbers[id_] for id_ in part.ids]))
    )
    tuned = []
    for seed in lab.progress(seeds, "Fine-tuning"):
        torch.manual_seed(seed)
        semantics = TunedAggregator(encoder, frozen, preset.head)
        head, top = with_semantics(semantics, preset.head), [*semantics.top.parameters()]
        rest = [parameter for parameter in head.parameters() if parameter not in set(top)]
        groups: list[dict[str, Any]] = [{"params": top, "lr": _TUNED_RATE}, {"params": rest}]
        tuned.append([Run.record(head, epochs(head, numbered.train, preset.fit, groups), numbered)])

    control = lab.run([split], "Frozen, for as many epochs", preset=preset)
    for how, runs in (("frozen", control), (f"top {_TUNED_LAYERS} layers tuned", tuned)):
        name = f"{how}, {preset.fit.epochs} epochs"
        table.add(f"{name}, chosen on dev", corpus, [split], chosen_on_dev(runs), scores)
        table.add(
            f"{name}, chosen on test", corpus, [split], _chosen_on_test(runs, [split]), scores
        )
