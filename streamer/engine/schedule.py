"""Which verdicts a thread is due, their revision numbers, and the summary for each."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby

from pydantic_core import from_json

from model.decision import telling
from model.messages import Finding, ReplyReason, Source
from model.summary import Checkpoint, Moment, Summary, pack
from model.times import MINUTE, from_micros, to_micros
from streamer.engine.ledger import MAX_REASONS, Grid
from streamer.engine.state import Reason, Thread
from streamer.engine.workspace import OpenThread, Workspace


class Schedule:
    def __init__(self, grid: Grid, encoder: str) -> None:
        self._grid = grid
        self._encoder = encoder
        self._ages = {minutes * MINUTE: minutes for minutes in grid.minutes}

    def fire(self, thread: OpenThread, clock: int) -> tuple[list[Checkpoint], int | None]:
        """Number and return what is due by `clock`, and say when the thread is next due."""
        state = thread.state
        if state.start is None or not state.is_settled:
            return [], None
        findings = [Finding.model_validate_json(raw) for raw in state.findings.values()]
        findings = sorted((f for f in findings if not f.withdrawn), key=lambda f: (f.at, f.id))
        # Whatever was once published is kept up to date, even if its cause has been withdrawn.
        times = {state.start + age for age in self._ages} | state.revisions.keys()
        times |= {max(to_micros(finding.at), state.start) for finding in findings}
        stale = sorted(as_of for as_of in times if as_of >= state.stale_from)

        if state.deleted:
            # The last as_of makes it the current verdict. Without the source, that time is a guess.
            if stale and state.source is None and stale[-1] > clock:
                return [], stale[-1]
            return [self._ending(thread, as_of) for as_of in stale[-1:]], None
        cut = bisect_right(stale, clock)
        upcoming = stale[cut] if cut < len(stale) else None
        return self._checkpoints(thread, stale[:cut], findings) if cut else [], upcoming

    def _checkpoints(
        self, thread: OpenThread, times: list[int], findings: list[Finding]
    ) -> list[Checkpoint]:
        """Return one checkpoint for each run of times that share a summary and findings."""
        state = thread.state
        assert state.start is not None
        assert state.source is not None
        assert state.source.version is not None
        source = Source(
            text=state.source.version.text,
            created_at=from_micros(state.start),
            **from_json(state.source.version.details),
        )
        indices = sorted(state.intervals)
        interval_times = [self._grid.as_of(state.start, index) for index in indices]
        finding_times = [to_micros(finding.at) for finding in findings]

        checkpoints = []
        tally, summed = self._grid.tally(), 0
        reasons: list[Reason] = []
        for (intervals, found), run in groupby(
            times, lambda t: (bisect_right(interval_times, t), bisect_right(finding_times, t))
        ):
            for index in indices[summed:intervals]:
                tally += self._grid.tally(state.intervals[index])
                reasons += state.intervals[index].reasons
            summed = intervals
            reasons = sorted(reasons, key=lambda r: (-r.weight, r.id))[:MAX_REASONS]
            summary = Summary(
                source_stance=state.source.stance,
                source_vector=state.source.vector,
                tally=pack(tally),
            )
            checkpoints.append(
                Checkpoint(
                    feed=thread.feed,
                    thread_id=thread.id,
                    encoder=self._encoder,
                    moments=[_number(state, t, self._ages.get(t - state.start)) for t in run],
                    source=source,
                    summary=summary,
                    reasons=[ReplyReason(id=r.id, text=r.text, stance=r.stance) for r in reasons],
                    findings=telling(findings[:found]),
                )
            )
        return checkpoints

    def _ending(self, thread: OpenThread, as_of: int) -> Checkpoint:
        assert thread.state.start is not None
        return Checkpoint(
            feed=thread.feed,
            thread_id=thread.id,
            encoder=self._encoder,
            moments=[_number(thread.state, as_of, None)],
            source=Source(text="", created_at=from_micros(thread.state.start)),
            summary=None,
        )


def continue_revisions(workspace: Workspace, published: Sequence[Checkpoint]) -> None:
    workspace.open((checkpoint.feed, checkpoint.thread_id) for checkpoint in published)
    for checkpoint in published:
        revisions = workspace.threads[checkpoint.feed, checkpoint.thread_id].state.revisions
        for moment in checkpoint.moments:
            as_of = to_micros(moment.as_of)
            revisions[as_of] = max(moment.revision, revisions.get(as_of, 0))


def _number(state: Thread, as_of: int, minutes: int | None) -> Moment:
    revision = state.revisions[as_of] = state.revisions.get(as_of, -1) + 1
    state.stale_from = as_of + 1
    return Moment(as_of=from_micros(as_of), checkpoint_minutes=minutes, revision=revision)
