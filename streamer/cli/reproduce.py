"""The commands that reproduce the two papers."""

import inspect
import logging
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.options import (
    CORPUS_SETTINGS,
    Assignments,
    EncoderName,
    Format,
    Output,
    chosen,
    with_settings,
)

if TYPE_CHECKING:
    from streamer.experiments.paper.lab import Lab
    from streamer.experiments.paper.table import Table
    from streamer.settings import Settings


class Part(StrEnum):
    PAPER = "paper"
    DEFAULT = "default"
    STREAM = "stream"


Out = Annotated[Path, typer.Option(metavar="DIR", help="Receives the results.")]
Seeds = Annotated[int, typer.Option(min=1, metavar="N", help="Heads to train for each figure.")]
BaseName = Annotated[
    str | None, typer.Option(metavar="NAME", help="A Hugging Face model in place of BERT.")
]

app = typer.Typer()
reproduce = typer.Typer(help="Reproduce the two papers' results.", rich_markup_mode=None)
app.add_typer(reproduce, name="reproduce")
log = logging.getLogger(__name__)


@reproduce.command()
@with_settings("kafka", "redis", "device", *CORPUS_SETTINGS)
def fig2(
    settings: "Settings",
    out: Out = Path("out"),
    seeds: Seeds = 10,
    compare: Annotated[
        list[str] | None, typer.Option(metavar="DIR", help="A model of yours, to draw over it.")
    ] = None,
    encoder: EncoderName = None,
    assignments: Assignments = None,
    output: Output = None,
) -> None:
    """Draw early detection on RumourEval 2017, through Kafka if an address is set."""
    from model.bundle import Bundle
    from streamer.cli.streams import progress_bar
    from streamer.experiments.fig2 import NOT_REBUILT, reproduce_fig2
    from streamer.experiments.recipes import choose_preset
    from streamer.output.views import ROWS
    from streamer.output.writers import markdown_table, save_csv, to_stdout

    preset, reuse = choose_preset("paper", encoder, assignments)
    compared = {folder: Bundle.open(folder) for folder in compare or []}
    out.mkdir(parents=True, exist_ok=True)
    figure = reproduce_fig2(settings, preset, reuse, seeds, compared, progress_bar)
    figure.draw(out / "fig2.png")
    save_csv(figure.rows(), out / "fig2.csv")
    save_csv(figure.predictions, out / "predictions.csv")
    notes = f"{figure.provenance} {NOT_REBUILT}"
    page = f"# Fig. 2\n\n![Fig. 2](fig2.png)\n\n{markdown_table(figure.summary())}\n{notes}\n"
    (out / "fig2.md").write_text(page, encoding="utf-8")
    to_stdout(ROWS, chosen(output))(figure.summary())
    log.info("%s", notes)
    log.info("Wrote fig2.png, fig2.csv, fig2.md and predictions.csv to %s", out)


def _table_command(make: "Callable[..., Table]") -> None:
    """Add a command that runs `make` on a lab. Its further parameters become options too."""

    def command(
        settings: "Settings",
        out: Out = Path("out"),
        seeds: Seeds = 10,
        encoder: BaseName = None,
        assignments: Assignments = None,
        output: Output = None,
        **own: object,
    ) -> None:
        table = make(_lab(settings, seeds, encoder, assignments, out), **own)
        _publish(table, make.__name__, out, output)

    *shared, _ = inspect.signature(command).parameters.values()
    _, *further = inspect.signature(make).parameters.values()
    command.__signature__ = inspect.Signature([*shared, *further])  # type: ignore[attr-defined]
    register = reproduce.command(make.__name__, help=make.__doc__)
    register(with_settings("device", *CORPUS_SETTINGS)(command))


@_table_command
def table5(
    lab: "Lab",
    other_encoder: Annotated[
        str, typer.Option(metavar="NAME", help="The encoder that is compared with the first.")
    ] = "FacebookAI/roberta-base",
) -> "Table":
    """Score the model on the three corpora, with and without stance."""
    from streamer.experiments.paper import tables

    return tables.table5(lab, other_encoder)


@_table_command
def table6(lab: "Lab") -> "Table":
    """Score the nine ablations."""
    from streamer.experiments.paper import tables

    return tables.table6(lab)


@_table_command
def table7(lab: "Lab") -> "Table":
    """Train on one platform and test on another."""
    from streamer.experiments.paper import tables

    return tables.table7(lab)


@_table_command
def grid(
    lab: "Lab",
    trials: Annotated[int, typer.Option(min=1, metavar="N", help="Settings to try.")] = 30,
) -> "Table":
    """Search the settings of Table IV on dev."""
    from streamer.experiments.paper.grid import search

    return search(lab, trials)


@_table_command
def gap(
    lab: "Lab",
    tuned_seeds: Annotated[
        int, typer.Option(min=0, metavar="N", help="Seeds that fine-tune, which is slow.")
    ] = 2,
) -> "Table":
    """Measure likely causes of the gap to the reported figures."""
    from streamer.experiments.paper.gap import measure

    return measure(lab, tuned_seeds)


@reproduce.command()
@with_settings("device", *CORPUS_SETTINGS)
def authority(
    settings: "Settings",
    out: Out = Path("out"),
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Stance models to tune.")] = 2,
    only: Annotated[
        list[Part] | None,
        typer.Option(metavar="|".join(Part), help="Run just this part. It may be repeated."),
    ] = None,
    encoder: Annotated[
        str, typer.Option(metavar="NAME", help="The Hugging Face model that the paper tunes.")
    ] = "FacebookAI/xlm-roberta-base",
    output: Output = None,
) -> None:
    """Verify AuRED's rumours against authorities: the second paper's way, and ours."""
    from streamer.cli.streams import progress_bar
    from streamer.experiments.authority.run import reproduce_authority
    from streamer.output.views import ROWS
    from streamer.output.writers import to_stdout

    out.mkdir(parents=True, exist_ok=True)
    sheet = reproduce_authority(settings, only or list(Part), encoder, seeds, out, progress_bar)
    sheet.save("authority", out)
    to_stdout(ROWS, chosen(output))(sheet.rows)
    log.info("%s", " ".join(sheet.notes))
    log.info("Wrote %s, with its CSV file, its plot and each prediction", out / "authority.md")


def _lab(
    settings: "Settings", seeds: int, encoder: str | None, assignments: list[str] | None, out: Path
) -> "Lab":
    from model.errors import UserError
    from streamer.cli.streams import progress_bar
    from streamer.experiments.paper.lab import Lab
    from streamer.experiments.recipes import choose_preset

    preset, reuse = choose_preset("paper", encoder, assignments)
    if reuse or preset.encoder.layers:
        raise UserError(
            "the tables need an encoder as it was published. Name a Hugging Face model."
        )
    fit = preset.fit
    if preset.head.kind != "paper" or fit.stance != "gold" or fit.across_checkpoints:
        raise UserError(
            "the tables use the paper's head, gold stances and whole threads. "
            "For other settings, use `rumorwatch evaluate --preset paper`."
        )
    out.mkdir(parents=True, exist_ok=True)
    return Lab(settings, preset, seeds, progress_bar)


def _publish(table: "Table", name: str, out: Path, output: Format | None) -> None:
    from streamer.output.views import COMPARED
    from streamer.output.writers import to_stdout

    table.save(name, out)
    to_stdout(COMPARED, chosen(output))(table.rows)
    log.info("%s", table.notes)
    log.info("Wrote %s, with its CSV files, its plot and each prediction", out / f"{name}.md")
