"""An agent and a worker of our own, in a namespace that nobody else uses."""

import asyncio
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import aclosing, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from model.errors import UserError
from model.messages import Post, Verdict
from replay.ordering import Spool
from replay.pacing import paced
from replay.publisher import publish
from replay.reading import Entry
from replay.report import Report
from streamer.cluster.connect import kafka_of
from streamer.cluster.subscriber import subscribe
from streamer.local.services import free_port, start_redis
from streamer.local.supervisor import Supervisor
from streamer.settings import Settings
from streamer.stores.redis import RedisStore

_PATIENCE_SECONDS = 300


class PrivateCluster:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def replay(self, model: str, feeds: Mapping[str, Sequence[Post]]) -> list[Verdict]:
        """Replay each feed's posts, and return what the verdict topic then holds."""
        with Supervisor() as supervisor:
            supervisor.start_engine(self.settings.model_copy(update={"model": model}))
            for feed, posts in feeds.items():
                entries = (Entry(post, feed) for post in posts)
                with closing(Spool(entries, Report(), feed)) as spool:
                    asyncio.run(publish(kafka_of(self.settings), feed, paced(spool.by_time())))
            sources = sum(post.is_source for posts in feeds.values() for post in posts)
            return asyncio.run(self._collect(sources * len(self.settings.checkpoints), supervisor))

    async def _collect(self, expected: int, supervisor: Supervisor) -> list[Verdict]:
        verdicts: dict[object, Verdict] = {}
        stream = subscribe(
            kafka_of(self.settings), lambda _: True, from_start=True, idle_seconds=_PATIENCE_SECONDS
        )
        async with aclosing(stream):
            async for some in stream:
                verdicts |= {(v.feed, v.thread_id, v.as_of): v for v in some}
                if len(verdicts) == expected:
                    return list(verdicts.values())
                supervisor.check()
        raise UserError(f"only {len(verdicts)} of {expected} verdicts came. Check the broker.")


@contextmanager
def private_cluster(settings: Settings) -> Iterator[PrivateCluster]:
    """Make the namespace, with a Redis of its own if none is set, and remove both afterwards."""
    settings = settings.model_copy(update={"namespace": f"private-{secrets.token_hex(6)}"})
    kafka = kafka_of(settings)
    with TemporaryDirectory() as folder, Supervisor() as cleanup:
        asyncio.run(kafka.create_topics())
        cleanup.callback(lambda: asyncio.run(kafka.delete_topics()))
        settings.redis = settings.redis or start_redis(cleanup, Path(folder), free_port())
        store = cleanup.enter_context(closing(RedisStore(settings.redis, settings.namespace)))
        cleanup.callback(store.drop_namespace)
        yield PrivateCluster(settings)
