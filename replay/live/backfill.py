"""Fetching what came before we did: threads, and the last days of authorities."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta

from model import times
from replay.formats import MISSHAPEN, bluesky
from replay.live.appview import AppView, UnavailableError
from replay.live.journal import Journal
from replay.live.sieve import Sieve

_HISTORY = timedelta(days=3)
_RETRY = 10 * times.SECOND
_IDLE_SECONDS = 0.2
_PAGES = 30

log = logging.getLogger(__name__)


async def backfill(appview: AppView, journal: Journal, sieve: Sieve) -> None:
    """Run until cancelled. A request stays in the journal until its posts are there."""
    failing = False
    while True:
        if not (what := journal.next_fetch()):
            await asyncio.sleep(_IDLE_SECONDS)
            continue
        try:
            fetch = _history if what.startswith("did:") else _thread
            await fetch(what, appview, journal, sieve)
            journal.fetched(what)
            failing = False
        except (UnavailableError, *MISSHAPEN) as error:
            if not failing:
                log.warning("No answer from %s (%s). Threads wait for it.", appview.url, error)
            failing = True
            journal.ask_for(what, _RETRY)


async def _thread(uri: str, appview: AppView, journal: Journal, sieve: Sieve) -> None:
    if answer := await appview.thread(uri):
        for node in bluesky.nodes(answer):
            sieve.take_view(view := node.get("post") or {})
            # It stops at some depth, whatever was asked for.
            if view.get("replyCount") and "replies" not in node and view["uri"] != uri:
                journal.ask_for(view["uri"])


async def _history(did: str, appview: AppView, _: Journal, sieve: Sieve) -> None:
    since, cursor = datetime.now(UTC) - _HISTORY, None
    for _page in range(_PAGES):
        page = await appview.author_feed(did, cursor)
        own = [item["post"] for item in page.get("feed", ()) if "reason" not in item]  # no repost
        recent = [view for view in own if datetime.fromisoformat(view["indexedAt"]) >= since]
        for view in recent:
            sieve.take_view(view)
        if len(recent) < len(own) or not (cursor := page.get("cursor")):
            return
