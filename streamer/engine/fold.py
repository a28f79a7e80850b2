"""Folding posts and findings into thread state. Their order and their repeats change nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from model.messages import Finding
from model.stance import Reading
from model.summary import pack
from model.times import to_micros
from streamer.engine.ledger import FULL_WEIGHT, Grid, Ledger
from streamer.engine.settling import Settling, parent_of
from streamer.engine.state import StoredPost, Thread, Version
from streamer.engine.workspace import OpenThread, Workspace

Arrival = tuple[OpenThread, str, StoredPost]


class Fold:
    def __init__(self, workspace: Workspace, grid: Grid) -> None:
        self._workspace = workspace
        self._ledger = Ledger(workspace, grid)
        self._settling = Settling(workspace, self._ledger, grid)

    def run(self, readings: Sequence[Reading], findings: Sequence[Finding]) -> None:
        posts = [reading.post for reading in readings]
        self._workspace.open(
            (item.feed, item.thread_id) for kind in (posts, findings) for item in kind
        )
        sources: list[Arrival] = []
        replies: list[Arrival] = []
        for post, reading in zip(posts, readings, strict=True):
            thread = self._workspace.threads[post.feed, post.thread_id]
            if post.is_source and post.deleted:
                self._end(thread, to_micros(post.created_at) if post.created_at else None)
            else:
                (sources if post.is_source else replies).append((thread, post.id, _stored(reading)))

        self._take_sources(sources)
        self._settling.recount()
        moved = self._take_replies([reply for reply in replies if not reply[0].state.deleted])
        self._settling.relink(moved)
        self._ledger.close()
        for finding in findings:
            _take_finding(self._workspace.threads[finding.feed, finding.thread_id].state, finding)

    def _end(self, thread: OpenThread, created_at: int | None) -> None:
        """Forget all of a deleted thread but its time and its revision numbers."""
        old = thread.state
        if not old.deleted:
            self._workspace.erase(thread)
            source = StoredPost(None) if old.source else None
            thread.state = Thread(source, old.start, deleted=True, revisions=old.revisions)
        if thread.state.start is None:
            thread.state.start = created_at

    def _take_sources(self, arrivals: list[Arrival]) -> None:
        for thread, _, arrived in arrivals:
            state = thread.state
            if state.deleted:
                if state.source is None:
                    state.source, state.start = StoredPost(None), arrived.created_at
            elif source := _superseding(arrived, state.source):
                state.source = source
                state.invalidate()
                self._settling.set_start(thread, source.created_at)

    def _take_replies(self, arrivals: list[Arrival]) -> list[tuple[OpenThread, str]]:
        """Returns the replies whose children may now be at another depth."""
        self._workspace.load((thread, reply_id) for thread, reply_id, _ in arrivals)
        self._workspace.load(
            [
                (thread, parent_id)
                for thread, reply_id, arrived in arrivals
                for parent_id in map(parent_of, (arrived, thread.replies[reply_id]))
                if parent_id
            ]
        )
        moved = []
        for thread, reply_id, arrived in _parents_first(arrivals):
            old = thread.replies[reply_id]
            if not (reply := _superseding(arrived, old)):
                continue
            self._settling.index(thread, reply_id, old, reply)
            reply.lineage = self._settling.lineage(thread, reply)
            self._ledger.enter(thread, reply_id, old, -1)
            self._ledger.enter(thread, reply_id, reply, 1)
            self._workspace.put(thread, reply_id, reply)
            if _place(old) != _place(reply):
                moved.append((thread, reply_id))
        return moved


def _parents_first(arrivals: list[Arrival]) -> Iterator[Arrival]:
    """Any order gives the same sums. In this one, a chain that came backwards is linked once."""
    waiting: dict[tuple[OpenThread, str], list[Arrival]] = defaultdict(list)
    for arrival in arrivals:
        waiting[arrival[:2]].append(arrival)
    for thread, reply_id in list(waiting):
        chain = []
        while versions := waiting.pop((thread, reply_id), None):
            chain.append(versions)
            reply_id = parent_of(versions[0][2])
        for versions in reversed(chain):
            yield from versions


def _stored(reading: Reading) -> StoredPost:
    post = reading.post
    if reading.vector is None:
        return StoredPost(None)
    assert post.created_at is not None
    version = Version.of(post)
    weight = 0 if reading.stance == "comment" else round(FULL_WEIGHT * max(reading.probabilities))
    return StoredPost(
        version, to_micros(post.created_at), reading.stance, weight, pack(reading.vector[None])
    )


def _superseding(new: StoredPost, old: StoredPost | None) -> StoredPost | None:
    """Return what to store in place of `old`, or None if `new` changes nothing."""
    if old is None:
        return new
    if old.version is None:
        return None
    if new.version is None:
        return new
    if new.version > old.version:
        return replace(new, created_at=min(new.created_at, old.created_at))
    return replace(old, created_at=new.created_at) if new.created_at < old.created_at else None


def _place(post: StoredPost | None) -> tuple[int, list[int]] | None:
    """All that a post's children depend on."""
    return (post.created_at, post.lineage) if post and post.version else None


def _take_finding(state: Thread, finding: Finding) -> None:
    """Of one id the greatest revision wins, then a withdrawal, and then the later finding."""
    if state.deleted:
        return
    raw = finding.model_dump_json().encode()
    if stored := state.findings.get(finding.id):
        old = Finding.model_validate_json(stored)
        rank = finding.revision, finding.withdrawn, finding.at, raw
        if (old.revision, old.withdrawn, old.at, stored) >= rank:
            return
        if old.says(finding):
            state.findings[finding.id] = raw
            return
        state.invalidate(to_micros(old.at))
    state.findings[finding.id] = raw
    if not finding.withdrawn:
        state.invalidate(to_micros(finding.at))
