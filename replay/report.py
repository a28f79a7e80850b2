"""The account of a reading: what was read, and what was not."""

import logging
import re
from collections import Counter
from dataclasses import dataclass, field

# Enough to show what is wrong with a file, without burying the count.
_SHOWN = 10
_PARTICULARS = re.compile(r""" ?\(.*\)| ?'[^']*[\d ][^']*'| to \d+[.,eE].*|\. .*""")

log = logging.getLogger(__name__)


@dataclass
class Report:
    read: int = 0
    orphans: int = 0
    shared_ids: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)  # of the rejections
    unknown_fields: set[str] = field(default_factory=set)

    @property
    def rejected(self) -> int:
        return self.causes.total()

    def reject(self, place: str, reason: str) -> None:
        """Show the first few, and then the first of each new kind."""
        cause = _PARTICULARS.sub("", reason).replace(": is ", " is ")
        if cause not in self.causes and len(self.causes) >= _SHOWN:
            cause = "other causes"
        if self.rejected < _SHOWN or cause not in self.causes:
            log.error("%s: %s", place, reason)
        self.causes[cause] += 1

    def __str__(self) -> str:
        parts = [
            f"{counted(self.read, 'post')} read",
            _tally(+self.skipped, "skipped"),
            _tally(self.causes, "rejected"),
        ]
        if self.orphans:
            parts.append(f"{counted(self.orphans, 'reply', 'replies')} whose source never came")
        if self.shared_ids:
            parts.append(
                f"{counted(self.shared_ids, 'id')} given to several posts, which count as one"
            )
        if self.unknown_fields:
            names = ", ".join(map(repr, sorted(self.unknown_fields)[:_SHOWN]))
            parts.append(f"unknown fields ignored: {names}")
        return ", ".join(parts)


def _tally(counts: Counter[str], verb: str) -> str:
    kinds = "; ".join(f"{kind}: {count:,}" for kind, count in counts.most_common())
    return f"{counts.total():,} {verb}" + (f" ({kinds})" if kinds else "")


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
