"""A matcher on a thread of its own, so that no verdict waits for the large model."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from threading import Event
from typing import TYPE_CHECKING

from model.messages import Finding, Post
from model.resolutions import Act

if TYPE_CHECKING:
    from streamer.matcher.matcher import Matcher


class Background:
    def __init__(self, matcher: "Matcher") -> None:
        self._matcher = matcher
        self._posts: SimpleQueue[Sequence[Post | Act] | None] = SimpleQueue()
        self._findings: SimpleQueue[list[Finding] | None] = SimpleQueue()
        self._closed = Event()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="matcher")
        self._running: Future[None] = self._thread.submit(self._run)
        self._running.add_done_callback(lambda _: self._findings.put(None))

    def exchange(self, posts: Sequence[Post | Act]) -> list[Finding]:
        """Hand over posts, and return the findings that are ready."""
        if posts:
            self._posts.put(posts)
        return [finding for _ in range(self._findings.qsize()) for finding in self._next() or ()]

    def finish(self) -> Iterator[list[Finding]]:
        self._posts.put(None)
        return iter(self._next, None)

    def close(self) -> None:
        self._closed.set()
        self._posts.put(None)
        self._thread.shutdown()

    def _next(self) -> list[Finding] | None:
        if (findings := self._findings.get()) is None:
            self._running.result()  # raises what stopped the matcher
        return findings

    def _run(self) -> None:
        busy, more = True, True  # it may have been given work before it came here
        while (busy or more) and not self._closed.is_set():
            if busy and self._posts.empty():
                findings = self._matcher.step()
                busy = findings is not None
                self._findings.put(findings or [])
            else:
                posts = self._posts.get()
                self._matcher.take(posts or ())
                busy, more = True, more and posts is not None
