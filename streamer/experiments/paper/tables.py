"""The paper's Tables V, VI and VII."""

from collections.abc import Sequence

import numpy as np

from model.evaluation import baselines
from model.evaluation.metrics import accuracy, mcnemar
from model.head import whole_head
from model.training import ablations, passages
from model.training.presets import Preset
from streamer.experiments.paper import reported
from streamer.experiments.paper.lab import RUMOUREVAL, Lab
from streamer.experiments.paper.runs import MakeHead, Split
from streamer.experiments.paper.table import Predicted, Table, chosen_on_dev, pooled_gold
from streamer.output.views import Row

_SIGNIFICANT = 0.05
_BASELINES = {
    "majority class": baselines.by_majority,
    "stance shares alone": baselines.by_stance_shares,
    "source alone": baselines.by_source,
}
_HEADS: dict[str, MakeHead] = {
    "without struct cov integrator": ablations.without_covariates,
    "without stance injection": ablations.without_injection,
    "without stance aggregator1": ablations.on_conversations,
    "without stance aggregator2": ablations.on_groups,
    "without stance distribution": ablations.without_distribution,
    "without depth encoding": ablations.without_depth,
    "without MHA": ablations.without_attention,
}
_CUTS = {
    "without stance aggregator1": passages.WHOLE,
    "without stance aggregator2": passages.GROUPS,
}
_SETTINGS = {"without data prep": ["cleaning=raw"], "without focal loss": ["gamma=0"]}

RUMOUREVAL_NOTE = (
    "On RumourEval the stances are gold, and each seed's epoch is chosen on dev. Training saw the "
    "events of 20 of the 28 test threads of 2017, and none of 2019's."
)


def table5(lab: Lab, other_encoder: str) -> Table:
    table = Table(
        "Table V: the three corpora",
        f"{RUMOUREVAL_NOTE} On PHEME the head and the stance tagger leave each event out in turn, "
        f"stances are gold where RumourEval has them, and the last of "
        f"{lab.pheme_preset.fit.epochs} epochs counts. Rows without a figure of ours are quoted.",
    )
    other = lab.preset.changed([f"base={other_encoder}"])
    for column, corpus in enumerate(RUMOUREVAL):
        _compare(lab, table, column, corpus, [lab.split(corpus)], lab.preset)
        folds, name = [lab.split(corpus, other)], f"with stance, on {other_encoder.split('/')[-1]}"
        table.add(name, corpus, folds, chosen_on_dev(lab.run(folds, f"{corpus}, {name}")))
    _compare(lab, table, 2, "pheme", lab.pheme_folds(), lab.pheme_preset)
    for model, columns in reported.RIVALS.items():
        for data, scores in zip([*RUMOUREVAL, "pheme, mean of folds"], columns, strict=True):
            table.quote(model, data, scores)
    return table


def _compare(
    lab: Lab, table: Table, column: int, corpus: str, folds: Sequence[Split], preset: Preset
) -> None:
    ours = chosen_on_dev(lab.run(folds, f"{corpus}, with stance", preset=preset))
    table.add("with stance", corpus, folds, ours, reported.WITH_STANCE[column])
    blind = [fold.map(ablations.without_stances) for fold in folds]
    predicted = chosen_on_dev(lab.run(blind, f"{corpus}, without stance", preset=preset))
    table.add("without stance", corpus, folds, predicted, reported.WITHOUT_STANCE[column])
    simple = {name: [fit(f.train, f.test) for f in folds] for name, fit in _BASELINES.items()}
    for name, leanings in simple.items():
        table.add(name, corpus, folds, [leanings])
    table.appendices.setdefault("McNemar", []).append(
        {"data": corpus, **_against_strongest(folds, ours, simple)}
    )


def _against_strongest(
    folds: Sequence[Split], ours: Predicted, simple: dict[str, list[np.ndarray]]
) -> Row:
    """The test compares how often each is right, so the strongest is the most accurate."""
    gold = pooled_gold(folds)
    name = max(simple, key=lambda each: accuracy(gold, np.concatenate(simple[each])))
    theirs, seeds = np.concatenate(simple[name]), [np.concatenate(seed) for seed in ours]
    p_values = np.array([mcnemar(gold, seed, theirs) for seed in seeds])
    leads = np.array([accuracy(gold, seed) for seed in seeds]) - accuracy(gold, theirs)
    return {
        "strongest_baseline": name,
        "median_p": float(np.median(p_values)),
        "seeds": len(seeds),
        "significantly_better": int(((p_values < _SIGNIFICANT) & (leads > 0)).sum()),
        "significantly_worse": int(((p_values < _SIGNIFICANT) & (leads < 0)).sum()),
    }


def table6(lab: Lab) -> Table:
    table = Table("Table VI: ablations", RUMOUREVAL_NOTE)
    for column, corpus in enumerate(RUMOUREVAL):
        for name, scores in reported.ABLATIONS.items():
            preset = lab.preset.changed(_SETTINGS.get(name, []))
            cut = _CUTS.get(name)
            folds = [lab.in_passages(corpus, cut) if cut else lab.split(corpus, preset)]
            runs = lab.run(folds, f"{corpus}, {name}", _HEADS.get(name, whole_head), preset)
            table.add(name, corpus, folds, chosen_on_dev(runs), scores[column])
        majority = baselines.by_majority(folds[0].train, folds[0].test)
        table.add("majority class", corpus, folds, [[majority]])
    return table


def table7(lab: Lab) -> Table:
    table = Table(
        "Table VII: across platforms",
        "RumourEval 2019, with gold stances and unseen events. Each seed's epoch is chosen on the "
        "dev threads of the platform that it was trained on.",
    )
    for (learnt, tested), scores in reported.PLATFORMS.items():
        train, dev, test = (
            lab.examples(f"rumoureval2019:{part}", platform=platform)
            for part, platform in (("train", learnt), ("dev", learnt), ("test", tested))
        )
        folds, data = [Split(train, dev, test)], f"{learnt} to {tested}"
        table.add("whole model", data, folds, chosen_on_dev(lab.run(folds, data)), scores)
        table.add("majority class", data, folds, [[baselines.by_majority(train, test)]])
    return table
