"""The records that the engine stores, as MessagePack. Any change to them needs a new FORMAT."""

from typing import Self

from msgspec import Struct
from pydantic_core import to_json

from model.messages import Post, Stance
from model.times import END_OF_TIME, to_micros

FORMAT = 2

_DETAILS = ("author", "url", "platform", "meta")


class Version(Struct, array_like=True, order=True, frozen=True):
    """What a post says. Of two with one id the greater wins, whichever came first."""

    edited_at: int
    text: str
    parent_id: str  # empty for a source, or a reply to the source
    given_stance: str
    details: bytes  # a source's author, address and so on, as JSON

    @classmethod
    def of(cls, post: Post) -> Self:
        answers_source = post.is_source or post.parent_id == post.thread_id
        return cls(
            edited_at=to_micros(post.edited_at) if post.edited_at else -END_OF_TIME,
            text=post.text,
            parent_id="" if answers_source else post.parent_id or "",
            given_stance=post.stance or "",
            details=to_json({key: getattr(post, key) for key in _DETAILS})
            if post.is_source
            else b"",
        )


class StoredPost(Struct, array_like=True):
    """A post, with all that is needed to take it out of the sums again."""

    version: Version | None  # None once deleted
    created_at: int = 0  # the earliest that any version gives, so that an edit moves no post
    stance: Stance = "comment"
    weight: int = 0  # how strong a reason it is, in thousandths
    vector: bytes = b""
    # For its parent, then that one's parent and so on: how long after this post the chain of
    # replies was complete that far up. Nearly always zeros, whose number gives the depth.
    lineage: list[int] = []


class Reason(Struct, array_like=True):
    weight: int
    id: str
    stance: Stance
    text: str


class Interval(Struct, array_like=True):
    """What the replies between one checkpoint and the next add to a thread."""

    tally: bytes
    reasons: list[Reason]


class Recount(Struct, array_like=True):
    """A pass over the replies, in order of id, that counts them from another time."""

    old_start: int | None
    new_start: int
    after: str = ""  # the last reply that it has reached


class Thread(Struct, array_like=True):
    source: StoredPost | None = None
    start: int | None = None  # the source's time
    deleted: bool = False
    intervals: dict[int, Interval] = {}  # by the first checkpoint that counts them
    findings: dict[str, bytes] = {}  # by id, as JSON
    revisions: dict[int, int] = {}  # the last one published for each as_of
    stale_from: int = -END_OF_TIME  # verdicts from this as_of on are unpublished or out of date
    recount: Recount | None = None
    # Replies whose children may be at a wrong depth, each with the last child that is put right.
    relinking: dict[str, str] = {}

    @property
    def is_settled(self) -> bool:
        """Say whether the intervals are right. Until they are, the thread's verdicts wait."""
        return not (self.recount or self.relinking)

    def start_for(self, reply_id: str) -> int | None:
        """Return the time from which the intervals count this reply, if they count it."""
        if self.recount is None:
            return self.start
        return self.recount.new_start if reply_id <= self.recount.after else self.recount.old_start

    def invalidate(self, as_of: int = -END_OF_TIME) -> None:
        self.stale_from = min(self.stale_from, as_of)


class Setup(Struct):
    """What the sums depend on. State that was built with another setup cannot be continued."""

    format: int
    encoder: str
    depth_levels: int
    checkpoints: list[int]
    partitions: int = 1


class PartitionHead(Struct):
    setup: Setup
    commits: int = 0
    has_outbox: bool = False
    offsets: dict[str, int] = {}  # for each topic, the next one to read
    # For each topic, the last record's offset and the latest time that the broker gave any.
    anchors: dict[str, tuple[int, int]] = {}
