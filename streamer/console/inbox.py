"""Posts and resolutions on their way from the server to the engine or Kafka. Their senders wait."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Lock

from model.errors import UserError
from model.messages import Post
from model.resolutions import Act

_PARCEL = 1024
_MAX_WAITING = 200_000


@dataclass
class Delivery:
    messages: list[Post | Act] = field(default_factory=list)
    receipts: list[Future[None]] = field(default_factory=list)

    def confirm(self) -> None:
        """Tell the senders that their posts are safe."""
        while self.receipts:
            self.receipts.pop().set_result(None)

    def fail(self, reason: str) -> None:
        while self.receipts:
            self.receipts.pop().set_exception(UserError(reason))


class Inbox:
    def __init__(self) -> None:
        self._parcels: SimpleQueue[tuple[Sequence[Post | Act], Future[None]]] = SimpleQueue()
        self._given = self._taken = 0
        self._giving = Lock()  # the server sends from one thread, and a follower from another

    @property
    def waiting(self) -> int:
        return self._given - self._taken

    async def send(self, posts: Sequence[Post | Act]) -> None:
        """Return once the posts are safe. Raises `UserError` if some may not be."""
        if self.waiting > _MAX_WAITING:
            raise UserError(f"Over {_MAX_WAITING:,} posts are waiting already.")
        with self._giving:
            self._given += len(posts)
        receipts = []
        for start in range(0, len(posts), _PARCEL):
            receipt: Future[None] = Future()
            receipt.set_running_or_notify_cancel()  # a sender that leaves takes nothing back
            self._parcels.put((posts[start : start + _PARCEL], receipt))
            receipts.append(asyncio.wrap_future(receipt))
        await asyncio.gather(*receipts)

    def take(self, wait_seconds: float) -> Delivery:
        delivery = Delivery()
        with suppress(Empty):
            while len(delivery.messages) < _PARCEL:
                posts, receipt = self._parcels.get(timeout=0 if delivery.messages else wait_seconds)
                delivery.messages += posts
                delivery.receipts.append(receipt)
        self._taken += len(delivery.messages)
        return delivery
