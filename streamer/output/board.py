"""The threads with the latest news, redrawn in the terminal as their verdicts change."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from model.messages import LIVE, STANCES, Verdict
from replay.report import counted
from streamer.output.cells import printable
from streamer.output.current import Current
from streamer.output.views import when

_CHANGES_SHOWN = 5
_OTHER_LINES = _CHANGES_SHOWN + 8
_LEGEND = "S/D/Q/C: replies that support, deny, query, comment. A leaning is not a label."


class Board:
    def __init__(self, title: str, shown: Callable[[Verdict], bool] = bool) -> None:
        self._title, self._shown = title, shown
        self._current = Current()
        self._changes: deque[tuple[Verdict, Verdict]] = deque(maxlen=_CHANGES_SHOWN)
        self._verdicts = 0

    def add(self, verdicts: Sequence[Verdict]) -> None:
        self._verdicts += len(verdicts)
        for verdict in verdicts:
            old = self._current.verdicts.get((verdict.feed, verdict.thread_id))
            if verdict.deleted:
                kept = [pair for pair in self._changes if pair[1].thread_id != verdict.thread_id]
                self._changes = deque(kept, _CHANGES_SHOWN)
            if (
                self._current.update(verdict)
                and old
                and not verdict.deleted
                and self._shown(verdict)
            ):
                self._changes.append((old, verdict))

    def render(self, height: int) -> Group:
        threads = self._current.verdicts
        wanted = filter(self._shown, reversed(threads.values()))
        recent = list(islice(wanted, max(1, height - _OTHER_LINES)))
        table = Table(box=None, pad_edge=False, expand=True, padding=(0, 1, 0, 0))
        for name in ("feed", "priority", "age", "S/D/Q/C", "leaning", "label"):
            table.add_column(name, no_wrap=True)
        table.add_column("source", no_wrap=True, ratio=1)
        for verdict in sorted(recent, key=lambda verdict: -verdict.priority):
            table.add_row(*_cells(verdict))
        counts = f"{counted(len(threads), 'thread')}, {counted(self._verdicts, 'verdict')}"
        changes = [
            _line(f"{when(new):>4}  {_stand(old)} → {_stand(new)}: {new.source.text}")
            for old, new in self._changes
        ]
        return Group(
            _line(f"{self._title} ({counts})", "bold"),
            Text(),
            table if recent else Text("None matches." if threads else "No verdicts yet."),
            *([Text(), Text("Latest changes", "bold"), *changes] if changes else []),
            Text(),
            _line(_LEGEND, "dim"),
        )


def _line(text: str, style: str = "") -> Text:
    return Text(printable(text), style, no_wrap=True, overflow="ellipsis")


def _stand(verdict: Verdict) -> str:
    return f"LABEL {verdict.label}" if verdict.label else f"leans {verdict.leaning}"


def _cells(verdict: Verdict) -> list[Text]:
    if verdict.deleted:
        return [*[Text("-")] * 6, Text("(deleted)", "dim")]
    return [
        Text("live") if verdict.feed == LIVE else Text("replay", "dim"),
        Text(f"{verdict.priority:.2f}"),
        Text(when(verdict)),
        Text("/".join(str(verdict.stances[stance]) for stance in STANCES)),
        Text(f"{verdict.leaning} {verdict.probabilities[verdict.leaning]:.0%}", "italic"),
        Text(f"{verdict.label} ({verdict.basis})", "bold") if verdict.label else Text("-"),
        _line(verdict.source.text),
    ]


@contextmanager
def live_board(
    title: str, shown: Callable[[Verdict], bool]
) -> Iterator[Callable[[Sequence[Verdict]], None]]:
    console, board = Console(), Board(title, shown)
    with Live(board.render(console.height), console=console, refresh_per_second=8) as live:

        def show(verdicts: Sequence[Verdict]) -> None:
            if verdicts:
                board.add(verdicts)
                live.update(board.render(console.height))

        yield show
