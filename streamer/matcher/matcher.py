"""Keeping each thread's findings in step with the posts, in whatever order they come."""

from collections.abc import Iterable, Iterator

from model import times
from model.matching.authorities import Authorities
from model.matching.statements import Said, StatementRule
from model.messages import Finding, Post
from streamer.matcher.catalogue import Catalogue

# Each bounds one step, so that new posts and a request to stop wait only seconds.
_RETRIEVED = 256
_JUDGED = 24


class Matcher:
    def __init__(self, authorities: Authorities, rule: StatementRule) -> None:
        self._authorities, self._rule = authorities, rule
        self._catalogue = Catalogue()
        self._search: Iterator[bool] = iter(())
        self._cited_changed = False

    def remember(self, findings: Iterable[Finding]) -> None:
        """Take in what was published before, so as to withdraw what no longer holds."""
        self._catalogue.record(finding for finding in findings if finding.basis == "authority")

    def take(self, posts: Iterable[Post]) -> None:
        catalogue = self._catalogue
        for post in posts:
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
        last = None
        while sources := self._catalogue.matched_near(statements, last, _RETRIEVED):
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
        likely = self._rule.retrieve(sources, self._catalogue.statements_near(sources))
        pairs: list[tuple[Said, Said]] = []
        done = []
        for source, statements in zip(sources, likely, strict=True):
            if not statements or len(pairs) < _JUDGED:
                pairs += [(source, statement) for statement in statements]
                done.append(source)

        # 2. Confirm. Should two statements share an id, the surer one stands.
        found: dict[str, dict[str, Finding]] = {source.thread_id: {} for source in done}
        for finding in sorted(self._rule.findings(pairs), key=lambda f: (f.confidence, f.at)):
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
            if id_ not in found and self._catalogue.knows(source.feed, id_):
                found[id_] = _withdrawn(old)
        for id_, new in found.items():
            before = published.get(id_)
            if before is None or not before.says(new):
                yield _revised(new, before)


def _withdrawn(finding: Finding) -> Finding:
    return finding.model_copy(update={"withdrawn": True, "text": "", "url": None})


def _revised(finding: Finding, before: Finding | None) -> Finding:
    # The clock keeps it rising, even past findings that retention has taken.
    revision = max(times.now() // 1000, before.revision + 1 if before else 0)
    return finding.model_copy(update={"revision": revision})
