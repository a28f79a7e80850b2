"""The commands that fetch corpora, train, evaluate and reproduce the paper."""

import logging
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.options import (
    CORPUS_SETTINGS,
    MODEL_SETTINGS,
    Output,
    Sources,
    Stance,
    StanceSource,
    chosen,
    with_settings,
)

if TYPE_CHECKING:
    from streamer.settings import Settings


class PresetName(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


Labels = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For a file of posts: each thread_id's label and event."),
]
EncoderName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A Hugging Face model to start from, or one of ours whose encoder is kept as it is.",
    ),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, such as epochs=30."),
]

app = typer.Typer()
data = typer.Typer(help="Manage the corpora.", rich_markup_mode=None)
reproduce = typer.Typer(help="Reproduce the paper's results.", rich_markup_mode=None)
app.add_typer(data, name="data")
app.add_typer(reproduce, name="reproduce")
log = logging.getLogger(__name__)


@data.command()
@with_settings(*CORPUS_SETTINGS)
def fetch(
    settings: "Settings",
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[CORPUS]...", help="All three unless named.")
    ] = None,
) -> None:
    """Download the corpora that are missing, and check them all."""
    from model.errors import UserError
    from replay.corpora import CORPORA
    from replay.datasets import corpus_named

    library, failed = settings.library, False
    for corpus in [corpus_named(name) for name in names or CORPORA]:
        try:
            library.prepare(corpus)
        except UserError as error:
            log.error("%s", error)
            failed = True
        else:
            counts = f"{corpus.threads:,} threads, {corpus.posts:,} posts"
            print(f"{library.data_dir / corpus.name}: {counts}")
    raise typer.Exit(int(failed))


@app.command()
@with_settings("device", *CORPUS_SETTINGS)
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
        LabelledSources(settings.library, labels),
        sources,
        dev,
        exclude or [],
        *choose_preset(preset, encoder, assignments),
    )
    bundle = run(recipe, out, settings.cache_dir, choose_device(settings.device), progress_bar)
    log.info("Wrote %s. Use it with --model %s", bundle.manifest.name, out)


@app.command()
@with_settings(*MODEL_SETTINGS, *CORPUS_SETTINGS)
def evaluate(
    settings: "Settings",
    sources: Sources,
    labels: Labels = None,
    stance: Stance = StanceSource.PREDICTED,
    preset: Annotated[
        PresetName | None,
        typer.Option(help="In place of --model, train this recipe on the corpus's train split."),
    ] = None,
    encoder: EncoderName = None,
    assignments: Assignments = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Receives the scores and each prediction.")
    ] = None,
    output: Output = None,
) -> None:
    """Score a model on labelled threads that it has not seen."""
    from model.bundle import Bundle
    from model.devices import choose_device
    from replay.labelled import LabelledSources
    from streamer.cli.streams import progress_bar
    from streamer.experiments import recipes
    from streamer.experiments.evaluate import evaluate as run
    from streamer.experiments.train import train as run_training
    from streamer.output.views import SCORES
    from streamer.output.writers import save_csv, to_stdout

    labelled, device = LabelledSources(settings.library, labels), choose_device(settings.device)
    threads = labelled.read(sources)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        if preset or encoder or assignments:
            chosen_preset = recipes.choose_preset(preset or "default", encoder, assignments)
            recipe = recipes.gather(
                labelled, recipes.train_splits(sources), None, sources, *chosen_preset
            )
            bundle = run_training(recipe, Path(folder), settings.cache_dir, device, progress_bar)
        else:
            bundle = Bundle.open(settings.model)
        result = run(bundle, threads, stance.value, settings.checkpoints, device, progress_bar)
    to_stdout(SCORES, chosen(output))(result.scores)
    if out:
        save_csv(result.scores, out / "scores.csv")
        save_csv(result.predictions, out / "predictions.csv")


@reproduce.command()
@with_settings("kafka", "redis", "device", *CORPUS_SETTINGS)
def fig2(
    settings: "Settings",
    out: Annotated[Path, typer.Option(metavar="DIR", help="Receives the results.")] = Path("out"),
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Heads to train.")] = 10,
    encoder: EncoderName = None,
    assignments: Assignments = None,
    output: Output = None,
) -> None:
    """Draw early detection on RumourEval 2017, through Kafka if an address is set."""
    from streamer.cli.streams import progress_bar
    from streamer.experiments.fig2 import NOT_REBUILT, reproduce_fig2
    from streamer.experiments.recipes import choose_preset
    from streamer.output.views import ROWS
    from streamer.output.writers import markdown_table, save_csv, to_stdout

    preset, reuse = choose_preset("paper", encoder, assignments)
    out.mkdir(parents=True, exist_ok=True)
    figure = reproduce_fig2(settings, preset, reuse, seeds, progress_bar)
    figure.draw(out / "fig2.png")
    save_csv(figure.rows(), out / "fig2.csv")
    save_csv(figure.predictions, out / "predictions.csv")
    notes = f"{figure.provenance} {NOT_REBUILT}"
    page = f"# Fig. 2\n\n![Fig. 2](fig2.png)\n\n{markdown_table(figure.summary())}\n{notes}\n"
    (out / "fig2.md").write_text(page, encoding="utf-8")
    to_stdout(ROWS, chosen(output))(figure.summary())
    log.info("%s", notes)
    log.info("Wrote fig2.png, fig2.csv, fig2.md and predictions.csv to %s", out)
