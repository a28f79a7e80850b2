"""Finding a corpus on this machine: downloaded on first need, checked, and cached as posts."""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from model.drafts import drafted
from model.errors import UserError
from model.threads import LabelledThread
from replay.corpora import CORPORA, Corpus

_CACHE_FORMAT = 1

log = logging.getLogger(__name__)


def is_corpus(source: str) -> bool:
    return source.partition(":")[0] in CORPORA


def corpus_named(name: str) -> Corpus:
    if name not in CORPORA:
        raise UserError(f"{name} is not a corpus. Use one of {', '.join(CORPORA)}.")
    return CORPORA[name]


@dataclass(frozen=True)
class Library:
    data_dir: Path
    cache_dir: Path

    def threads(self, source: str) -> Iterator[LabelledThread]:
        """Yield the threads of a corpus, or of a part such as `pheme:ferguson`."""
        name, _, part = source.partition(":")
        corpus = corpus_named(name)
        if part and part not in corpus.parts:
            raise UserError(f"{name} has no part {part!r}. Use {', '.join(corpus.parts)}.")
        with self.prepare(corpus).open("rb") as lines:
            for line in lines:
                thread = LabelledThread.model_validate_json(line)
                if part in ("", thread.split or thread.event):
                    yield thread

    def fetch(self, corpus: str, addresses: Mapping[str, str]) -> Path:
        """Return a corpus's folder, with any missing file downloaded into it."""
        folder = self.data_dir / corpus
        for name, url in addresses.items():
            if not (folder / name).is_file():
                _download(url, folder / name)
        return folder

    def prepare(self, corpus: Corpus) -> Path:
        """Return the corpus as a file of threads, fetching and checking it if need be."""
        folder = self.fetch(corpus.name, corpus.files)
        stats = [(folder / name).stat() for name in corpus.files]
        stamp = repr([(stat.st_size, stat.st_mtime_ns) for stat in stats]).encode()
        digest = hashlib.sha256(stamp).hexdigest()[:12]
        cache = self.cache_dir / f"{corpus.name}-{_CACHE_FORMAT}-{digest}.jsonl"
        if not cache.is_file():
            log.info("Reading %s, once only", corpus.name)
            threads = _checked(corpus, folder)
            with drafted(cache) as draft, draft.open("w", encoding="utf-8") as lines:
                lines.writelines(t.model_dump_json(exclude_none=True) + "\n" for t in threads)
        return cache


def _checked(corpus: Corpus, folder: Path) -> list[LabelledThread]:
    remedy = f"Remove the files in {folder} and run `rumorwatch data fetch {corpus.name}`."
    try:
        threads = sorted(corpus.read(folder), key=lambda thread: thread.id)
    except (OSError, KeyError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"the copy of {corpus.name} is damaged: {cause} {remedy}") from None
    posts = sum(len(thread.posts) for thread in threads)
    if (len(threads), posts) != (corpus.threads, corpus.posts):
        raise UserError(
            f"the copy of {corpus.name} has {len(threads)} threads and {posts} posts, "
            f"not {corpus.threads} and {corpus.posts}. {remedy}"
        )
    return threads


def _download(url: str, target: Path) -> None:
    import pooch

    log.info("Downloading %s", url)
    try:
        with drafted(target) as draft:
            pooch.HTTPDownloader(timeout=30)(url, str(draft), None)
    except OSError as error:  # which the errors of requests are too
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else error.strerror or type(error).__name__
        raise UserError(
            f"cannot download {url} ({cause}). Fetch it by hand and save it as {target}."
        ) from None
