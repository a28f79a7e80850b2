"""How long work reports its progress, without knowing where that is shown."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

Step = TypeVar("Step")


class Progress(Protocol):
    def __call__(self, steps: Sequence[Step], description: str, /) -> Iterable[Step]: ...


def unshown(steps: Sequence[Step], _description: str, /) -> Iterable[Step]:
    return steps
