"""What a command's SOURCE may be: a corpus, a file, a folder or standard input."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from replay.datasets import Library, is_corpus
from replay.dialect import Dialect
from replay.reading import Entry, Read, read_entries
from replay.report import Report


def read_sources(
    sources: Sequence[str], library: Library, dialect: Dialect, report: Report, *, gold_stance: bool
) -> Iterator[Read]:
    for source in sources:
        if is_corpus(source):
            for thread in library.threads(source):
                posts = thread.posts if gold_stance else thread.posts_without_stances()
                yield from (Entry(post, source) for post in posts)
        else:
            yield from read_entries(source, dialect, report, gold_stance=gold_stance)


def feed_of(sources: Sequence[str]) -> str:
    """Return a name that is the same whenever these sources are replayed."""
    places = sorted(each if is_corpus(each) else str(Path(each).resolve()) for each in sources)
    return f"replay-{hashlib.sha256(repr(places).encode()).hexdigest()[:10]}"


def new_feed() -> str:
    return f"replay-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
