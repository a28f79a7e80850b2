"""Commands from a cold process: `python -m benchmarks.interfaces [SOURCE]`.

The inputs are one thread, a usual file, and ten times that. Threads begin three hours apart, so
the larger file is a longer stretch of the same traffic.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.backlog import follow_cost, up_cost
from benchmarks.cluster import private_services, running
from benchmarks.samples import Thread, shuffled, size, source_of, starting_at, take, write
from benchmarks.sizes import heading, median_cost, show
from benchmarks.stopwatch import Cost
from model.resolutions import Resolution
from streamer.local.supervisor import Supervisor
from streamer.settings import Settings

_FIRST_START = datetime(2025, 1, 1, tzinfo=UTC)
_SPACING = timedelta(hours=3)
_CHECK_TAKES = timedelta(hours=1)
# One thread in so many is resolved, and as many others are begun by the authority.
_EVERY = 20
_AUTHORITY = {"platform": "twitter", "author": "the_authority"}

_MONITOR = "monitor --no-console --speed max"
_PLAIN = ("convert", "stance", "score", _MONITOR, "replay")
# These load the larger models, and are tried only once.
_MATCHING = (
    "claims",
    "score --resolutions",
    f"{_MONITOR} --resolutions",
    "score --authorities",
)
# These find the posts on the topics already. FILE has a resolution for each post.
_OPERATING = (
    "topics",
    "doctor",
    "watch --from-start --idle-exit 1",
    "rebuild",
    "resolve THREAD false",
    "resolutions FILE",
    "resolve --resolutions FILE",
)
# The first fills the topics, and the second is timed until it has caught up.
_SERVING = ("replay", "up"), ("replay --resolutions", "up"), ("replay", "up --authorities")


@dataclass(frozen=True)
class Input:
    posts: Path
    files: dict[str, Path]  # by option

    @classmethod
    def of(cls, threads: Sequence[Thread], folder: Path) -> "Input":
        folder.mkdir()
        spaced = [starting_at(each, _FIRST_START + n * _SPACING) for n, each in enumerate(threads)]
        for thread in spaced[_EVERY // 2 :: _EVERY]:
            source = source_of(thread)
            thread[thread.index(source)] = source.model_copy(update=_AUTHORITY)
        resolutions, authorities = folder / "resolutions.jsonl", folder / "authorities.csv"
        resolutions.write_bytes(b"\n".join(map(_resolution, spaced[::_EVERY])))
        authorities.write_text(f"platform,account\n{','.join(_AUTHORITY.values())}\n")
        files = {"--resolutions": resolutions, "--authorities": authorities}
        return cls(write(spaced, folder / "posts.jsonl"), files)

    def options(self, command: str) -> list[str]:
        return [f"{w}={self.files[w]}" if w in self.files else w for w in command.split()]

    def arguments(self, command: str) -> list[str | Path]:
        return [*self.options(command), self.posts]


def _resolution(thread: Thread) -> bytes:
    source = source_of(thread)
    at = source.created_at + _CHECK_TAKES
    made = Resolution(
        id=source.id, thread_id=source.id, claim=source.text, label="false", resolved_at=at
    )
    return made.model_dump_json(exclude_defaults=True).encode()


def operating_costs(threads: Sequence[Thread], services: Settings, runs: int) -> list[Cost]:
    with running(Supervisor.start_engine, services, threads) as rig:
        filled = services.model_copy(update={"namespace": rig.settings.namespace})
    file = services.home / "claims.jsonl"
    alone = ([post.model_copy(update={"thread_id": post.id})] for each in threads for post in each)
    file.write_bytes(b"\n".join(map(_resolution, alone)))
    names = {"THREAD": source_of(threads[0]).id, "FILE": str(file)}
    return [
        median_cost([names.get(word, word) for word in command.split()], filled, runs)
        for command in _OPERATING
    ]


def main(
    source: Annotated[str, typer.Argument()] = "pheme",
    posts: Annotated[int, typer.Option(min=1, help="In the usual file.")] = 1000,
    runs: Annotated[int, typer.Option(min=1)] = 3,
    matching: Annotated[bool, typer.Option(help="Whether to load the 1.5 GB of models.")] = True,
) -> None:
    settings = Settings.load()
    corpus = shuffled(settings.library, source)
    usual = take(iter(corpus), posts)
    typical = sorted(corpus, key=len)[len(corpus) // 2]
    samples = [typical], usual, take(iter(corpus), 10 * size(usual))
    with private_services(settings) as services:
        inputs = [Input.of(each, services.home / f"input{n}") for n, each in enumerate(samples)]
        heading(map(size, samples), "posts")
        for command in _PLAIN + _MATCHING * matching:
            tries = runs if command in _PLAIN else 1
            show(command, [median_cost(one.arguments(command), services, tries) for one in inputs])
        by_size = [operating_costs(each, services, runs) for each in samples]
        for command, *costs in zip(_OPERATING, *by_size, strict=True):
            show(command, costs)
        for replay, up in _SERVING[: None if matching else 1]:
            costs = [
                up_cost(one.arguments(replay), one.options(up), len(threads), services)
                for one, threads in zip(inputs, samples, strict=True)
            ]
            show(f"{up}` after `{replay}", costs)
        show("follow bluesky", [follow_cost(each, services) for each in samples])


if __name__ == "__main__":
    typer.run(main)
