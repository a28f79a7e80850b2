"""Checking the peer's encoder settings on this machine: `python -m benchmarks.peer.tuning`."""

import statistics
from itertools import product
from typing import Annotated

import typer

from benchmarks.peer.encoder import CORES, ROWS, WINDOW, MiniLM, download
from benchmarks.samples import shuffled, take, texts
from streamer.settings import Settings

_ROWS = (4, 8, 16, 32, 64)


def main(
    source: Annotated[str, typer.Argument()] = "pheme", posts: int = WINDOW, runs: int = 3
) -> None:
    sample = texts(take(iter(shuffled(Settings.load().library, source)), posts))[:posts]
    folder = download()
    for cores, rows in product(sorted({1, CORES}), _ROWS):
        encoder = MiniLM(folder, rows, cores)
        rate = statistics.median(encoder.posts_per_second(sample) for _ in range(runs))
        mark = ", as the peer is set" if (cores, rows) == (1, ROWS) else ""
        print(f"Batches of {rows}, each on {cores} of the cores: {rate:,.0f} posts/s{mark}")


if __name__ == "__main__":
    typer.run(main)
