"""Threads with what is known of their truth, for training and evaluation."""

from collections.abc import Iterable

from pydantic import BaseModel

from model.messages import Post, Veracity

UNKNOWN_EVENT = "unknown"


class LabelledThread(BaseModel):
    """A thread's posts, with their gold stances where there are any."""

    id: str
    event: str
    split: str | None = None
    veracity: Veracity | None = None  # None for a thread that is no rumour
    posts: list[Post]

    @property
    def source(self) -> Post:
        return next(post for post in self.posts if post.is_source)

    def posts_without_stances(self) -> list[Post]:
        return [
            post.model_copy(update={"stance": None}) if post.stance else post for post in self.posts
        ]


def merge(threads: Iterable[LabelledThread]) -> list[LabelledThread]:
    """Make one of the copies that overlapping corpora have. The first copy's labels win."""
    merged: dict[str, LabelledThread] = {}
    for thread in threads:
        if first := merged.get(thread.id):
            posts = {post.id: post for post in first.posts}
            posts |= {p.id: p for p in thread.posts if p.id not in posts or not posts[p.id].stance}
            merged[thread.id] = first.model_copy(update={"posts": list(posts.values())})
        else:
            merged[thread.id] = thread
    return list(merged.values())
