"""One batch's view of a partition: reads in bulk, and keeps its writes until the commit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import json, msgpack

from model.times import END_OF_TIME
from streamer.engine.state import StoredPost, Thread
from streamer.engine.store import Changes, Field, Group, Page, Store

_THREAD = b"thread"
_REPLY = b"reply:"
_UNSETTLED = ""  # the queue of threads with work left over. No feed has this name.

_decode_thread = msgpack.Decoder(Thread).decode
_decode_post = msgpack.Decoder(StoredPost).decode


@dataclass(eq=False)
class OpenThread:
    """A thread in memory, with those of its replies that have been asked for."""

    feed: str
    id: str
    key: bytes
    state: Thread
    in_store: bool
    was_unsettled: bool
    replies: dict[str, StoredPost | None] = field(default_factory=dict)  # None: never seen
    written: set[str] = field(default_factory=set)


class Workspace:
    def __init__(self, store: Store, partition: int) -> None:
        self._store = store
        self._partition = partition
        self._changes = Changes()
        self.threads: dict[tuple[str, str], OpenThread] = {}

    def open(self, names: Iterable[tuple[str, str]]) -> None:
        """Bring threads into `threads`, by feed and id."""
        keys = {name: _key(*name) for name in names if name not in self.threads}
        stored = self._store.get(self._partition, [Field(key, _THREAD) for key in keys.values()])
        for (name, key), raw in zip(keys.items(), stored, strict=True):
            state = _decode_thread(raw) if raw else Thread()
            self.threads[name] = OpenThread(*name, key, state, bool(raw), not state.is_settled)

    def open_unsettled(self, limit: int) -> int:
        """Open the threads whose left-over work has waited longest, and return their number."""
        queued = self._store.due(self._partition, _UNSETTLED, END_OF_TIME, limit)
        names = [json.decode(each, type=tuple[str, str]) for each in queued]
        self.open(names)
        for name in names:
            self.threads[name].was_unsettled = True  # even if it has expired since
        return len(names)

    def load(self, wanted: Iterable[tuple[OpenThread, str]]) -> None:
        """Bring replies into their threads' `replies`."""
        missing = []
        for thread, reply_id in wanted:
            if reply_id not in thread.replies:
                thread.replies[reply_id] = None
                if thread.in_store:
                    missing.append((thread, reply_id))
        fields = [Field(thread.key, _REPLY + reply_id.encode()) for thread, reply_id in missing]
        stored = self._store.get(self._partition, fields)
        for (thread, reply_id), raw in zip(missing, stored, strict=True):
            thread.replies[reply_id] = _decode_post(raw) if raw else None

    def put(self, thread: OpenThread, reply_id: str, reply: StoredPost) -> None:
        thread.replies[reply_id] = reply
        thread.written.add(reply_id)

    def erase(self, thread: OpenThread) -> None:
        """Forget a thread's stored replies and groups. Call it before touching any."""
        self._changes.erased.add(thread.key)
        thread.in_store = False

    def set_member(self, thread: OpenThread, group: bytes, member: bytes, present: bool) -> None:
        self._changes.members.setdefault(Group(thread.key, group), {})[member] = present

    def first_members(
        self, groups: list[tuple[OpenThread, bytes]], limit: int
    ) -> list[list[bytes]]:
        """Return each group's first members, as they will be after the commit."""
        pending = [self._pending(thread, name) for thread, name in groups]
        # Any pending removal may be of a stored member, so that many more are read.
        stored = self._stored_members(
            [
                (thread, name, limit + len(changed) - sum(changed.values()), "")
                for (thread, name), changed in zip(groups, pending, strict=True)
            ]
        )
        merged = (
            dict.fromkeys(members, True) | changed
            for members, changed in zip(stored, pending, strict=True)
        )
        return [
            sorted(m for m, present in members.items() if present)[:limit] for members in merged
        ]

    def next_ids(
        self, places: list[tuple[OpenThread, bytes, str]], limit: int
    ) -> list[tuple[list[str], str | None]]:
        """Return each group's ids after the given one, and where to go on from if more may follow.

        The limit is on those that are read from the store. This batch's come with the first page.
        """
        stored = self._stored_members([(t, name, limit, after) for t, name, after in places])
        pages = []
        for (thread, name, after), members in zip(places, stored, strict=True):
            pending = self._pending(thread, name)
            found = dict.fromkeys(members if after else [*members, *pending])
            ids = [member.decode() for member in found if pending.get(member, True)]
            pages.append((ids, members[-1].decode() if len(members) == limit else None))
        return pages

    def _pending(self, thread: OpenThread, name: bytes) -> dict[bytes, bool]:
        return self._changes.members.get(Group(thread.key, name), {})

    def _stored_members(
        self, asked: Sequence[tuple[OpenThread, bytes, int, str]]
    ) -> list[list[bytes]]:
        pages = [
            Page(Group(thread.key, name), limit, after.encode())
            for thread, name, limit, after in asked
            if thread.in_store
        ]
        stored = iter(self._store.members(self._partition, pages))
        return [next(stored) if thread.in_store else [] for thread, *_ in asked]

    def advance_clocks(self, feeds: set[str], ticks: dict[str, int]) -> dict[str, int]:
        """Return these feeds' stored clocks, moved forward by any ticks and never back."""
        places = {feed: Field(_key(feed, ""), b"clock") for feed in feeds}
        stored = self._store.get(self._partition, list(places.values()))
        clocks = {}
        for feed, raw in zip(places, stored, strict=True):
            clocks[feed] = max(int(raw) if raw else -END_OF_TIME, ticks.get(feed, -END_OF_TIME))
            # Written even if it has not moved, so that it is kept as long as the feed's threads.
            if clocks[feed] > -END_OF_TIME:
                self._changes.fields[places[feed]] = b"%d" % clocks[feed]
        return clocks

    def set_due(self, thread: OpenThread, at: int | None) -> None:
        self._changes.due[thread.feed, thread.id] = at

    def changes(self, turn: int) -> Changes:
        """`turn` rises with each commit. It puts unsettled threads at the back of their queue."""
        fields, blank = self._changes.fields, Thread()
        for name, thread in self.threads.items():
            settled = thread.state.is_settled
            if thread.was_unsettled or not settled:
                self._changes.due[_UNSETTLED, json.encode(name).decode()] = (
                    None if settled else turn
                )
            if not thread.in_store and not thread.written and thread.state == blank:
                continue  # a queue's entry must not bring back a thread that has expired
            fields[Field(thread.key, _THREAD)] = msgpack.encode(thread.state)
            for reply_id in thread.written:
                place = Field(thread.key, _REPLY + reply_id.encode())
                fields[place] = msgpack.encode(thread.replies[reply_id])
        return self._changes


def _key(feed: str, thread_id: str) -> bytes:
    # The length keeps feed "a:b" and thread "c" apart from feed "a" and thread "b:c".
    return f"{len(feed)}:{feed}:{thread_id}".encode()
