"""A thread's replies as a tree, folded when it is large."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from model.messages import Stance, StancedPost

_OPEN_UP_TO = 30  # replies


@dataclass
class Branch:
    reply: StancedPost
    depth: int
    below: Counter[Stance] = field(default_factory=Counter)
    is_open: bool = True


def branches(replies: Sequence[StancedPost]) -> list[Branch]:
    """Return them in reading order. One whose parent is missing, or in a cycle, is at the top."""
    children, known = defaultdict(list), {reply.id for reply in replies}
    for reply in replies:
        children[reply.parent_id].append(reply)
    placed: dict[str, Branch] = {}
    for top in sorted(replies, key=lambda reply: reply.parent_id in known):
        waiting = [Branch(top, 0)]
        while waiting:
            if (branch := waiting.pop()).reply.id not in placed:
                placed[branch.reply.id] = branch
                below = reversed(children[branch.reply.id])
                waiting += [Branch(reply, branch.depth + 1) for reply in below]
    for branch in reversed(placed.values()):
        if branch.depth:
            placed[str(branch.reply.parent_id)].below += branch.below + Counter(
                [branch.reply.stance]
            )
    return [*placed.values()]


def is_large(replies: int) -> bool:
    return replies > _OPEN_UP_TO


def unfolded(tree: Sequence[Branch], folded: bool, toggled: Collection[str]) -> Iterator[Branch]:
    """Yield what shows. `folded` closes each top branch, and `toggled` are those turned over."""
    hidden_under = None
    for branch in tree:
        if hidden_under is None or branch.depth <= hidden_under:
            branch.is_open = (folded and not branch.depth) == (branch.reply.id in toggled)
            hidden_under = None if branch.is_open else branch.depth
            yield branch
