"""The stream, the fetching and the sending, run together."""

import asyncio
import logging
import threading
import time
from contextlib import aclosing
from importlib import metadata

import aiohttp

from model import times
from model.errors import BadMessageError, UserError
from model.messages import Post, check_live_age, validate
from replay.formats import MISSHAPEN, bluesky
from replay.live.appview import AppView, UnavailableError
from replay.live.backfill import backfill
from replay.live.jetstream import frames
from replay.live.journal import Journal
from replay.live.selection import Selection, account_named, post_named
from replay.live.sender import Sender, Sink
from replay.live.sieve import Sieve
from replay.report import Report

_TICK_SECONDS = 0.5
_NEWS_SECONDS = 60
_MAX_DUE = 200_000  # past this the stream waits, and Jetstream holds the backlog

log = logging.getLogger(__name__)


class Follower:
    def __init__(self, selection: Selection, journal: Journal, appview_url: str) -> None:
        """It looks the accounts and threads up, so that a mistake in them is told at once."""
        self.report, self.stop = Report(), threading.Event()
        self._journal, self._appview_url = journal, appview_url
        self._sieve = Sieve(selection, journal, self.report)
        self._listed: dict[str, str] = {}
        self._is_behind = False
        try:
            asyncio.run(self._look_up(selection))
        except (UnavailableError, *MISSHAPEN) as error:
            raise UserError(f"no answer from {appview_url} ({error}). Try again later.") from None

    async def run(self, sink: Sink) -> None:
        """Run until `stop` is set."""
        async with _session() as session:
            appview = AppView(session, self._appview_url)
            work = (
                self._keep_house(),
                self._read(session),
                backfill(appview, self._journal, self._sieve),
                Sender(appview, self._journal, self.report, self._listed).run(sink),
            )
            tasks = [*map(asyncio.create_task, work)]
            try:
                await next(asyncio.as_completed(tasks))
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    @property
    def events(self) -> int:
        return self._sieve.events

    async def _read(self, session: aiohttp.ClientSession) -> None:
        async with aclosing(frames(session, self._journal.cursor)) as stream:
            async for frame in stream:
                self._sieve.take_frame(frame)
                while self._is_behind:
                    await asyncio.sleep(_TICK_SECONDS)

    async def _keep_house(self) -> None:
        self._journal.expire()
        told, events = time.monotonic(), 0
        while not self.stop.is_set():
            await asyncio.sleep(_TICK_SECONDS)
            self._journal.commit()
            self._is_behind = (due := self._journal.count_due()) > _MAX_DUE
            if (seconds := time.monotonic() - told) >= _NEWS_SECONDS:
                rate = (self._sieve.events - events) / seconds
                log.info(
                    "%.0f events a second; %d posts passed on, %d waiting",
                    rate,
                    self.report.read,
                    due,
                )
                told, events = time.monotonic(), self._sieve.events
                self._journal.expire()

    async def _look_up(self, selection: Selection) -> None:
        async with _session() as session:
            appview = AppView(session, self._appview_url)
            names = [*map(account_named, selection.authorities)]
            listed = {await self._did_of(name, appview): name for name in names}
            self._listed = {did: name for did, name in listed.items() if name != did}
            self._sieve.authorities = listed.keys()
            self._sieve.accounts = {
                await self._did_of(account_named(each), appview) for each in selection.accounts
            }
            for did in listed:
                self._journal.ask_for(did)
            for address in selection.threads:
                # Once it is followed, nothing that becomes of the post may stop a restart.
                if not self._journal.pinned(address):
                    self._journal.pin(address, thread := await self._thread_of(address, appview))
                    self._sieve.follow(thread)
                    self._journal.ask_for(thread)
        self._journal.commit()

    async def _did_of(self, name: str, appview: AppView) -> str:
        """A handle stands for the account that had it when it was first given."""
        if name.startswith("did:"):
            return name
        if not (did := self._journal.pinned(name) or await appview.did_of(name)):
            raise UserError(f"Bluesky has no account {name}. Check the handle, or give the DID.")
        self._journal.pin(name, did)
        return did

    async def _thread_of(self, address: str, appview: AppView) -> str:
        name, key = post_named(address)
        uri = f"at://{await self._did_of(name, appview)}/{bluesky.COLLECTION}/{key}"
        if not (answer := await appview.thread(uri)) or "post" not in answer["thread"]:
            raise UserError(f"Bluesky has no post {address}. It may be deleted or hidden.")
        post = validate(Post, bluesky.own_fields(answer["thread"]["post"]))
        try:
            check_live_age(post, times.now())
        except BadMessageError:
            remedy = "Save its getPostThread answer, and give `monitor` that file."
            raise UserError(f"{address} is over 7 days old, too old to follow. {remedy}") from None
        return post.thread_id


def _session() -> aiohttp.ClientSession:
    headers = {"User-Agent": f"rumorwatch/{metadata.version('rumorwatch')}"}
    return aiohttp.ClientSession(headers=headers, trust_env=True)
