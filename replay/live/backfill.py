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
_PATIENCE = 30 * times.SECOND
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
            if await fetch(what, appview, journal, sieve):
                journal.drop_fetch(what)
            else:  # it is gone, or the AppView is behind
                journal.ask_for(what, _RETRY)
                journal.drop_fetch(what, older_than=_PATIENCE)
            failing = False
        except (UnavailableError, *MISSHAPEN) as error:
            if not failing:
                cause = error if isinstance(error, UnavailableError) else "it is misshapen"
                log.warning("No answer from %s (%s). Threads wait for it.", appview.url, cause)
            failing = True
            journal.ask_for(what, _RETRY)


async def _thread(uri: str, appview: AppView, journal: Journal, sieve: Sieve) -> bool:
    if answer := await appview.thread(uri):
        for node in bluesky.nodes(answer):
            sieve.take_view(view := node.get("post") or {})
            # It stops at some depth, whatever was asked for.
            if view.get("replyCount") and "replies" not in node and view["uri"] != uri:
                journal.ask_for(view["uri"])
    return bool(answer)


async def _history(did: str, appview: AppView, journal: Journal, sieve: Sieve) -> bool:
    since, cursor = datetime.now(UTC) - _HISTORY, None
    for _ in range(_PAGES):
        page = await appview.author_feed(did, cursor)
        own = [item["post"] for item in page.get("feed", ()) if "reason" not in item]  # no repost
        recent = [view for view in own if datetime.fromisoformat(view["indexedAt"]) >= since]
        for view in recent:
            if view.get("replyCount") and not journal.knows(view["uri"]):
                journal.ask_for(view["uri"])
            sieve.take_view(view)
        if len(recent) < len(own) or not (cursor := page.get("cursor")):
            break
    return True
