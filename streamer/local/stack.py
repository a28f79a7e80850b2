"""Everything that `up` runs."""

import asyncio
import logging

from model.bundle import Bundle
from model.devices import choose_device
from replay.authorities import read_authorities
from streamer.cluster.connect import kafka_of
from streamer.console.address import listen
from streamer.local.services import LOOPBACK, is_listening, start_kafka, start_redis
from streamer.local.supervisor import Supervisor
from streamer.settings import Settings
from streamer.stores.redis import RedisStore

log = logging.getLogger(__name__)


def start_stack(
    supervisor: Supervisor, settings: Settings, kafka_port: int, redis_port: int, *, console: bool
) -> None:
    """Start each service that has no address and is not running yet, then the engine."""
    # Checked here, a mistake is reported once, and not again by each child.
    Bundle.open(settings.model)
    choose_device(settings.device)
    read_authorities(settings.authorities)
    if console:
        with listen(settings) as listener:
            settings.port = listener.getsockname()[1]
    if settings.redis is None:
        settings.redis = f"redis://{LOOPBACK}:{redis_port}"
        if not is_listening(redis_port):
            start_redis(supervisor, settings.home, redis_port)
        log.info("Redis is at %s", settings.redis)
    RedisStore(settings.redis, settings.namespace).close()
    if settings.kafka is None:
        settings.kafka = f"{LOOPBACK}:{kafka_port}"
        if not is_listening(kafka_port):
            start_kafka(supervisor, settings.home, settings.cache_dir, kafka_port)
        log.info("Kafka is at %s", settings.kafka)
    asyncio.run(kafka_of(settings).create_topics())
    if console:  # first, since on its first start it takes what is published already for no news
        supervisor.start_roles(settings, "console")
    supervisor.start_engine(settings)
