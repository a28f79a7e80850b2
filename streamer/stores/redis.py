"""The store of cluster mode. A thread is a hash of its fields and a sorted set of its members."""

import logging
import socket
import ssl
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError
from redis.retry import Retry

from model import times
from model.errors import UserError
from streamer.engine.store import KEEP, Changes, ConflictError, Field, Group, Page

log = logging.getLogger(__name__)


class Memory(NamedTuple):
    """What Redis says of its memory. Sizes are in bytes."""

    used: int
    limit: int  # 0 if there is none
    evicted_keys: int  # since the server started


def failure_of(error: BaseException | None) -> str:
    # A pipeline's error begins with the whole command, which holds users' text.
    return f"Redis failed: {str(error).rpartition('caused error: ')[2].rstrip('.')}."


@contextmanager
def redis_errors() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise UserError(f"{failure_of(error)} Mend that, and run the command again.") from None


class RedisStore:
    def __init__(self, url: str, namespace: str) -> None:
        self._namespace = namespace
        self._address = address = urlsplit(url).netloc.rpartition("@")[2]  # without the password
        try:
            # A retry inside the client could send a transaction again without its WATCH.
            self._redis: Any = redis.Redis.from_url(
                url, socket_connect_timeout=5, socket_timeout=30, retry=Retry(NoBackoff(), 0)
            )
            self._redis.ping()
            self._answers_info = self.memory() is not None
        except (redis.RedisError, TypeError, ValueError) as error:
            raise UserError(_why_not(address, error)) from None
        if not self._answers_info:
            log.warning(
                "Redis at %s refuses INFO, so keys that it evicts would go unnoticed. "
                "Allow INFO, or make sure that maxmemory-policy is noeviction.",
                address,
            )

    def close(self) -> None:
        self._redis.close()

    def memory(self) -> Memory | None:
        """Raises `UserError` if Redis may evict keys. Returns None if it will not say."""
        # Hosted servers turn CONFIG off, but not INFO.
        try:
            memory, stats = self._redis.pipeline(False).info("memory").info("stats").execute()
        except redis.ResponseError as error:
            if isinstance(error, NoPermissionError) or "unknown command" in str(error):
                return None
            raise
        limit, policy = memory.get("maxmemory", 0), memory.get("maxmemory_policy", "noeviction")
        if limit and policy != "noeviction":
            raise UserError(
                f"Redis at {self._address} has maxmemory-policy {policy}, so it would drop threads "
                "when it is full, and their counts would be wrong. Set it to noeviction."
            )
        return Memory(memory.get("used_memory", 0), limit, stats.get("evicted_keys", 0))

    def try_writing(self) -> None:
        """It changes nothing, since the key never exists."""
        self._redis.set(self._key(0, b"absent"), b"", xx=True)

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

    def members(self, partition: int, pages: Sequence[Page]) -> list[list[bytes]]:
        pipe = self._redis.pipeline(transaction=False)
        for group, limit, after in pages:
            key, prefix = self._key(partition, b"members", group.thread), _prefix(group)
            pipe.zrangebylex(key, b"(" + prefix + after, b"(" + prefix + b"\xff", 0, limit)
        return [
            [member[len(_prefix(page.group)) :] for member in members]
            for page, members in zip(pages, pipe.execute(), strict=True)
        ]

    def due(self, partition: int, feed: str, until: int, limit: int) -> list[str]:
        key = self._key(partition, b"due", feed.encode())
        return [raw.decode() for raw in self._redis.zrangebyscore(key, "-inf", until, 0, limit)]

    def commit(self, partition: int, expected_head: bytes | None, changes: Changes) -> None:
        head, outbox, evicted = (self._key(partition, k) for k in (b"head", b"outbox", b"evicted"))
        with self._redis.pipeline() as pipe:
            pipe.watch(head)
            stored_head, evicted_before = pipe.mget(head, evicted)
            if stored_head != expected_head:
                raise ConflictError
            # When Redis is full it refuses the whole transaction, and never stops halfway.
            pipe.multi()
            pipe.mset({head: changes.head, outbox: changes.outbox})
            if memory := self._answers_info and self.memory():
                self._check_nothing_evicted(evicted_before, memory)
                pipe.set(evicted, memory.evicted_keys)
            self._write(pipe, partition, changes)
            try:
                pipe.execute()
            except redis.WatchError:
                raise ConflictError from None

    def expire(self, partition: int) -> None:
        """Redis does so itself."""

    def _check_nothing_evicted(self, before: bytes | None, memory: Memory) -> None:
        """The policy may have been another for a while, between two commits."""
        if before is not None and memory.evicted_keys > int(before):
            raise UserError(
                f"Redis at {self._address} has evicted keys, so counts may be wrong. Keep its "
                "maxmemory-policy at noeviction, stop the agents and workers, and run "
                "`rumorwatch rebuild`."
            )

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


def _why_not(address: str, error: Exception) -> str:
    cause = error.__context__
    if isinstance(error, TypeError):
        option = str(error).rpartition(" ")[2]
        return f"RUMORWATCH_REDIS has an unknown option, {option}. Those for TLS need rediss://."
    if isinstance(error, ValueError):
        return f"RUMORWATCH_REDIS has a bad option: {error}"
    if isinstance(cause, FileNotFoundError):
        return "RUMORWATCH_REDIS names a certificate or key that does not exist."
    if isinstance(error, redis.AuthenticationError | redis.ResponseError):
        return f"Redis at {address} refuses us: {error} Check RUMORWATCH_REDIS."
    if isinstance(error, redis.BusyLoadingError):
        return f"no Redis at {address} yet: it is loading its data. Try again in a moment."
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"Redis at {address} has a certificate that cannot be trusted: "
            f"{cause.verify_message.rstrip('.')}. Check the host's name, and end RUMORWATCH_REDIS "
            "with ?ssl_ca_certs=FILE, the certificate of whoever signed it."
        )
    if isinstance(cause, ConnectionRefusedError | socket.gaierror):
        return (
            f"no Redis at {address}. Start one with `rumorwatch services`, or set RUMORWATCH_REDIS."
        )
    return (
        f"no Redis at {address} answers: {str(error).rstrip('.')}. Check RUMORWATCH_REDIS, which "
        "begins with rediss:// for TLS and redis:// without."
    )


def _prefix(group: Group) -> bytes:
    return len(group.name).to_bytes(2) + group.name
