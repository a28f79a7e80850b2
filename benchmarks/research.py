"""`evaluate`, `train` and `verify` from a cold process: `python -m benchmarks.research`.

Nothing is cached between runs but the downloaded models.
"""

import csv
import random
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Annotated

import typer
from msgspec import json

from benchmarks.samples import size, take, write
from benchmarks.sizes import heading, median_cost, show
from model.matching.timelines import Rumour
from model.messages import Post
from model.threads import LabelledThread, merge
from replay.aured import Aured
from replay.datasets import Library
from streamer.settings import Settings

_CORPORA = "rumoureval2019:train", "pheme"  # the first has gold stances
_LABELLED = "evaluate", "evaluate --resolve 0.1", "train --encoder default", "train"
_RUMOURS = 1, 12, 120


def labelled_files(threads: Sequence[LabelledThread], folder: Path) -> list[str | Path]:
    folder.mkdir()
    rows = [(_unseen(each.id), each.veracity or "non-rumour", each.event) for each in threads]
    with (labels := folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("thread_id", "label", "event"), *rows])
    posts = ([*map(_renamed, each.posts)] for each in threads)
    return [write(posts, folder / "posts.jsonl"), "--labels", labels]


def _unseen(id_: str) -> str:
    """`evaluate` leaves out the ids that the model was trained on."""
    return f"new-{id_}"


def _renamed(post: Post) -> Post:
    ids = post.model_dump(include={"id", "thread_id", "parent_id"}, exclude_none=True)
    return post.model_copy(update={name: _unseen(id_) for name, id_ in ids.items()})


def rumours_file(rumours: Sequence[Rumour], folder: Path) -> Path:
    given = [{"id": str(n), "rumor": r.text, "timeline": r.timeline} for n, r in enumerate(rumours)]
    (file := folder / f"rumours{len(rumours)}.json").write_bytes(json.encode(given))
    return file


def time_labelled(library: Library, scratch: Settings, posts: int, commands: Sequence[str]) -> None:
    corpus = merge(thread for name in _CORPORA for thread in library.threads(name))
    random.Random(0).shuffle(corpus)
    samples = [take((t.posts for t in corpus), n) for n in (posts // 5, posts)]
    samples.append(take((t.posts for t in corpus), 10 * size(samples[-1])))
    inputs = [
        labelled_files(corpus[: len(each)], scratch.home / f"input{n}")
        for n, each in enumerate(samples)
    ]
    heading(map(size, samples), "posts")
    for command in commands:
        lines = ([*command.split(), *each, "--out", mkdtemp(dir=scratch.home)] for each in inputs)
        show(command, [median_cost(line, scratch, 1) for line in lines])


def time_verify(library: Library, scratch: Settings) -> None:
    aured = Aured.load(library)
    rumours = random.Random(0).sample([*aured.train, *aured.dev["English"]], _RUMOURS[-1])
    files = [rumours_file(rumours[:count], scratch.home) for count in _RUMOURS]
    heading(_RUMOURS, "rumours")
    show("verify", [median_cost(["verify", file], scratch, 1) for file in files])


def main(
    posts: Annotated[int, typer.Option(min=5000, help="In the usual file.")] = 5000,
    only: Annotated[list[str] | None, typer.Option(help="A command line to time.")] = None,
) -> None:
    settings, commands = Settings.load(), only or [*_LABELLED, "verify"]
    with TemporaryDirectory() as home:
        scratch = settings.model_copy(update={"home": Path(home)})
        if labelled := [command for command in commands if command != "verify"]:
            time_labelled(settings.library, scratch, posts, labelled)
        if "verify" in commands:
            time_verify(settings.library, scratch)


if __name__ == "__main__":
    typer.run(main)
