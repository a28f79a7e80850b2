"""Giving the journal's posts their handles and quotes, and handing them over."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress

from model import times
from model.errors import BadMessageError, UserError
from model.messages import Post, check_live_age, validate
from replay.formats import MISSHAPEN, bluesky
from replay.live.appview import AT_ONCE, AppView, UnavailableError
from replay.live.journal import Journal, Waiting
from replay.report import Report

Deliver = Callable[[Sequence[Post]], Awaitable[None]]  # it returns once the posts are safe
Sink = Callable[[], AbstractAsyncContextManager[Deliver]]

_BATCH = 10_000
_GATHERING_SECONDS = 0.5  # so that a request to the AppView serves several posts
_LOOKUP_SECONDS = 3
_RETRY_SECONDS = 5
_WARNING_SECONDS = 600

log = logging.getLogger(__name__)


class Sender:
    def __init__(
        self, appview: AppView, journal: Journal, report: Report, listed: Mapping[str, str]
    ) -> None:
        """`listed` gives the handle that an authority is listed under, by its DID."""
        self._appview, self._journal, self._report, self._listed = appview, journal, report, listed
        self._quiet_until = 0.0

    async def run(self, sink: Sink) -> None:
        while True:
            try:
                async with sink() as deliver:
                    while True:
                        if await self._send(deliver) < _BATCH:
                            await asyncio.sleep(_GATHERING_SECONDS)
            except UserError as error:
                log.warning("Posts wait on disk: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _send(self, deliver: Deliver) -> int:
        if not (due := self._journal.due(_BATCH)):
            return 0
        posts = [Post.model_validate_json(each.body) for each in due]
        # 1. Look up what the stream leaves out. A post does not wait long for it.
        quotes: dict[str, str] = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOOKUP_SECONDS):
                await asyncio.gather(self._find_handles(posts), self._find_quotes(due, quotes))
        self._warn_of_gaps(posts)
        # 2. Hand them over, and only then note it. A crash between the two sends them twice.
        finished = (
            self._finished(p, quotes.get(w.quoted or "")) for p, w in zip(posts, due, strict=True)
        )
        await deliver(ready := [post for post in finished if post])
        self._journal.mark_sent(due)
        self._journal.commit()
        self._report.read += len(ready)
        return len(due)

    def _warn_of_gaps(self, posts: Sequence[Post]) -> None:
        dids = {bluesky.did_of(post.id) for post in posts if not post.deleted}
        if not all(map(self._journal.handle, dids)) and time.monotonic() > self._quiet_until:
            log.warning(
                "Some posts go without handles or quotes, for want of the AppView's answer."
            )
            self._quiet_until = time.monotonic() + _WARNING_SECONDS

    async def _find_handles(self, posts: Sequence[Post]) -> None:
        sources_first = sorted((p for p in posts if not p.deleted), key=lambda p: not p.is_source)
        dids = dict.fromkeys(bluesky.did_of(post.id) for post in sources_first)
        unknown = [did for did in dids if not self._journal.handle(did)]
        with suppress(UnavailableError, *MISSHAPEN):
            for start in range(0, len(unknown), AT_ONCE):
                for profile in await self._appview.profiles(unknown[start : start + AT_ONCE]):
                    did = str(profile["did"])
                    self._journal.set_handle(did, str(bluesky.handle_of(profile) or did))

    async def _find_quotes(self, due: Sequence[Waiting], quotes: dict[str, str]) -> None:
        uris = [
            uri for uri in {each.quoted for each in due} if uri and not self._journal.is_gone(uri)
        ]
        with suppress(UnavailableError, *MISSHAPEN):
            for start in range(0, len(uris), AT_ONCE):
                for view in await self._appview.posts(uris[start : start + AT_ONCE]):
                    quotes[view["uri"]] = bluesky.text_of(view["record"])

    def _finished(self, post: Post, quote: str | None) -> Post | None:
        if post.deleted:
            return post
        did = bluesky.did_of(post.id)
        handle = self._journal.handle(did) or did
        # A handle can pass to someone else, who must not be taken for the authority.
        post.author = self._listed.get(did) or (did if handle in self._listed.values() else handle)
        with suppress(BadMessageError):
            if quote:
                post = validate(Post, vars(post) | {"text": bluesky.with_quote(post.text, quote)})
        try:
            check_live_age(post, times.now())
        except BadMessageError:
            self._report.skipped["posts over 7 days old, or dated ahead"] += 1
            return None
        return post
