"""The store of cluster mode. A thread is a hash of its fields and a sorted set of its members."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from model import times
from model.errors import UserError
from streamer.engine.store import KEEP, Changes, ConflictError, Field, Group


class RedisStore:
    def __init__(self, url: str, namespace: str) -> None:
        self._namespace = namespace
        # A retry inside the client could send a transaction again without its WATCH.
        self._redis: Any = redis.Redis.from_url(
            url, socket_connect_timeout=5, socket_timeout=30, retry=Retry(NoBackoff(), 0)
        )
        try:
            self._redis.ping()
        except redis.RedisError as error:
            address = urlsplit(url).netloc.rpartition("@")[2]  # without the password
            if isinstance(error, redis.AuthenticationError | redis.ResponseError):
                raise UserError(
                    f"Redis at {address} refuses us: {error} Check RUMORWATCH_REDIS."
                ) from None
            raise UserError(
                f"no Redis at {address}. "
                "Start one with `rumorwatch services`, or set RUMORWATCH_REDIS."
            ) from None

    def close(self) -> None:
        self._redis.close()

    def drop_namespace(self) -> None:
        for key in self._redis.scan_iter(f"{{{self._namespace}:*", count=1000):
            self._redis.unlink(key)

    def head(self, partition: int) -> bytes | None:
        head: bytes | None = self._redis.get(self._key(partition, b"head"))
        return head

    def outbox(self, partition: int) -> bytes:
        return self._redis.get(self._key(partition, b"outbox")) or b""

    def get(self, partition: int, fields: Sequence[Field]) -> list[bytes | None]:
        names = defaultdict(list)
        for thread, name in fields:
            names[thread].append(name)
        pipe = self._redis.pipeline(transaction=False)
        for thread in names:
            pipe.hmget(self._key(partition, b"fields", thread), names[thread])
        values = dict(zip(names, map(iter, pipe.execute()), strict=True))
        return [next(values[thread]) for thread, _ in fields]

    def get_all(self, partition: int, threads: Sequence[bytes]) -> list[dict[bytes, bytes]]:
        pipe = self._redis.pipeline(transaction=False)
        for thread in threads:
            pipe.hgetall(self._key(partition, b"fields", thread))
        return list(pipe.execute())

    def members(
        self, partition: int, groups: Sequence[tuple[Group, int | None]]
    ) -> list[list[bytes]]:
        pipe = self._redis.pipeline(transaction=False)
        for group, limit in groups:
            key, prefix = self._key(partition, b"members", group.thread), _prefix(group)
            pipe.zrangebylex(key, b"[" + prefix, b"(" + prefix + b"\xff", 0, limit or -1)
        return [
            [member[len(_prefix(group)) :] for member in members]
            for (group, _), members in zip(groups, pipe.execute(), strict=True)
        ]

    def due(self, partition: int, feed: str, until: int, limit: int) -> list[str]:
        key = self._key(partition, b"due", feed.encode())
        return [raw.decode() for raw in self._redis.zrangebyscore(key, "-inf", until, 0, limit)]

    def commit(self, partition: int, expected_head: bytes | None, changes: Changes) -> None:
        head = self._key(partition, b"head")
        with self._redis.pipeline() as pipe:
            pipe.watch(head)
            if pipe.get(head) != expected_head:
                raise ConflictError
            pipe.multi()
            pipe.mset({head: changes.head, self._key(partition, b"outbox"): changes.outbox})
            self._write(pipe, partition, changes)
            try:
                pipe.execute()
            except redis.WatchError:
                raise ConflictError from None

    def _write(self, pipe: Any, partition: int, changes: Changes) -> None:
        for thread in changes.erased:
            pipe.unlink(*(self._key(partition, kind, thread) for kind in (b"fields", b"members")))

        hashes: dict[bytes, dict[bytes, bytes]] = defaultdict(dict)
        for (thread, name), value in changes.fields.items():
            hashes[thread][name] = value
        # A score of None removes the member.
        sets: dict[bytes, dict[bytes, int | None]] = {
            self._key(partition, b"members", thread): {} for thread in hashes
        }
        for group, members in changes.members.items():
            scores = sets.setdefault(self._key(partition, b"members", group.thread), {})
            scores |= {_prefix(group) + m: 0 if keep else None for m, keep in members.items()}
        for (feed, thread_id), at in changes.due.items():
            sets.setdefault(self._key(partition, b"due", feed.encode()), {})[thread_id.encode()] = (
                at
            )

        expiry = (times.now() + KEEP) // times.SECOND
        for thread, values in hashes.items():
            key = self._key(partition, b"fields", thread)
            pipe.hset(key, mapping=values).expireat(key, expiry)
        for key, scores in sets.items():
            if added := {member: score for member, score in scores.items() if score is not None}:
                pipe.zadd(key, added)
            if removed := scores.keys() - added.keys():
                pipe.zrem(key, *removed)
            pipe.expireat(key, expiry)

    def _key(self, partition: int, *parts: bytes) -> bytes:
        # The braces are a hash tag: all of a partition's keys can be in one transaction.
        return b":".join([f"{{{self._namespace}:{partition}}}".encode(), *parts])


def _prefix(group: Group) -> bytes:
    return len(group.name).to_bytes(2) + group.name
