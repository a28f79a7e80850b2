"""Publishing a replay: its posts, and the ticks that drive its clock."""

import asyncio
from collections.abc import Iterable, Iterator

from model.messages import Post, Tick
from model.times import from_micros
from replay.kafka import Kafka, Outgoing, send_all
from replay.pacing import Step


def outgoing(kafka: Kafka, posts: Iterable[Post]) -> list[Outgoing]:
    return [Outgoing(kafka.topic("posts"), post.thread_id, post.to_json()) for post in posts]


async def publish(kafka: Kafka, feed: str, steps: Iterator[Step]) -> None:
    partitions = await kafka.create_topics()
    topic = kafka.topic("posts")
    async with kafka.producer() as producer:
        while step := await asyncio.to_thread(next, steps, None):
            tick = Tick(feed=feed, tick=from_micros(step.clock)).model_dump_json()
            ticks = [Outgoing(topic, None, tick.encode(), each) for each in range(partitions)]
            await send_all(producer, outgoing(kafka, step.posts) + ticks)
