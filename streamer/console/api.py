"""The HTTP interface for threads, their verdicts and their posts."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from http import HTTPStatus
from io import StringIO
from typing import Annotated, Literal

from fastapi import APIRouter, Header, HTTPException, Query, Request
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field

from model.messages import LIVE, Stance, StancedPost, Verdict
from model.resolutions import Resolution, standing
from replay.claimreview import as_claimreview
from streamer.console.desk import Desk
from streamer.console.filters import Filter
from streamer.console.queries import Found
from streamer.output.views import VERDICT_COLUMNS, VERDICTS
from streamer.output.writers import CsvWriter

_EVENTS_AT_ONCE = 200
_POLL_SECONDS = 0.05
_RETRY_MILLISECONDS = 1000

Limit = Annotated[int, Field(ge=1, le=1000)]
Offset = Annotated[int, Field(ge=0, le=2**53)]
FeedName = Annotated[
    str | None, Query(description="Unless set: the live feed, or else the latest replay.")
]


class Listing(Filter):
    limit: Limit = 50
    offset: Offset = 0


class Export(Filter):
    format: Literal["csv", "json"] = "json"
    thread_id: str | None = Field(None, description="Export this thread's verdicts instead.")


class Page(BaseModel):
    total: int
    next: str | None = Field(description="The next page's path and query, if there is one.")


class ThreadPage(Page):
    threads: list[Verdict] = Field(description="Each thread's current verdict.")


class ReplyPage(Page):
    replies: list[StancedPost]


class ResolutionPage(Page):
    resolutions: list[Resolution]


class Thread(BaseModel):
    verdict: Verdict = Field(description="The current one.")
    history: list[Verdict] = Field(description="The last revision of each, the earliest first.")


def reading_routes(desk: Desk) -> APIRouter:
    router, queries = APIRouter(prefix="/api"), desk.queries

    def find(thread_id: str, feed: str | None) -> Found:
        if found := queries.find(thread_id, feed):
            return found
        raise HTTPException(HTTPStatus.NOT_FOUND, "No such thread has a verdict.")

    @router.get("/threads")
    def threads(request: Request, listing: Annotated[Listing, Query()]) -> ThreadPage:
        """The queue: each thread's current verdict."""
        total, page = queries.page(listing, listing.limit, listing.offset)
        after = _next(request, listing.offset + listing.limit, total)
        return ThreadPage(total=total, next=after, threads=[*queries.current(page).values()])

    @router.get("/threads/{thread_id:path}")
    def thread(thread_id: str, feed: FeedName = None) -> Thread:
        """One thread's verdicts."""
        history = queries.history(find(thread_id, feed).n)
        if not history or history[-1].deleted:
            raise HTTPException(HTTPStatus.NOT_FOUND, "The thread's source was deleted.")
        return Thread(verdict=history[-1], history=history)

    @router.get("/replies")
    def replies(
        request: Request,
        thread_id: str,
        feed: FeedName = None,
        stance: Stance | None = None,
        limit: Limit = 100,
        offset: Offset = 0,
    ) -> ReplyPage:
        """One thread's replies with their stances, the earliest first."""
        n = find(thread_id, feed).n
        total = sum(count for of, count in queries.reply_counts(n).items() if stance in (None, of))
        page = queries.replies(n, stance, limit, offset)
        return ReplyPage(total=total, next=_next(request, offset + limit, total), replies=page)

    @router.get("/resolutions")
    def resolutions(
        request: Request,
        feed: str = "",
        history: Annotated[bool, Query(description="Every version, withdrawals too.")] = False,
        limit: Limit = 100,
        offset: Offset = 0,
    ) -> ResolutionPage:
        """The resolutions that stand."""
        versions = desk.ledger.resolutions(feed or None)
        listed = versions if history else standing(versions)
        after, page = _next(request, offset + limit, len(listed)), listed[offset : offset + limit]
        return ResolutionPage(total=len(listed), next=after, resolutions=page)

    @router.get("/claimreview")
    def claimreview(feed: str = LIVE) -> list[dict[str, object]]:
        """A feed's resolutions as ClaimReview, in JSON-LD."""
        return [as_claimreview(each) for each in standing(desk.ledger.resolutions(feed))]

    @router.get("/export")
    def export(asked: Annotated[Export, Query()]) -> StreamingResponse:
        """The current verdicts of all threads that match, as a CSV file or a JSON array."""
        chunks: Iterable[list[Verdict]] = queries.everything(asked)
        if asked.thread_id:
            chunks = [queries.history(find(asked.thread_id, asked.feed).n)]
        name = f"rumorwatch-{'thread' if asked.thread_id else 'queue'}.{asked.format}"
        return StreamingResponse(
            _as_csv(chunks) if asked.format == "csv" else _as_json(chunks),
            media_type="text/csv" if asked.format == "csv" else "application/json",
            headers={"Content-Disposition": f'attachment; filename="{name}"'},
        )

    @router.get("/verdicts/stream", response_class=EventSourceResponse)
    async def stream(
        feed: str = "",
        thread_id: str = "",
        from_start: Annotated[bool, Query(description="Begin with the oldest one kept.")] = False,
        last_event_id: Annotated[str | None, Header()] = None,
    ) -> AsyncIterator[ServerSentEvent]:
        """Verdicts as they come, as server-sent events. An unknown id resumes from the start."""
        epoch, last = await asyncio.to_thread(queries.log_end)
        if last_event_id or from_start:
            given, _, number = (last_event_id or "").partition("-")
            last = int(number) if given == epoch and number.isdecimal() and len(number) < 19 else 0
        # With an id at once, a client that is cut off before its first verdict misses none.
        yield ServerSentEvent(id=f"{epoch}-{last}", retry=_RETRY_MILLISECONDS)
        # Each client reads the file at its own pace, so nothing is queued for a slow one.
        while not desk.closing.is_set():
            version = queries.version
            rows = await asyncio.to_thread(queries.log, last, _EVENTS_AT_ONCE)
            for last, of_feed, of_thread, verdict in rows:
                if feed in ("", of_feed) and thread_id in ("", of_thread):
                    yield ServerSentEvent(id=f"{epoch}-{last}", raw_data=verdict)
            while not rows and version == queries.version and not desk.closing.is_set():
                await asyncio.sleep(_POLL_SECONDS)

    return router


def _next(request: Request, offset: int, total: int) -> str | None:
    url = request.url.remove_query_params("token").include_query_params(offset=offset)
    return f"{url.path}?{url.query}" if offset < total else None


def _as_csv(chunks: Iterable[list[Verdict]]) -> Iterator[str]:
    # Without the mark, Excel reads the file in the system's own encoding.
    yield "\N{BYTE ORDER MARK}" + ",".join(VERDICT_COLUMNS) + "\r\n"
    for verdicts in chunks:
        text = StringIO()
        CsvWriter(text, has_header=True)([VERDICTS.csv(verdict) for verdict in verdicts])
        yield text.getvalue()


def _as_json(chunks: Iterable[list[Verdict]]) -> Iterator[bytes]:
    yield b"["
    for number, verdicts in enumerate(filter(None, chunks)):
        yield b",\n" * bool(number) + b",\n".join(map(VERDICTS.json, verdicts))
    yield b"]\n"
