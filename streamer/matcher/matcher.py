"""Keeping each thread's findings in step with the posts, in whatever order they come."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from model import times
from model.matching.authorities import Authorities
from model.matching.said import Said
from model.messages import Finding, Post
from model.resolutions import Act
from streamer.matcher.catalogue import Catalogue, reach_of
from streamer.matcher.spreader import Spreader

if TYPE_CHECKING:
    from model.matching.repeats import RepeatRule
    from model.matching.statements import StatementRule

# Each bounds one step, so that new posts and a request to stop wait only seconds.
_RETRIEVED = 256
_JUDGED = 24
_SPREADING_SECONDS = 0.5


class Matcher:
    def __init__(
        self,
        authorities: Authorities,
        rule: "StatementRule | None",
        new_repeat_rule: "Callable[[], RepeatRule]",
    ) -> None:
        """Without authorities there is no `rule`. The other is made when a resolution needs it."""
        self._authorities, self._rule = authorities, rule
        self._catalogue = Catalogue()
        self._spreader = Spreader(self._catalogue, new_repeat_rule)
        self._search: Iterator[bool] = iter(())
        self._cited_changed = False

    def remember(self, findings: Iterable[Finding]) -> None:
        """Take in what was published before, so as to withdraw what no longer holds."""
        self._catalogue.record(f for f in findings if self._rule or f.basis != "authority")

    def take(self, posts: Iterable[Post | Act]) -> None:
        catalogue = self._catalogue
        for post in posts:
            if isinstance(post, Act):
                self._spreader.take(post)
                continue
            authority = self._authorities.author_of(post)
            # A deletion names no author, and may come before the statement that it takes back.
            changes = post.deleted or post.edited_at
            cited = catalogue.is_cited(post)
            self._cited_changed |= cited
            if authority or post.is_source or changes or cited:
                catalogue.add(post, authority)
        catalogue.tidy()

    def step(self) -> list[Finding] | None:
        """Do a little of the work, and return any news. None says that there is no work left."""
        if self._cited_changed:
            self._cited_changed = False
            news = [_revised(_withdrawn(old), old) for old in self._catalogue.stranded()]
            self._catalogue.record(news)
            return news
        if next(self._search, False):
            return []
        if self._spreader.has_changes:
            self._search = self._spreader.search()
            next(self._search, False)
            return []
        if statements := self._catalogue.take_unsearched(_RETRIEVED):
            self._search = self._searching(statements)
            next(self._search, False)
        elif not self._catalogue.unmatched(1):
            return None
        return self._match(self._catalogue.unmatched(_RETRIEVED))

    def finish(self) -> Iterator[Finding]:
        while (findings := self.step()) is not None:
            yield from findings

    def _searching(self, statements: list[Said]) -> Iterator[bool]:
        assert self._rule
        last = None
        while sources := self._catalogue.matched_within(reach_of(statements), last, _RETRIEVED):
            likely = self._rule.retrieve(sources, statements)
            threads = [s.thread_id for s, found in zip(sources, likely, strict=True) if found]
            self._catalogue.set_unmatched(sources[0].feed, threads, True)
            last = sources[-1]
            yield True

    def _match(self, sources: list[Said]) -> list[Finding]:
        """Work out some threads' findings afresh. A pair that was judged before costs little."""
        if not sources:
            return []
        # 1. Retrieve.
        near = self._catalogue.statements_near(sources)
        likely = self._rule.retrieve(sources, near) if self._rule else [[] for _ in sources]
        self._spreader.prepare(sources)
        pairs: list[tuple[Said, Said]] = []
        done, spread, deadline = [], [], time.monotonic() + _SPREADING_SECONDS
        for source, statements in zip(sources, likely, strict=True):
            if not statements or len(pairs) < _JUDGED:
                pairs += [(source, statement) for statement in statements]
                done.append(source)
                spread += self._spreader.findings(source)
                if time.monotonic() > deadline:
                    break

        # 2. Confirm. Should two share an id, the surer one stands.
        found: dict[str, dict[str, Finding]] = {source.thread_id: {} for source in done}
        stated = self._rule.findings(pairs) if self._rule else []
        for finding in sorted(stated + spread, key=lambda f: (not f.doubtful, f.confidence, f.at)):
            found[finding.thread_id][finding.id] = finding

        # 3. Keep only what differs from the findings that are out.
        news = [each for source in done for each in self._news(source, found[source.thread_id])]
        self._catalogue.record(news)
        self._catalogue.set_unmatched(sources[0].feed, found, False)
        return news

    def _news(self, source: Said, found: dict[str, Finding]) -> Iterator[Finding]:
        published = self._catalogue.findings(source)
        for id_, old in published.items():
            # A statement that has only passed its topic's retention still holds.
            keeper = self._catalogue if old.basis == "authority" else self._spreader
            if id_ not in found and keeper.knows(source.feed, id_):
                found[id_] = _withdrawn(old)
        for id_, new in found.items():
            before = published.get(id_)
            if before is None or not before.says(new):
                yield _revised(new, before)


def _withdrawn(finding: Finding) -> Finding:
    return finding.model_copy(update={"withdrawn": True, "text": "", "url": None, "note": None})


def _revised(finding: Finding, before: Finding | None) -> Finding:
    # The clock keeps it rising, even past findings that retention has taken.
    revision = max(times.now() // 1000, before.revision + 1 if before else 0)
    return finding.model_copy(update={"revision": revision})
