"""Which changes of a thread are worth an alert, and what an alert says."""

import hashlib
import html
from collections.abc import Collection
from dataclasses import dataclass

from pydantic_core import to_json

from model.messages import LIVE, Alert, Event, FindingReason, Verdict
from streamer.output.cells import printable

EVERY_FEED = "*"
# A priority that hovers at the threshold alerts once, until it has fallen this far below it.
_SLACKENING = 0.1
_QUOTED_CHARACTERS = 500


@dataclass(frozen=True)
class AlertRule:
    priority: float
    feeds: Collection[str]

    def apply(self, verdict: Verdict, label: str | None, urgent: bool) -> tuple[list[Alert], bool]:
        """Take a new current verdict, with its thread's last label and whether it was urgent.

        Returns the alerts, and whether the thread is urgent now.
        """
        events: list[Event] = []
        if verdict.label != label:
            events.append("label" if verdict.label else "label_withdrawn")
        now_urgent = verdict.priority >= self.priority - urgent * _SLACKENING
        if now_urgent and not urgent:
            events.append("priority")
        wanted = verdict.feed in self.feeds or EVERY_FEED in self.feeds
        return [_alert(event, verdict) for event in events if wanted], now_urgent


def _alert(event: Event, verdict: Verdict) -> Alert:
    identity = to_json([event, verdict.feed, verdict.thread_id, verdict.as_of, verdict.revision])
    return Alert(id=hashlib.sha256(identity).hexdigest()[:32], event=event, verdict=verdict)


def for_slack(alert: Alert) -> dict[str, object]:
    verdict = alert.verdict
    headline = {
        "priority": f"Worth a look: priority {verdict.priority:.2f}",
        "label": f"Labelled {str(verdict.label).upper()} ({verdict.basis})",
        "label_withdrawn": "Label withdrawn",
    }[alert.event]
    replay = "" if verdict.feed == LIVE else f" [replay: {_inert(verdict.feed)}]"
    posted = f", posted {verdict.source.created_at:%d %b %Y %H:%M} UTC"
    lines = [headline + posted + replay, f"“{_inert(verdict.source.text)}”"]
    lines += [
        f"{_inert(reason.by or 'A ' + reason.kind)} ({reason.label}): “{_inert(reason.text)}”"
        for reason in verdict.reasons
        if isinstance(reason, FindingReason) and not reason.doubtful
    ]
    lines.append(html.escape(alert.url or "", quote=False))
    return {"text": "\n".join(lines), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def _inert(text: str) -> str:
    """Slack makes mentions of <…>, and services that take its shape make them of a bare @name."""
    cut = text[:_QUOTED_CHARACTERS] + "…" * (len(text) > _QUOTED_CHARACTERS)
    return html.escape(printable(cut), quote=False).replace("@", "@\N{ZERO WIDTH SPACE}")
