"""A table of what commands cost at three sizes, the last of which is ten times the second."""

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.stopwatch import Cost, time_command
from streamer.settings import Settings


def median_cost(arguments: Sequence[str | Path], services: Settings, runs: int) -> Cost:
    costs = []
    for _ in range(runs):
        fresh = services.model_copy(update={"home": Path(mkdtemp(dir=services.home))})
        costs.append(time_command(arguments, fresh.as_environment()))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def heading(sizes: Iterable[int], unit: str) -> None:
    columns = " | ".join(f"{size:,} {unit}" for size in sizes)
    print(f"\n| Command | {columns} | Growth in time | In memory |\n{'| --- ' * 6}|")


def show(command: str, costs: Sequence[Cost]) -> None:
    cells = [f"{cost.seconds:.2f} s, {cost.megabytes:,.0f} MB" for cost in costs]
    cells += [f"{large / small:.1f}×" for small, large in zip(*costs[1:], strict=True)]
    print(f"| `{command}` | {' | '.join(cells)} |", flush=True)
