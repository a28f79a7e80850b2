"""Putting stored replies right once their source or a parent has come late, a share at a time.

One post can move a million replies. A batch moves only so many, and the thread's state records
where to go on from, so that other threads never wait for it and no batch holds it in memory.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from streamer.engine.ledger import Grid, Ledger
from streamer.engine.state import Recount, StoredPost
from streamer.engine.workspace import OpenThread, Workspace

# About the work of a full batch of posts.
REPLIES_PER_STEP = 4096

_REPLIES = b"replies"

# For each thread and reply: the last of its children that is put right, or "".
Relinking = dict[tuple[OpenThread, str], str]


class Settling:
    def __init__(self, workspace: Workspace, ledger: Ledger, grid: Grid) -> None:
        self._workspace = workspace
        self._ledger = ledger
        # A reply with no known parent is at depth 1, and the last level takes all below it.
        self._max_lineage = grid.depth_levels - 2

    def index(
        self, thread: OpenThread, reply_id: str, old: StoredPost | None, new: StoredPost
    ) -> None:
        """Note where a reply is, so that it can be found when its source or parent comes."""
        member = reply_id.encode()
        self._workspace.set_member(thread, _REPLIES, member, new.version is not None)
        for version, present in ((old, False), (new, True)):
            if parent_id := parent_of(version):
                self._workspace.set_member(thread, _children_group(parent_id), member, present)

    def lineage(self, thread: OpenThread, reply: StoredPost) -> list[int]:
        """The reply's parent must have been loaded."""
        parent = thread.replies.get(parent_of(reply))
        if parent is None or parent.version is None or reply.version is None:
            return []
        lead = parent.created_at - reply.created_at
        return [max(0, lead + delay) for delay in [0, *parent.lineage][: self._max_lineage]]

    def set_start(self, thread: OpenThread, start: int) -> None:
        """Every reply's interval follows from the source's time, so they are all counted again."""
        state = thread.state
        if thread.in_store and start != state.start and state.recount is None:
            state.recount = Recount(state.start, start)
        state.start = start

    def recount(self) -> None:
        """Go on with the open threads' recounts, evenly. Call it before taking in any reply."""
        allowance = REPLIES_PER_STEP
        while allowance > 0:
            passes = {t: r for t in self._workspace.threads.values() if (r := t.state.recount)}
            if not passes:
                return
            places = [(thread, _REPLIES, recount.after) for thread, recount in passes.items()]
            pages = self._workspace.next_ids(places, allowance // len(places) + 1)
            paged = list(zip(passes, pages, strict=True))
            self._workspace.load((thread, id_) for thread, (ids, _) in paged for id_ in ids)
            for thread, (ids, after) in paged:
                state, recount = thread.state, passes[thread]
                for reply_id in ids:
                    self._ledger.enter(thread, reply_id, thread.replies[reply_id], -1)
                    recount.after = reply_id
                    self._ledger.enter(thread, reply_id, thread.replies[reply_id], 1)
                allowance -= len(ids)
                if after is None:
                    # If the source's time has changed during the pass, another follows.
                    assert state.start is not None
                    again = recount.new_start != state.start
                    state.recount = Recount(recount.new_start, state.start) if again else None

    def relink(self, moved: Iterable[tuple[OpenThread, str]]) -> None:
        """Put right the depths below these replies, and then some that earlier batches left."""
        behind = [thread for thread in self._workspace.threads.values() if thread.state.relinking]
        fresh = dict.fromkeys(moved, "")
        # Posts in any order move each reply once for each level, so this keeps up with them.
        self._relink(fresh, REPLIES_PER_STEP + len(fresh) * self._max_lineage)

        left: Relinking = {}
        for thread in behind:
            # The latest are the deepest. Taking them first keeps the list short.
            for _ in range(min(len(thread.state.relinking), REPLIES_PER_STEP // len(behind) + 1)):
                parent_id, after = thread.state.relinking.popitem()
                left[thread, parent_id] = after
        self._workspace.load(left)
        self._relink(dict(reversed(left.items())), REPLIES_PER_STEP)

    def _relink(self, parents: Relinking, allowance: int) -> None:
        """Go down a level at a time. Lineages are capped, so this ends, even in a cycle."""
        while parents and allowance > 0:
            places = [(t, _children_group(id_), after) for (t, id_), after in parents.items()]
            pages = self._workspace.next_ids(places, allowance // len(places) + 1)
            paged = list(zip(parents, pages, strict=True))
            children = [(thread, id_) for (thread, _), (ids, _) in paged for id_ in ids]
            self._workspace.load(children)
            allowance -= len(children)
            parents = {parent: after for parent, (_, after) in paged if after is not None}
            for thread, child_id in children:
                child = thread.replies[child_id]
                assert child is not None
                if (lineage := self.lineage(thread, child)) != child.lineage:
                    relinked = replace(child, lineage=lineage)
                    self._ledger.relink(thread, child_id, child, relinked)
                    self._workspace.put(thread, child_id, relinked)
                    parents[thread, child_id] = ""
        for (thread, parent_id), after in parents.items():
            thread.state.relinking[parent_id] = after


def parent_of(post: StoredPost | None) -> str:
    return post.version.parent_id if post and post.version else ""


def _children_group(parent_id: str) -> bytes:
    return b"children:" + parent_id.encode()
