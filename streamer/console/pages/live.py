"""Keeping a page in step with the read model."""

import asyncio
import time
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from nicegui import ui

_LOOK_SECONDS = 0.1
# While news keeps coming, a page leaves this many times its own work to the pipeline.
_REST_PER_WORK = 3
_LEAST_REST_SECONDS, _MOST_REST_SECONDS = 0.25, 0.5

Loaded = TypeVar("Loaded")
Key = TypeVar("Key", bound=Hashable)
Row = TypeVar("Row", bound=ui.element)


class Refresher(Generic[Loaded]):
    """Loads off the event loop and then draws, whenever `stamp` changes."""

    def __init__(
        self,
        stamp: Callable[[], object],
        load: Callable[[], Loaded],
        draw: Callable[[Loaded], None],
    ) -> None:
        self._stamp, self._load, self._draw = stamp, load, draw
        self._drawn: object = None
        self._rest_until = 0.0
        self._lock = asyncio.Lock()

    async def start(self) -> None:
        await self.now()
        ui.timer(_LOOK_SECONDS, self._if_stale)

    async def now(self) -> None:
        async with self._lock:
            self._drawn, began = self._stamp(), time.monotonic()
            self._draw(await asyncio.to_thread(self._load))
            rest = _REST_PER_WORK * (time.monotonic() - began)
            self._rest_until = time.monotonic() + min(
                max(_LEAST_REST_SECONDS, rest), _MOST_REST_SECONDS
            )

    async def _if_stale(self) -> None:
        if time.monotonic() >= self._rest_until and self._stamp() != self._drawn:
            await self.now()


class KeyedRows(Generic[Key, Row]):
    """A row keeps its element from one drawing to the next, and so its focus and its click."""

    def __init__(self, parent: ui.element, make: Callable[[Key], Row]) -> None:
        self._parent, self._make = parent, make
        self.rows: dict[Key, Row] = {}

    def arrange(self, keys: Sequence[Key]) -> None:
        for key in self.rows.keys() - set(keys):
            self.rows.pop(key).delete()
        with self._parent:
            self.rows = {key: self.rows.get(key) or self._make(key) for key in keys}
        for index, row in enumerate(self.rows.values()):
            if self._parent.default_slot.children[index] is not row:
                row.move(target_index=index)
