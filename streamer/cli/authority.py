"""The command that checks rumours against authorities' timelines."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.options import Output, chosen, with_settings

if TYPE_CHECKING:
    from collections.abc import Sequence

    from model.matching.timelines import Verified
    from streamer.settings import Settings

_RUMOURS_PER_STEP = 16  # enough to fill the models' batches with texts of one length

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
@with_settings("device")
def verify(
    settings: "Settings",
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="Rumours with timelines, in CheckThat! format, or - for standard input.",
        ),
    ],
    output: Output = None,
) -> None:
    """Say whether each rumour's authorities support or refute it."""
    from replay.checkthat import read_rumours
    from replay.report import Report, counted
    from streamer.matcher.loading import load_confirmer
    from streamer.output.views import VERIFIED
    from streamer.output.writers import to_stdout

    report, results = Report(), []
    if rumours := [rumour for file in files for rumour in read_rumours(file, report)]:
        confirm, write = load_confirmer(settings, None), to_stdout(VERIFIED, chosen(output))
        from model.matching import verifier

        for start in range(0, len(rumours), _RUMOURS_PER_STEP):
            results += verifier.verify(rumours[start : start + _RUMOURS_PER_STEP], confirm)
            write(results[start:])
    counts = f"{counted(report.read, 'rumour')} read, {report.rejected:,} rejected"
    if unreadable := sum(rumour.unreadable for rumour in rumours):
        counts += f", {counted(unreadable, 'timeline post')} left out as a translator's error"
    log.info("%s", counts)
    if labelled := [result for result in results if result.rumour.label]:
        _log_scores(labelled)
    raise typer.Exit(int(report.rejected > 0))


def _log_scores(labelled: "Sequence[Verified]") -> None:
    from model.evaluation.evidence import task_scores
    from replay.report import counted

    scores = (f"{name} {x:.3f}" for name, x in task_scores(labelled).items() if x is not None)
    log.info("On %s: %s", counted(len(labelled), "labelled rumour"), ", ".join(scores))
