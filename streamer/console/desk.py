"""All that the server shares with whatever feeds it."""

import threading
from pathlib import Path

from model.messages import LIVE
from streamer.console.alerts import AlertRule
from streamer.console.claims import Claims
from streamer.console.database import Database
from streamer.console.health import Health
from streamer.console.inbox import Inbox
from streamer.console.ledger import Ledger
from streamer.console.queries import Queries
from streamer.console.readmodel import ReadModel
from streamer.console.webhook import Webhook
from streamer.settings import Settings


class Desk:
    def __init__(
        self, settings: Settings, folder: Path, url: str, title: str, ledger: Path
    ) -> None:
        self.settings, self.url, self.title = settings, url, title
        self._database = Database(folder / "console.sqlite")
        # With no webhook it still notes which threads are urgent, so that one set later is quiet.
        feeds = settings.alert_feeds.split(",") if settings.webhook else []
        rule = AlertRule(settings.alert_priority, {feed.strip() for feed in feeds})
        self.model, self.queries = ReadModel(self._database, rule), Queries(self._database)
        self.ledger = Ledger(ledger)
        self.claims = Claims(self.queries, self.ledger)
        self.feed = LIVE  # of a resolution that names none
        self.health, self.inbox = Health(), Inbox()
        self.webhook = (
            Webhook(self._database, settings.webhook, settings.speaks_slack, url)
            if settings.webhook
            else None
        )
        self.visited, self.closing = threading.Event(), threading.Event()

    def close(self) -> None:
        self._database.close()
        self.ledger.database.close()

    def problems(self) -> list[str]:
        problems = self.health.problems
        if self.webhook and self.webhook.failure and self.queries.waiting_alerts():
            problems.append(f"Alerts are waiting for the webhook: {self.webhook.failure}.")
        return problems
