"""The account of a reading: what was read, and what was not."""

import logging
from dataclasses import dataclass, field

# Enough to show what is wrong with a file, without burying the count.
_SHOWN = 10

log = logging.getLogger(__name__)


@dataclass
class Report:
    read: int = 0
    rejected: int = 0
    orphans: int = 0
    unknown_fields: set[str] = field(default_factory=set)

    def reject(self, place: str, reason: str) -> None:
        self.rejected += 1
        if self.rejected <= _SHOWN:
            log.error("%s: %s", place, reason)

    def __str__(self) -> str:
        parts = [f"{counted(self.read, 'post')} read", f"{counted(self.rejected, 'line')} rejected"]
        if self.rejected > _SHOWN:
            parts[-1] += f" (the first {_SHOWN} are shown)"
        if self.orphans:
            parts.append(f"{counted(self.orphans, 'reply', 'replies')} whose source never came")
        if self.unknown_fields:
            names = ", ".join(map(repr, sorted(self.unknown_fields)[:_SHOWN]))
            parts.append(f"unknown fields ignored: {names}")
        return ", ".join(parts)


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
