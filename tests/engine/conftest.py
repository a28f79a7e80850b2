from contextlib import closing

import pytest

from streamer.stores.redis import RedisStore
from streamer.stores.sqlite import SqliteStore


@pytest.fixture(params=["sqlite", pytest.param("redis", marks=pytest.mark.redis)])
def store(request, namespace):
    if request.param == "sqlite":
        opened = SqliteStore()
    else:
        opened = RedisStore(request.getfixturevalue("redis_url"), namespace)
    with closing(opened):
        yield opened
