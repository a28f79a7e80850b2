"""The paper's Fig. 2: early detection on RumourEval 2017, from the engine's own verdicts."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from model.bundle import Bundle
from model.devices import choose_device
from model.errors import UserError
from model.evaluation.baselines import by_stance_shares
from model.evaluation.metrics import accuracy, macro_f1, majority
from model.evaluation.plots import COMPARED, METRICS, Curve, draw_early_detection
from model.evaluation.scores import Row, prediction
from model.messages import VERACITIES, Verdict
from model.progress import Progress
from model.threads import LabelledThread
from model.training.presets import Preset
from streamer.engine.scorer import Scorer
from streamer.experiments.evaluate import Evaluator
from streamer.experiments.examples import examples_of
from streamer.experiments.offline import checkpoints_of, posts_of
from streamer.experiments.private_cluster import private_cluster
from streamer.experiments.train import Recipe, Trainer
from streamer.settings import Settings

HOURS = range(1, 25)
MINUTES = tuple(60 * hour for hour in HOURS)
STANCE_SOURCES = ("gold", "predicted")
REPORTED = {"macro_f1": 0.761, "accuracy": 0.768}  # Table V, on whole threads
TOLERANCE = 0.001
NOT_REBUILT = "The rival models in the paper's figure are not rebuilt."

log = logging.getLogger(__name__)


@dataclass
class Run:
    series: str
    stance: str
    seed: int | None
    via: str
    verdicts: Sequence[Verdict]


@dataclass(frozen=True)
class Fig2:
    curves: list[Curve]
    predictions: list[Row]
    provenance: str

    def draw(self, path: Path) -> None:
        threads = len({row["thread_id"] for row in self.predictions})
        caption = f"Early detection on RumourEval 2017 test ({threads} threads), the paper's model"
        draw_early_detection(self.curves, HOURS, REPORTED, caption, path)

    def rows(self) -> list[Row]:
        """Return every curve, a row an hour."""
        return [
            {"series": c.series, "stance": c.stance, "seed": c.seed, "via": c.via, "hour": hour}
            | {metric: c.scores[metric][index] for metric in METRICS}
            for c in self.curves
            for index, hour in enumerate(HOURS)
        ]

    def summary(self) -> list[Row]:
        """Return the mean and deviation over seeds, at the first hour and the last."""
        rows = []
        for series, stance in dict.fromkeys((c.series, c.stance) for c in self.curves):
            seeds = [c for c in self.curves if (c.series, c.stance) == (series, stance)]
            for index in (0, -1):
                row: Row = {"series": series, "stance": stance, "hour": HOURS[index]}
                for metric in METRICS:
                    values = [curve.scores[metric][index] for curve in seeds]
                    row[metric] = float(np.mean(values))
                    row[f"{metric}_sd"] = float(np.std(values, ddof=1)) if len(seeds) > 1 else None
                rows.append(row)
        return [*rows, dict.fromkeys(rows[0]) | {"series": "reported", "stance": "gold"} | REPORTED]


def reproduce_fig2(
    settings: Settings,
    preset: Preset,
    reuse: Bundle | None,
    seeds: int,
    compared: Mapping[str, Bundle],
    progress: Progress,
) -> Fig2:
    settings = settings.model_copy(update={"checkpoints": MINUTES})
    train, dev, test = (
        list(settings.library.threads(f"rumoureval2017:{split}"))
        for split in ("train", "dev", "test")
    )
    for bundle in filter(None, [reuse, *compared.values()]):
        if bundle.seen().intersection(thread.id for thread in test):
            raise UserError(
                f"{bundle.folder} was trained on test threads. "
                "Train it with --exclude rumoureval2017:test."
            )
    with ExitStack() as stack:
        # First, so that a missing broker is reported before the minutes of training.
        cluster = stack.enter_context(private_cluster(settings)) if settings.kafka else None
        folder = Path(stack.enter_context(TemporaryDirectory()))
        device = choose_device(settings.device)
        trainer = Trainer(
            Recipe(train, dev, preset, reuse), folder, settings.cache_dir, device, progress
        )
        trainer.encode(test)
        levels = preset.head.depth_levels
        checkpoints = {
            stance: [*chain(*checkpoints_of(test, stance, trainer.reader, MINUTES, levels))]
            for stance in STANCE_SOURCES
        }
        runs = []
        for seed in progress(range(preset.seed, preset.seed + seeds), "Training a head a seed"):
            judge = trainer.judge(seed)
            scorer = Scorer(trainer.manifest(), judge.run)
            runs += [
                Run("model", s, seed, "embedded", scorer.score(checkpoints[s]))
                for s in STANCE_SOURCES
            ]
            if cluster and seed == preset.seed:
                trainer.save(judge)

        provenance = "No Kafka address is set, so every curve came from the embedded engine."
        if cluster:
            log.info("Replaying the first seed through Kafka")
            feeds = {stance: list(posts_of(test, stance)) for stance in STANCE_SOURCES}
            streamed = cluster.replay(str(folder), feeds)
            gap = max(_take_from_topic(run, streamed) for run in runs[: len(STANCE_SOURCES)])
            provenance = (
                f"The curves of seed {preset.seed} came from {len(streamed):,} messages on the "
                f"verdict topic, whose probabilities differ from the offline ones by at most "
                f"{gap:.4f}. Every other curve came from the embedded engine."
            )

    for (name, bundle), stance in product(compared.items(), STANCE_SOURCES):
        outcome = Evaluator(stance, MINUTES, settings.cache_dir, device, progress).run(bundle, test)
        runs.append(Run(f"{COMPARED}{name}", stance, None, "embedded", outcome.verdicts))

    gold = {thread.id: thread.veracity for thread in test}
    predictions = [
        {"series": run.series, "stance": run.stance, "seed": run.seed, "via": run.via}
        | prediction(verdict, gold[verdict.thread_id])
        for run in runs
        for verdict in run.verdicts
    ]
    curves = [_model_curve(run, test) for run in runs] + _baselines(trainer, test, preset)
    return Fig2(curves, predictions, provenance)


def _take_from_topic(run: Run, streamed: Sequence[Verdict]) -> float:
    """Put the topic's verdicts in place of a run's offline ones, and return the largest gap."""
    found = {(v.thread_id, v.as_of): v for v in streamed if v.feed == run.stance}
    offline, run.via = run.verdicts, "kafka"
    run.verdicts = [found[verdict.thread_id, verdict.as_of] for verdict in offline]
    gap = max(
        abs(ours.probabilities[veracity] - theirs.probabilities[veracity])
        for ours, theirs in zip(offline, run.verdicts, strict=True)
        for veracity in VERACITIES
    )
    if gap > TOLERANCE:
        raise UserError(
            f"the verdict topic differs from the offline result by {gap:.4f}, so nothing is drawn. "
            "Unset RUMORWATCH_KAFKA to draw from the embedded engine alone."
        )
    return gap


def _model_curve(run: Run, test: Sequence[LabelledThread]) -> Curve:
    leanings = {(v.thread_id, v.checkpoint_minutes): v.leaning for v in run.verdicts}
    predicted = [[VERACITIES.index(leanings[t.id, minute]) for minute in MINUTES] for t in test]
    return Curve(run.series, run.stance, run.seed, run.via, _scores(test, np.array(predicted)))


def _baselines(trainer: Trainer, test: Sequence[LabelledThread], preset: Preset) -> list[Curve]:
    shape = len(test), len(HOURS)
    curves = []
    for stance in STANCE_SOURCES:
        examples = examples_of(test, trainer.reader, preset, stance, MINUTES)
        predicted = by_stance_shares(trainer.examples, examples)
        scores = _scores(test, predicted.reshape(shape))
        curves.append(Curve("stance-shares", stance, None, "embedded", scores))
    commonest = np.full(shape, majority(trainer.examples.labels.tolist()))
    return [*curves, Curve("majority", None, None, "embedded", _scores(test, commonest))]


def _scores(
    test: Sequence[LabelledThread], predicted: NDArray[np.int64]
) -> Mapping[str, list[float]]:
    """Score predictions that have a row a thread and a column an hour."""
    gold = [VERACITIES.index(thread.veracity) for thread in test if thread.veracity]
    return {
        "macro_f1": [macro_f1(gold, hour) for hour in predicted.T],
        "accuracy": [accuracy(gold, hour) for hour in predicted.T],
    }
