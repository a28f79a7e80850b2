"""The console's threads grouped by claim, with what people have said about each."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from model.resolutions import Mark, Resolution, standing
from model.times import to_micros
from streamer.console.ledger import Ledger
from streamer.console.queries import Feed, Queries

if TYPE_CHECKING:
    from model.matching.claims import ClaimReader, Member

LATEST = 5000  # threads of a feed
_REST_PER_WORK = 4


@dataclass
class Claim:
    members: "list[Member]"
    growth: int
    worth: float
    marks: list[Mark]
    resolutions: list[Resolution]  # those that still hold for its latest thread

    @property
    def is_open(self) -> bool:
        settled = len({r.label for r in self.resolutions}) == 1 or all(
            m.label for m in self.members
        )
        return not settled and not any(mark.mark == "dismissed" for mark in self.marks)


class Claims:
    """Groups are worked out only while someone looks at them, and shared between pages."""

    def __init__(self, queries: Queries, ledger: Ledger) -> None:
        self._queries, self._ledger, self._lock = queries, ledger, threading.Lock()
        self._reader: ClaimReader | None = None
        self._grouped: tuple[str, int, list[list[str]]] = "", 0, []
        self._rest_until = 0.0

    def of(self, feed: Feed) -> list[Claim]:
        """The open claims come first, by what one check would settle."""
        from model.matching.claims import Member, growth, worth

        members = {row[0]: Member(*row) for row in self._queries.sources(feed.name, LATEST)}
        marks, resolutions = defaultdict(list), defaultdict(list)
        for each in standing(self._ledger.history(feed.name)):
            if isinstance(each, Mark):
                marks[each.thread_id].append(each)
            elif to_micros(each.at) <= feed.clock:
                resolutions[each.thread_id].append(each)
        apart = {id_ for id_, own in marks.items() if any(m.mark == "apart" for m in own)}
        groups = [[id_ for id_ in ids if id_ not in apart] for ids in self._groups(feed, members)]
        claims = []
        for ids in [*groups, *([id_] for id_ in sorted(apart))]:
            if own := [members[id_] for id_ in ids if id_ in members]:
                holding = [
                    r for i in ids for r in resolutions[i] if to_micros(r.until) >= own[-1].at
                ]
                figures = growth(own, feed.clock), worth(own, feed.clock)
                claims.append(Claim(own, *figures, [m for i in ids for m in marks[i]], holding))
        return sorted(claims, key=lambda claim: (not claim.is_open, -claim.worth))

    def _groups(self, feed: Feed, members: "dict[str, Member]") -> list[list[str]]:
        from model.matching.claims import ClaimReader, group
        from model.matching.memo import Memo

        texts = hash(frozenset((id_, member.text) for id_, member in members.items()))
        with self._lock:
            name, grouped, groups = self._grouped
            if name != feed.name or (texts != grouped and time.monotonic() >= self._rest_until):
                self._reader = self._reader or ClaimReader(Memo())
                began = time.monotonic()
                groups = [
                    [m.thread_id for m in g] for g in group([*members.values()], self._reader)
                ]
                self._grouped = feed.name, texts, groups
                self._rest_until = time.monotonic() + _REST_PER_WORK * (time.monotonic() - began)
            return groups
