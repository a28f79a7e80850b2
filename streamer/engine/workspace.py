"""One batch's view of a partition: reads in bulk, and keeps its writes until the commit."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import msgpack

from model.times import END_OF_TIME
from streamer.engine.state import StoredPost, Thread
from streamer.engine.store import Changes, Field, Group, Store

_THREAD = b"thread"
_REPLY = b"reply:"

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
            self.threads[name] = OpenThread(*name, key, state, in_store=raw is not None)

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

    def load_all(self, threads: Iterable[OpenThread]) -> None:
        stored = [thread for thread in threads if thread.in_store]
        everything = self._store.get_all(self._partition, [thread.key for thread in stored])
        for thread, fields in zip(stored, everything, strict=True):
            for name, raw in fields.items():
                if name.startswith(_REPLY):
                    thread.replies.setdefault(name[len(_REPLY) :].decode(), _decode_post(raw))

    def put(self, thread: OpenThread, reply_id: str, reply: StoredPost) -> None:
        thread.replies[reply_id] = reply
        thread.written.add(reply_id)

    def erase(self, thread: OpenThread) -> None:
        """Forget a thread's stored replies and groups. Call it before touching any."""
        self._changes.erased.add(thread.key)
        thread.in_store = False

    def set_member(self, thread: OpenThread, group: bytes, member: bytes, present: bool) -> None:
        self._changes.members.setdefault(Group(thread.key, group), {})[member] = present

    def members(
        self, groups: list[tuple[OpenThread, bytes]], limit: int | None = None
    ) -> list[list[bytes]]:
        """Return each group's first members, as they will be after the commit."""
        pending = [self._changes.members.get(Group(t.key, name), {}) for t, name in groups]
        # Any pending change may remove a stored member, so that many more are read.
        asked = [
            (Group(thread.key, name), limit and limit + len(changed))
            for (thread, name), changed in zip(groups, pending, strict=True)
            if thread.in_store
        ]
        stored = iter(self._store.members(self._partition, asked))
        merged = (
            dict.fromkeys(next(stored) if thread.in_store else (), True) | changed
            for (thread, _), changed in zip(groups, pending, strict=True)
        )
        return [
            sorted(m for m, present in members.items() if present)[:limit] for members in merged
        ]

    def advance_clocks(self, feeds: set[str], ticks: dict[str, int]) -> dict[str, int]:
        """Return these feeds' stored clocks, moved forward by any ticks and never back."""
        places = {feed: Field(_key(feed, ""), b"clock") for feed in feeds}
        stored = self._store.get(self._partition, list(places.values()))
        clocks = {}
        for feed, raw in zip(places, stored, strict=True):
            clocks[feed] = int(raw) if raw else -END_OF_TIME
            if ticks.get(feed, -END_OF_TIME) > clocks[feed]:
                clocks[feed] = ticks[feed]
                self._changes.fields[places[feed]] = b"%d" % clocks[feed]
        return clocks

    def set_due(self, thread: OpenThread, at: int | None) -> None:
        self._changes.due[thread.feed, thread.id] = at

    def changes(self) -> Changes:
        fields = self._changes.fields
        for thread in self.threads.values():
            fields[Field(thread.key, _THREAD)] = msgpack.encode(thread.state)
            for reply_id in thread.written:
                name = _REPLY + reply_id.encode()
                fields[Field(thread.key, name)] = msgpack.encode(thread.replies[reply_id])
        return self._changes


def _key(feed: str, thread_id: str) -> bytes:
    # The length keeps feed "a:b" and thread "c" apart from feed "a" and thread "b:c".
    return f"{len(feed)}:{feed}:{thread_id}".encode()
