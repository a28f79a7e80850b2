"""Labelled threads, from corpora or from a user's posts and labels."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from model.errors import UserError
from model.messages import LIVE, Post
from model.threads import LabelledThread, merge
from replay.datasets import Library, is_corpus
from replay.dialect import Dialect
from replay.labels import read_labels
from replay.ordering import Spool
from replay.report import Report, counted
from replay.sources import read_sources

log = logging.getLogger(__name__)


class LabelledSources:
    def __init__(self, library: Library, dialect: Dialect, labels: Path | None) -> None:
        self._library, self._dialect = library, dialect
        self._labels = read_labels(labels) if labels else None

    def read(self, sources: Sequence[str]) -> list[LabelledThread]:
        """Return each thread once. A user's label outranks a corpus's."""
        files = [source for source in sources if not is_corpus(source)]
        threads = list(self._own(files)) if files else []
        for source in filter(is_corpus, sources):
            threads += self._library.threads(source)
        return merge(threads)

    def _own(self, files: Sequence[str]) -> Iterator[LabelledThread]:
        if self._labels is None:
            raise UserError(f"{files[0]} is not a corpus, so its threads need --labels FILE.")
        report = Report()
        threads: dict[str, list[Post]] = defaultdict(list)
        entries = read_sources(files, self._library, self._dialect, report, gold_stance=True)
        with closing(Spool(entries, report, LIVE)) as spool:
            for post in spool.standing():
                threads[post.thread_id].append(post)
        sources = [post for posts in threads.values() for post in posts if post.is_source]
        labelled = [source for source in sources if source.id in self._labels]
        log.info("%s, %s without a label", report, counted(len(sources) - len(labelled), "thread"))
        if sourceless := len(threads) - len(sources):
            log.warning("Leaving out %s without a source", counted(sourceless, "thread"))
        if not labelled:
            raise UserError(f"no thread of {', '.join(files)} has a label. Check the thread ids.")
        for source in labelled:
            veracity, event = self._labels[source.id]
            yield LabelledThread(
                id=source.id,
                event=event or f"{source.created_at:%Y-%m-%d}",
                veracity=veracity,
                posts=threads[source.id],
            )
