"""What the peer's two stages share: their messages, and how they connect."""

from datetime import datetime
from typing import Any

from msgspec import Struct
from quixstreams import Application
from quixstreams.models import Topic, TopicConfig

from streamer.settings import Settings


class Record(Struct, omit_defaults=True):
    """A post or a tick. Reading adds a post's vector, its stance and the stance's probability."""

    feed: str
    tick: datetime | None = None
    id: str = ""
    thread_id: str = ""
    parent_id: str | None = None
    created_at: datetime | None = None
    text: str = ""
    author: str | None = None
    url: str | None = None
    platform: str | None = None
    vector: bytes = b""
    stance: int = 0
    probability: float = 0


def application(settings: Settings, stage: str, **options: Any) -> Application:
    return Application(
        settings.kafka_address,
        consumer_group=f"{settings.namespace}.{stage}",
        auto_offset_reset="earliest",
        state_dir=settings.home / stage,
        consumer_poll_timeout=0.02,
        # By default a consumer whose queue was once full rests for a second.
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        loglevel="ERROR",
        **options,
    )


def topic(app: Application, settings: Settings, name: str) -> Topic:
    return app.topic(
        f"{settings.namespace}.{name}",
        value_serializer="bytes",
        value_deserializer="bytes",
        config=TopicConfig(settings.partitions, replication_factor=1),
    )
