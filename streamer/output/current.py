"""Each thread's current verdict, out of a stream with revisions and repeats."""

from collections import OrderedDict
from collections.abc import Callable

from model.messages import Verdict

# Bounds a subscriber that runs for weeks. A forgotten thread just counts as new.
_REMEMBERED = 50_000


class Current:
    def __init__(self, shown: Callable[[Verdict], bool] = bool) -> None:
        self._shown = shown
        self.verdicts: OrderedDict[tuple[str, str], Verdict] = OrderedDict()  # oldest news first

    def update(self, verdict: Verdict) -> bool:
        """Take a verdict in, and say whether its thread's gist changes, or it comes to be shown."""
        key = verdict.feed, verdict.thread_id
        old = self.verdicts.get(key)
        if old and (verdict.as_of, verdict.revision) <= (old.as_of, old.revision):
            return False
        self.verdicts[key] = verdict
        self.verdicts.move_to_end(key)
        if len(self.verdicts) > _REMEMBERED:
            self.verdicts.popitem(last=False)
        return (
            old is None or _gist(old) != _gist(verdict) or self._shown(old) < self._shown(verdict)
        )


def _gist(verdict: Verdict) -> tuple[object, ...]:
    return verdict.leaning, verdict.label, verdict.basis, verdict.deleted
