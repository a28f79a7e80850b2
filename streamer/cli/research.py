"""The commands that fetch corpora, train and evaluate."""

import logging
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.options import (
    CORPUS_SETTINGS,
    MODEL_SETTINGS,
    SOURCE_SETTINGS,
    Assignments,
    EncoderName,
    Format,
    Output,
    Sources,
    Stance,
    StanceSource,
    chosen,
    with_settings,
)

if TYPE_CHECKING:
    from model.threads import LabelledThread
    from streamer.settings import Settings


class PresetName(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


Labels = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For a file of posts: each thread_id's label and event."),
]

app = typer.Typer()
data = typer.Typer(help="Manage the corpora.", rich_markup_mode=None)
app.add_typer(data, name="data")
log = logging.getLogger(__name__)


@data.command()
@with_settings(*CORPUS_SETTINGS)
def fetch(
    settings: "Settings",
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[CORPUS]...", help="All four unless named.")
    ] = None,
) -> None:
    """Download the corpora that are missing, and check them all."""
    from model.errors import UserError
    from replay import aured
    from replay.corpora import CORPORA

    library, known, failed = settings.library, [*CORPORA, aured.NAME], False
    if unknown := set(names or ()).difference(known):
        raise UserError(f"{min(unknown)} is not a corpus. Use one of {', '.join(known)}.")
    for name in names or known:
        try:
            if corpus := CORPORA.get(name):
                library.prepare(corpus)
                counts = f"{corpus.threads:,} threads, {corpus.posts:,} posts"
            else:
                rumours = aured.Aured.load(library)
                counts = f"{len(rumours.train)} train and {len(rumours.dev['Arabic'])} dev rumours"
        except UserError as error:
            log.error("%s", error)
            failed = True
        else:
            print(f"{library.data_dir / name}: {counts}")
    raise typer.Exit(int(failed))


@app.command()
@with_settings("device", *SOURCE_SETTINGS)
def train(
    settings: "Settings",
    sources: Sources,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model's folder.")],
    labels: Labels = None,
    preset: Annotated[PresetName, typer.Option(help="The recipe.")] = PresetName.DEFAULT,
    encoder: EncoderName = None,
    assignments: Assignments = None,
    dev: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Threads that choose the epoch.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Threads that must stay unseen.")
    ] = None,
) -> None:
    """Train a model on labelled threads."""
    from model.devices import choose_device
    from replay.labelled import LabelledSources
    from streamer.cli.streams import progress_bar
    from streamer.experiments.recipes import choose_preset, gather
    from streamer.experiments.train import train as run

    recipe = gather(
        LabelledSources(settings.library, settings.dialect, labels),
        sources,
        dev,
        exclude or [],
        *choose_preset(preset, encoder, assignments),
    )
    bundle = run(recipe, out, settings.cache_dir, choose_device(settings.device), progress_bar)
    log.info("Wrote %s. Use it with --model %s", bundle.manifest.name, out)


@app.command()
@with_settings(*MODEL_SETTINGS, *SOURCE_SETTINGS)
def evaluate(
    settings: "Settings",
    sources: Sources,
    labels: Labels = None,
    stance: Stance = StanceSource.PREDICTED,
    preset: Annotated[
        PresetName | None,
        typer.Option(help="In place of --model, train this recipe first."),
    ] = None,
    encoder: EncoderName = None,
    assignments: Assignments = None,
    folds: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="Train N models, each without some of the events."),
    ] = None,
    also: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="More threads to train on.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Receives scores, plots and each prediction.")
    ] = None,
    resolve: Annotated[
        float | None,
        typer.Option(min=0.001, max=0.9, metavar="SHARE", help="Simulate checking such a share."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Runs of --resolve.")] = 3,
    output: Output = None,
) -> None:
    """Score a model on labelled threads that it has not seen.

    With a recipe, it trains on the train split of a corpus's dev or test split. For any other
    threads it trains on their other events, in 5 folds unless --folds says otherwise.
    """
    from model.bundle import Bundle
    from model.devices import choose_device
    from model.evaluation.charts import draw_calibration, draw_scores
    from replay.labelled import LabelledSources
    from streamer.cli.streams import progress_bar
    from streamer.experiments.evaluate import Evaluator
    from streamer.output.views import SCORES
    from streamer.output.writers import save_csv, to_stdout

    labelled, device = (
        LabelledSources(settings.library, settings.dialect, labels),
        choose_device(settings.device),
    )
    evaluator = Evaluator(
        stance.value, settings.checkpoints, settings.cache_dir, device, progress_bar
    )
    if out:
        out.mkdir(parents=True, exist_ok=True)
    if resolve:
        if preset or assignments or folds or also or settings.model != "default":
            raise typer.BadParameter("it trains and uses no other model", param_hint="--resolve")
        _simulate(settings, labelled.read(sources), resolve, seeds, encoder, out, output)
        return
    if preset or encoder or assignments or folds or also:
        from streamer.experiments.recipes import choose_preset
        from streamer.experiments.trial import try_out

        if settings.model != "default":
            log.warning("Not using the model %s, since a recipe is trained first", settings.model)
        choice = choose_preset(preset or "default", encoder, assignments)
        with TemporaryDirectory() as scratch:
            outcome = try_out(
                evaluator, labelled, sources, also or [], folds, *choice, out or Path(scratch)
            )
    else:
        threads = labelled.read(sources)
        evaluator.check(threads)
        outcome = evaluator.run(Bundle.open(settings.model), threads)
    scores = outcome.scores(progress_bar)
    to_stdout(SCORES, chosen(output))(scores)
    if out:
        save_csv(scores, out / "scores.csv")
        save_csv(outcome.predictions(), out / "predictions.csv")
        caption = (
            f"{len(outcome.gold):,} threads, {outcome.stance} stances, "
            f"events seen in training: {outcome.events_seen}"
        )
        draw_scores(scores, caption, out / "scores.png")
        draw_calibration(outcome, caption, out / "calibration.png")
        log.info("Wrote scores.csv, predictions.csv, scores.png and calibration.png to %s", out)


def _simulate(
    settings: "Settings",
    threads: "list[LabelledThread]",
    share: float,
    seeds: int,
    encoder: str | None,
    out: Path | None,
    output: Format | None,
) -> None:
    from model.evaluation.charts import draw_budgets
    from streamer.cli.streams import progress_bar
    from streamer.experiments.checker import Simulation
    from streamer.output.views import ROWS
    from streamer.output.writers import save_csv, to_stdout

    rows = Simulation(settings, threads, encoder, progress_bar).run(share, seeds)
    to_stdout(ROWS, chosen(output))(rows)
    if out:
        save_csv(rows, out / "resolutions.csv")
        draw_budgets(rows, out / "resolutions.png")
        log.info("Wrote resolutions.csv and resolutions.png to %s", out)
