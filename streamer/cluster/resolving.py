"""Publishing resolutions, and finding out what `resolve` needs to write one."""

from collections.abc import Iterable
from functools import partial

from aiokafka import TopicPartition

from model.errors import UserError
from model.messages import LIVE, Post, Verdict, validate
from model.resolutions import Act, Resolution, parse_act, stamp, standing
from replay.kafka import Kafka, Outgoing, partition_of, send_all
from streamer.cluster.subscriber import parsed, so_far


def outgoing(kafka: Kafka, message: Post | Act) -> Outgoing:
    if isinstance(message, Post):
        return Outgoing(kafka.topic("posts"), message.thread_id, message.to_json())
    return Outgoing(kafka.topic("resolutions"), message.thread_id or message.id, message.to_json())


async def publish(kafka: Kafka, resolutions: Iterable[Resolution]) -> None:
    """Each is sent as a later revision than any before, so that an edited file corrects."""
    await kafka.create_topics()
    resolutions = sorted(resolutions, key=lambda each: each.rank)
    for revision, resolution in enumerate(resolutions, stamp()):
        resolution.revision = revision
    async with kafka.producer() as producer:
        await send_all(producer, (outgoing(kafka, each) for each in resolutions))


async def current_verdict(kafka: Kafka, thread_id: str, feed: str | None) -> Verdict:
    """Without a feed, it is the live thread's, or else the latest replay's."""
    await kafka.create_topics()
    partition = partition_of(thread_id, len(await kafka.places("verdicts")))
    current: dict[str, Verdict] = {}
    async with kafka.consumer() as consumer:
        consumer.assign([TopicPartition(kafka.topic("verdicts"), partition)])
        async for records in so_far(consumer):
            own = (record for record in records if record.key == thread_id.encode())
            for verdict in parsed(partial(validate, Verdict), own):
                versions = verdict, current.get(verdict.feed, verdict)
                current[verdict.feed] = max(versions, key=lambda v: (v.as_of, v.revision))
    found = current.get(feed or (LIVE if LIVE in current else next(reversed(current), LIVE)))
    if found is None or found.deleted:
        cause = "was deleted" if found else f"has no verdict in {kafka.topic('verdicts')}"
        raise UserError(f"the thread {thread_id} {cause}. Check its id, --feed and --namespace.")
    return found


async def resolutions_of(kafka: Kafka, feed: str, thread_id: str) -> list[Resolution]:
    """Return a thread's resolutions that have not been withdrawn."""
    versions = []
    async with kafka.consumer(kafka.topic("resolutions")) as consumer:
        async for records in so_far(consumer):
            versions += [
                r
                for r in parsed(parse_act, records)
                if r.feed == feed and isinstance(r, Resolution)
            ]
    return [each for each in standing(versions) if each.thread_id == thread_id]
