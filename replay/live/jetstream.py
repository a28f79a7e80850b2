"""Staying connected to Jetstream, and knowing where to take it up again."""

import asyncio
import logging
import random
from collections.abc import AsyncGenerator
from dataclasses import dataclass

import aiohttp
from yarl import URL

from model import times
from model.messages import MAX_MESSAGE_BYTES
from replay.formats.bluesky import COLLECTION

_OVERLAP = 5 * times.SECOND  # events do not come quite in the order of their times
_REACH = 36 * times.HOUR
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 30
_SILENCE_SECONDS = 60  # the whole network is never so quiet

log = logging.getLogger(__name__)


@dataclass
class Cursor:
    """The last event that was taken. A `seq` holds only on the server that gave it."""

    url: str
    seq: int | None = None
    seen: int | None = None


async def frames(session: aiohttp.ClientSession, cursor: Cursor) -> AsyncGenerator[bytes]:
    """Yield frames for ever. Each connection begins at the cursor, which the caller moves."""
    url, wait, troubled = URL(cursor.url), _FIRST_WAIT, False
    is_v2 = "/xrpc/" in url.path
    while True:
        before = cursor.seq, cursor.seen
        query: dict[str, str | int] = {
            "collections" if is_v2 else "wantedCollections": COLLECTION,
            "maxMessageSizeBytes": MAX_MESSAGE_BYTES,
        }
        if is_v2 and cursor.seq is not None:
            query["cursor"] = cursor.seq
        elif cursor.seen:
            query["cursor"] = cursor.seen - _OVERLAP
        if cursor.seen and cursor.seen < times.now() - _REACH and not troubled:
            log.warning("Jetstream keeps about 36 hours. Posts and deletions before that are lost.")
        try:
            async with session.ws_connect(
                url.update_query(query),
                protocols=["xrpc.v1.json"] if is_v2 else [],
                max_msg_size=0,  # a limit would end each connection at the same frame
                decode_text=False,
                timeout=aiohttp.ClientWSTimeout(ws_receive=_SILENCE_SECONDS, ws_close=1),
            ) as socket:
                log.info("Connected to %s", url.host)
                async for message in socket:
                    if message.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                        yield message.data
            cause = "it closed the connection"
        except aiohttp.WSServerHandshakeError as error:
            cause = f"HTTP {error.status}"
            if error.status == 400:
                cursor.seq = None  # too old. A time is moved up to the oldest event instead
        except (aiohttp.ClientError, OSError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
        troubled = before == (cursor.seq, cursor.seen)
        wait = min(2 * wait, _LONGEST_WAIT) if troubled else _FIRST_WAIT
        log.warning("No Jetstream at %s (%s). Trying again in %.1f s.", url.host, cause, wait)
        await asyncio.sleep(wait * random.uniform(0.8, 1))
