"""Asking Bluesky's public AppView for what the stream leaves out, within its rate limit."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

import aiohttp
from aiolimiter import AsyncLimiter
from pydantic_core import from_json

from model.messages import whole_characters
from replay.formats.items import Record

AT_ONCE = 25  # profiles or posts in a request

# Bluesky allows an address 3,000 requests in 5 minutes. Threads have a share of their own, so that
# a queue of them does not keep new posts waiting for their handles.
_PER_MINUTE = 240
_TIMEOUT = aiohttp.ClientTimeout(total=30)
_PAUSE_SECONDS, _LONGEST_PAUSE = 5, 300


class UnavailableError(Exception):
    """It may answer later."""


class AppView:
    def __init__(self, session: aiohttp.ClientSession, url: str) -> None:
        self._session, self.url = session, url.rstrip("/")
        self._lookups, self._fetches = AsyncLimiter(_PER_MINUTE), AsyncLimiter(_PER_MINUTE)
        self._paused_until = 0.0

    async def did_of(self, handle: str) -> str | None:
        method = "com.atproto.identity.resolveHandle"
        return (await self._get(self._lookups, method, [("handle", handle)])).get("did")

    async def profiles(self, dids: Sequence[str]) -> list[Record]:
        query = [("actors", did) for did in dids]
        found = await self._get(self._lookups, "app.bsky.actor.getProfiles", query)
        return list(found.get("profiles", ()))

    async def posts(self, uris: Sequence[str]) -> list[Record]:
        query = [("uris", uri) for uri in uris]
        found = await self._get(self._lookups, "app.bsky.feed.getPosts", query)
        return list(found.get("posts", ()))

    async def thread(self, uri: str) -> Record:
        query = [("uri", uri), ("depth", "1000"), ("parentHeight", "0")]
        return await self._get(self._fetches, "app.bsky.feed.getPostThread", query)

    async def author_feed(self, did: str, cursor: str | None) -> Record:
        query = [("actor", did), ("limit", "100"), *([("cursor", cursor)] if cursor else [])]
        return await self._get(self._fetches, "app.bsky.feed.getAuthorFeed", query)

    async def _get(self, limit: AsyncLimiter, method: str, query: list[tuple[str, str]]) -> Record:
        """Return nothing for what does not exist. Raises `UnavailableError`."""
        await limit.acquire()
        while (left := self._paused_until - time.time()) > 0:
            await asyncio.sleep(left)
        try:
            url = f"{self.url}/xrpc/{method}"
            async with self._session.get(url, params=query, timeout=_TIMEOUT) as response:
                if response.status == 400:  # as it answers for anything that is gone or blocked
                    return {}
                if response.status == 429:
                    self._pause(response)
                response.raise_for_status()
                return dict(from_json(whole_characters(await response.read())))
        except (aiohttp.ClientError, OSError, ValueError, TypeError) as error:
            status = getattr(error, "status", None)
            raise UnavailableError(f"HTTP {status}" if status else type(error).__name__) from None

    def _pause(self, response: aiohttp.ClientResponse) -> None:
        now, seconds = time.time(), float(_PAUSE_SECONDS)
        with suppress(KeyError, ValueError):
            seconds = float(response.headers["RateLimit-Reset"]) - now
        with suppress(KeyError, ValueError):
            seconds = float(response.headers["Retry-After"])
        self._paused_until = now + min(max(1, seconds), _LONGEST_PAUSE)
