"""Delivering alerts. Each stays in the read model until the receiver has taken it."""

import asyncio
import logging
from dataclasses import dataclass
from http import HTTPStatus

import aiohttp

from model import times
from model.messages import Alert
from streamer.console.address import thread_path
from streamer.console.alerts import for_slack
from streamer.console.database import Database

_IDLE_SECONDS = 0.2
_TIMEOUT_SECONDS = 10
_LONGEST_WAIT_SECONDS = 300
# A thread's alerts go in order, but one that the receiver refuses holds up no other thread's.
_NEXT = """
SELECT n, tries, body FROM alerts AS this WHERE due <= ? AND NOT EXISTS (
    SELECT 1 FROM alerts WHERE id = this.id AND feed = this.feed AND n < this.n)
ORDER BY tries, n LIMIT 1
"""

log = logging.getLogger(__name__)


@dataclass
class Webhook:
    database: Database
    url: str
    slack: bool
    console_url: str
    failure: str | None = None  # never with the address, which is often a secret

    async def run(self) -> None:
        timeout = aiohttp.ClientTimeout(_TIMEOUT_SECONDS)
        async with aiohttp.ClientSession(timeout=timeout, trust_env=True) as session:
            while True:
                due = await asyncio.to_thread(self.database.rows, _NEXT, (times.now(),))
                for n, tries, body in due:
                    pause = await self._send(session, Alert.model_validate_json(body))
                    await asyncio.to_thread(self._settle, n, tries)
                    await asyncio.sleep(pause)
                if not due:
                    await asyncio.sleep(_IDLE_SECONDS)

    async def _send(self, session: aiohttp.ClientSession, alert: Alert) -> int:
        """Set `failure`, and return how many seconds to leave the receiver alone."""
        alert.url = self.console_url + thread_path(alert.verdict.feed, alert.verdict.thread_id)
        body = for_slack(alert) if self.slack else alert.model_dump(mode="json")
        failure, pause = None, 1
        try:
            # A redirect would be followed with a GET, which loses the alert.
            async with session.post(self.url, json=body, allow_redirects=False) as response:
                if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                    failure = f"it answers with status {response.status}"
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = min(int(asked), _LONGEST_WAIT_SECONDS)
        except (aiohttp.ClientError, TimeoutError) as error:
            failure = f"it cannot be reached ({type(error).__name__})"
        if failure and failure != self.failure:
            log.warning("The webhook takes no alert: %s. Trying again.", failure)
        self.failure = failure
        return pause if failure else 0

    def _settle(self, n: int, tries: int) -> None:
        with self.database.writing() as db:
            if self.failure:
                due = times.now() + min(2**tries, _LONGEST_WAIT_SECONDS) * times.SECOND
                db.execute("UPDATE alerts SET tries = tries + 1, due = ? WHERE n = ?", (due, n))
            else:
                db.execute("DELETE FROM alerts WHERE n = ?", (n,))
