"""Folding posts and findings into thread state. Their order and their repeats change nothing."""

from collections.abc import Sequence

from msgspec.structs import replace

from model.messages import Finding
from model.stance import Reading
from model.summary import pack
from model.times import to_micros
from streamer.engine.ledger import FULL_WEIGHT, Grid, Ledger
from streamer.engine.state import StoredPost, Thread, Version
from streamer.engine.workspace import OpenThread, Workspace

Arrival = tuple[OpenThread, str, StoredPost]


class Fold:
    def __init__(self, workspace: Workspace, grid: Grid) -> None:
        self._workspace = workspace
        self._ledger = Ledger(workspace, grid)
        # A reply with no known parent is at depth 1, and the last level takes all below it.
        self._max_lineage = grid.depth_levels - 2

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
        moved = self._take_replies([reply for reply in replies if not reply[0].state.deleted])
        while moved:
            moved = self._relink_children(moved)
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
        starts = {}
        for thread, _, arrived in arrivals:
            state = thread.state
            if state.deleted:
                if state.source is None:
                    state.source, state.start = StoredPost(None), arrived.created_at
            elif source := _superseding(arrived, state.source):
                state.source = source
                state.invalidate()
                starts[thread] = source.created_at

        # Every reply's interval follows from the source's time: count those that came before it.
        starts = {thread: start for thread, start in starts.items() if start != thread.state.start}
        self._workspace.load_all(starts)
        for thread, start in starts.items():
            for reply_id, reply in thread.replies.items():
                self._ledger.enter(thread, reply_id, reply, -1)
            thread.state.start = start
            for reply_id, reply in thread.replies.items():
                self._ledger.enter(thread, reply_id, reply, 1)

    def _take_replies(self, arrivals: list[Arrival]) -> set[tuple[OpenThread, str]]:
        """Returns the replies whose children may now be at another depth."""
        self._workspace.load((thread, reply_id) for thread, reply_id, _ in arrivals)
        self._workspace.load(
            [
                (thread, parent_id)
                for thread, reply_id, arrived in arrivals
                for parent_id in map(_parent_id, (arrived, thread.replies[reply_id]))
                if parent_id
            ]
        )
        moved = set()
        for thread, reply_id, arrived in arrivals:
            old = thread.replies[reply_id]
            if not (reply := _superseding(arrived, old)):
                continue
            for version, present in ((old, False), (reply, True)):
                if parent_id := _parent_id(version):
                    group = _children_group(parent_id)
                    self._workspace.set_member(thread, group, reply_id.encode(), present)
            reply.lineage = self._lineage(thread, reply)
            self._replace(thread, reply_id, reply)
            if _place(old) != _place(reply):
                moved.add((thread, reply_id))
        return moved

    def _relink_children(self, parents: set[tuple[OpenThread, str]]) -> set[tuple[OpenThread, str]]:
        """Take a change one level down. Lineages are capped, so this ends, even in a cycle."""
        groups = [(thread, _children_group(parent_id)) for thread, parent_id in parents]
        children = [
            (thread, member.decode())
            for (thread, _), members in zip(groups, self._workspace.members(groups), strict=True)
            for member in members
        ]
        self._workspace.load(children)
        moved = set()
        for thread, child_id in children:
            child = thread.replies[child_id]
            assert child is not None
            if (lineage := self._lineage(thread, child)) != child.lineage:
                self._replace(thread, child_id, replace(child, lineage=lineage))
                moved.add((thread, child_id))
        return moved

    def _lineage(self, thread: OpenThread, reply: StoredPost) -> list[int]:
        parent = thread.replies.get(_parent_id(reply))
        if parent is None or parent.version is None or reply.version is None:
            return []
        lead = parent.created_at - reply.created_at
        return [max(0, lead + delay) for delay in [0, *parent.lineage][: self._max_lineage]]

    def _replace(self, thread: OpenThread, reply_id: str, reply: StoredPost) -> None:
        self._ledger.enter(thread, reply_id, thread.replies[reply_id], -1)
        self._ledger.enter(thread, reply_id, reply, 1)
        self._workspace.put(thread, reply_id, reply)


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


def _parent_id(post: StoredPost | None) -> str:
    return post.version.parent_id if post and post.version else ""


def _place(post: StoredPost | None) -> tuple[int, list[int]] | None:
    """All that a post's children depend on."""
    return (post.created_at, post.lineage) if post and post.version else None


def _children_group(parent_id: str) -> bytes:
    return b"children:" + parent_id.encode()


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
