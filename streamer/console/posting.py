"""Taking posts and resolutions over HTTP."""

import asyncio
import codecs
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import from_json, to_json

from model import times
from model.errors import BadMessageError, UserError
from model.messages import (
    EXCERPT_BYTES,
    LIVE,
    Post,
    check_live_age,
    parse_object,
    validate,
    whole_characters,
)
from model.resolutions import Resolution, stamp
from streamer.console.desk import Desk
from streamer.console.readmodel import News, Rejected

_MAX_BYTES = 10 * 1024 * 1024
# Each refusal costs more than the two bytes that can cause it, so their number has a limit too.
_MAX_POSTS = 200_000

Parse = Callable[[dict[str, Any]], Post | Resolution]


class Refusal(BaseModel):
    index: int = Field(description="Its place in the array, from 0.")
    reason: str


class Receipt(BaseModel):
    accepted: int
    rejected: list[Refusal]


def _array_of(kind: type[BaseModel]) -> dict[str, Any]:
    schema = {"type": "array", "items": kind.model_json_schema()}
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    responses = {
        400: {"description": "The body is no JSON array."},
        413: {"description": "The body is over 10 MiB."},
        422: {"description": "Some were rejected, and the others stored.", "model": Receipt},
        503: {"description": "They may not have been stored. Send them again."},
    }
    return {"status_code": 202, "responses": responses, "openapi_extra": {"requestBody": body}}


def posting_routes(desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/api")

    async def take(request: Request, response: Response, parse: Parse) -> Receipt:
        body, place = await _body(request), f"POST {request.url.path}"
        accepted, rejected = await asyncio.to_thread(_sorted_out, body, parse, place)
        if rejected:
            response.status_code = HTTPStatus.UNPROCESSABLE_ENTITY
            await asyncio.to_thread(desk.model.take, News(rejections=[*rejected.values()]))
        try:
            await desk.inbox.send(accepted)
        except UserError as error:
            raise HTTPException(503, f"{error} Send them again.", {"Retry-After": "5"}) from None
        refusals = [Refusal(index=index, reason=each.reason) for index, each in rejected.items()]
        return Receipt(accepted=len(accepted), rejected=refusals)

    def resolution(record: dict[str, Any]) -> Resolution:
        given = validate(Resolution, record | {"feed": record.get("feed") or desk.feed})
        given.revision = stamp()
        if not given.withdrawn:
            if given.feed == LIVE and times.to_micros(given.at) > times.now() + times.HOUR:
                raise BadMessageError("resolved_at: it is over an hour ahead of the live feed.")
            desk.ledger.check_would_stand(given)
        return given

    @router.post("/posts", **_array_of(Post))
    async def posts(request: Request, response: Response) -> Receipt:
        """Add posts to the live feed. It answers once they are stored, and a repeat counts once."""
        return await take(request, response, _live_post)

    @router.post("/resolutions", **_array_of(Resolution))
    async def resolutions(request: Request, response: Response) -> Receipt:
        """Add, correct or withdraw resolutions. It answers once they are stored."""
        return await take(request, response, resolution)

    return router


def _live_post(record: dict[str, Any]) -> Post:
    post = validate(Post, record)
    if post.feed != LIVE:
        raise BadMessageError("feed: only `live` is taken over HTTP. Replay other feeds.")
    check_live_age(post, times.now())
    return post


async def _body(request: Request) -> bytes:
    # The framework's own limit would not say what the limit is.
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    if declared <= _MAX_BYTES:
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MAX_BYTES:
                break
    if max(declared, len(body)) > _MAX_BYTES:
        raise HTTPException(413, "Over the limit of 10 MiB for a request. Send it in parts.")
    return bytes(body)


def _sorted_out(
    body: bytes, parse: Parse, place: str
) -> tuple[list[Post | Resolution], dict[int, Rejected]]:
    try:
        records = from_json(whole_characters(body.removeprefix(codecs.BOM_UTF8)))
    except ValueError as error:
        raise HTTPException(400, f"Send a JSON array, in UTF-8: {error}.") from None
    if not isinstance(records, list):
        raise HTTPException(400, "Send a JSON array, even for one: [{…}].")
    if len(records) > _MAX_POSTS:
        raise HTTPException(413, f"Over the limit of {_MAX_POSTS:,} items for a request.")
    accepted, rejected = [], {}
    for index, raw in enumerate(map(to_json, records)):
        try:
            accepted.append(parse(parse_object(raw)))
        except BadMessageError as error:
            excerpt = raw[:EXCERPT_BYTES].decode(errors="replace")
            rejected[index] = Rejected(place, str(error), excerpt)
    return accepted, rejected
