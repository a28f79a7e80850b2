"""The resolutions that the matcher knows, and the threads that each may bear on."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import compress, islice
from typing import TYPE_CHECKING

from model.matching.resolved import Resolved, may_be_near
from model.matching.said import Said, finding_of
from model.matching.sameness import makes_claim
from model.messages import Finding
from model.resolutions import Act, Mark, Resolution
from model.times import END_OF_TIME, MAX_AGE, to_micros
from streamer.matcher.catalogue import Catalogue

if TYPE_CHECKING:
    from model.matching.repeats import RepeatRule

_AT_ONCE = 512


class Spreader:
    def __init__(self, catalogue: Catalogue, new_rule: "Callable[[], RepeatRule]") -> None:
        self._catalogue, self._new_rule = catalogue, new_rule
        self._standing: dict[tuple[str, str], Resolution] = {}
        self._of_thread: dict[tuple[str, str | None], set[str]] = defaultdict(set)
        self._resolved: dict[str, Resolved] = defaultdict(Resolved)
        self._apart: dict[tuple[str, str], dict[str, bool]] = {}
        # By feed and id: the versions that came or went since the threads were last searched.
        self._changed: dict[tuple[str, str], list[Resolution]] = {}

    @cached_property
    def _rule(self) -> "RepeatRule":
        return self._new_rule()

    @property
    def has_changes(self) -> bool:
        return bool(self._changed)

    def knows(self, feed: str, resolution_id: str) -> bool:
        return (feed, resolution_id) in self._standing

    def take(self, new: Act) -> None:
        key = new.feed, new.id
        if isinstance(new, Mark):
            if new.mark == "apart":
                self._set_apart(new)
        elif (old := self._standing.get(key)) is None or new.rank > old.rank:
            self._standing[key] = new
            versions = [each for each in (old, new) if each and not each.withdrawn]
            self._changed.setdefault(key, []).extend(versions)
            threads = [each.thread_id for each in versions if each.thread_id]
            for thread in threads:
                self._of_thread[new.feed, thread].add(new.id)
            self._catalogue.set_unmatched(new.feed, threads + self._catalogue.citing(*key), True)

    def _set_apart(self, mark: Mark) -> None:
        """A thread that a person took out of its group is given no other's resolution."""
        marks = self._apart.setdefault((mark.feed, mark.thread_id), {})
        marks[mark.id] = marks.get(mark.id, True) and not mark.withdrawn
        self._catalogue.set_unmatched(mark.feed, [mark.thread_id], True)

    def search(self) -> Iterator[bool]:
        """Take some changes in, and mark the threads that they may bear on, a page at a time."""
        feed = next(iter(self._changed))[0]
        keys = [*islice((key for key in self._changed if key[0] == feed), _AT_ONCE)]
        versions = [each for key in keys for each in self._changed.pop(key) if _spreads(each)]
        for _, resolution_id in keys:
            self._resolved[feed].remove(resolution_id)
        if added := [each for key in keys if _spreads(each := self._standing[key])]:
            self._resolved[feed].add(
                added, self._rule.reader.vectors([each.claim for each in added])
            )
        if not versions:
            return
        # A version that has gone may have kept another resolution from a thread's best few.
        claims = self._rule.reader.vectors([each.claim for each in versions])
        reach, last = (feed, min(to_micros(v.at) for v in versions) - MAX_AGE, END_OF_TIME), None
        while sources := self._catalogue.matched_within(reach, last, _AT_ONCE):
            near = may_be_near(
                self._rule.reader.vectors([source.text for source in sources]), claims
            )
            self._catalogue.set_unmatched(
                feed, (s.thread_id for s in compress(sources, near)), True
            )
            last = sources[-1]
            yield True

    def prepare(self, sources: list[Said]) -> None:
        """Encode them all at once, which is faster."""
        if self._resolved.get(sources[0].feed):
            self._rule.reader.vectors([source.text for source in sources])

    def findings(self, source: Said) -> list[Finding]:
        ids = self._of_thread.get((source.feed, source.thread_id), ())
        own = (self._standing[source.feed, each] for each in ids)
        found = [
            finding_of(each, source)
            for each in own
            if each.thread_id == source.thread_id and not each.withdrawn
        ]
        resolved = self._resolved.get(source.feed)
        if resolved and not any(self._apart.get((source.feed, source.thread_id), {}).values()):
            found += self._rule.findings([self._rule.candidates(source, resolved)])[0]
        return found


def _spreads(resolution: Resolution) -> bool:
    return not resolution.withdrawn and makes_claim(resolution.claim)
