"""The paper as written: `python -m benchmarks.paper [SOURCE]`.

At each checkpoint BERT encodes the whole thread so far, and the paper's head reads the result.
No broker is in its way, and no stance is predicted. The head is untrained, which costs the same.
"""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated

import torch
import typer
from torch import Tensor
from torch.nn.functional import one_hot

from benchmarks.samples import Thread, shuffled, size, source_of, take
from model.encoders.base import Tokens
from model.encoders.network import MeanPooled, pretrained_tokenizer
from model.head import whole_head
from model.messages import STANCES, Post
from model.training.presets import PAPER
from streamer.settings import Settings

POSTS = 20  # few, since each is encoded up to 28 times


class Paper:
    def __init__(self, minutes: Sequence[int]) -> None:
        self._ages = [timedelta(minutes=each) for each in minutes]
        self._tokens = Tokens(pretrained_tokenizer(PAPER.encoder.base), PAPER.encoder)
        self._bert = MeanPooled.pretrained(PAPER.encoder.base)
        self._head = whole_head(self._bert.body.config.hidden_size, PAPER.head).eval()

    def posts_per_second(self, threads: Sequence[Thread]) -> float:
        self._probabilities(source_of(threads[0]), [])  # the first call pages the weights in
        start = time.perf_counter()
        for thread in threads:
            source = source_of(thread)
            for age in self._ages:
                so_far = (post for post in thread if post.created_at <= source.created_at + age)
                self._probabilities(source, [post for post in so_far if post is not source])
        return size(threads) / (time.perf_counter() - start)

    @torch.inference_mode()
    def _probabilities(self, source: Post, replies: Sequence[Post]) -> Tensor:
        ids = self._tokens([post.text for post in (source, *replies)])
        vectors = self._bert(*self._bert.pad(ids, max(map(len, ids))))
        given = [STANCES.index(post.stance or "comment") for post in (source, *replies)]
        stances = one_hot(torch.tensor(given), len(STANCES)).float()
        depths, deepest = {source.id: 0}, PAPER.head.depth_levels - 1
        for reply in replies:
            depths[reply.id] = min(depths.get(reply.parent_id, 0) + 1, deepest)
        levels = one_hot(torch.tensor([*depths.values()]), deepest + 1).float()
        by_stance = stances[1:].T
        summary = torch.cat([vectors[:1], by_stance @ vectors[1:]])
        return self._head(summary[None], stances[:1], (by_stance @ levels[1:])[None]).softmax(1)


def main(source: Annotated[str, typer.Argument()] = "pheme", posts: int = POSTS) -> None:
    settings = Settings.load()
    threads = take(iter(shuffled(settings.library, source)), posts)
    rate = Paper(settings.checkpoints).posts_per_second(threads)
    print(f"{size(threads):,} posts in {len(threads):,} threads: {rate:,.1f} posts/s")


if __name__ == "__main__":
    typer.run(main)
