"""Taking posts over HTTP."""

import asyncio
import codecs
from http import HTTPStatus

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
from streamer.console.desk import Desk
from streamer.console.readmodel import News, Rejected

_MAX_BYTES = 10 * 1024 * 1024
# Each refusal costs more than the two bytes that can cause it, so their number has a limit too.
_MAX_POSTS = 200_000
_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"type": "array", "items": Post.model_json_schema()}}
    },
}


class Refusal(BaseModel):
    index: int = Field(description="The post's place in the array, from 0.")
    reason: str


class Receipt(BaseModel):
    accepted: int
    rejected: list[Refusal]


def posting_routes(desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/api")
    responses: dict[int | str, dict[str, object]] = {
        400: {"description": "The body is no JSON array."},
        413: {"description": "The body is over 10 MiB."},
        422: {"description": "Some were rejected, and the others stored.", "model": Receipt},
        503: {"description": "They may not have been stored. Send them again."},
    }

    @router.post(
        "/posts", status_code=202, responses=responses, openapi_extra={"requestBody": _BODY}
    )
    async def posts(request: Request, response: Response) -> Receipt:
        """Add posts to the live feed. It answers once they are stored, and a repeat counts once."""
        accepted, rejected = await asyncio.to_thread(_sorted_out, await _body(request))
        if rejected:
            response.status_code = HTTPStatus.UNPROCESSABLE_ENTITY
            await asyncio.to_thread(desk.model.take, News(rejections=[*rejected.values()]))
        try:
            await desk.inbox.send(accepted)
        except UserError as error:
            detail = f"{error} Send the posts again."
            raise HTTPException(503, detail, {"Retry-After": "5"}) from None
        refusals = [Refusal(index=index, reason=each.reason) for index, each in rejected.items()]
        return Receipt(accepted=len(accepted), rejected=refusals)

    return router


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


def _sorted_out(body: bytes) -> tuple[list[Post], dict[int, Rejected]]:
    try:
        records = from_json(whole_characters(body.removeprefix(codecs.BOM_UTF8)))
    except ValueError as error:
        raise HTTPException(400, f"Send a JSON array of posts, in UTF-8: {error}.") from None
    if not isinstance(records, list):
        raise HTTPException(400, "Send a JSON array of posts, even for one: [{…}].")
    if len(records) > _MAX_POSTS:
        raise HTTPException(413, f"Over the limit of {_MAX_POSTS:,} posts for a request.")
    accepted, rejected, now = [], {}, times.now()
    for index, raw in enumerate(map(to_json, records)):
        try:
            post = validate(Post, parse_object(raw))
            if post.feed != LIVE:
                raise BadMessageError("feed: only `live` is taken over HTTP. Replay other feeds.")
            check_live_age(post, now)
            accepted.append(post)
        except BadMessageError as error:
            excerpt = raw[:EXCERPT_BYTES].decode(errors="replace")
            rejected[index] = Rejected("POST /api/posts", str(error), excerpt)
    return accepted, rejected
