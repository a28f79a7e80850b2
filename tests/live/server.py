"""Jetstream, in both wire formats, and the AppView, on loopback."""

import asyncio
import json
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from aiohttp import web

POSTS = "app.bsky.feed.post"
PATHS = {"v1": "/subscribe", "v2": "/xrpc/network.bsky.jetstream.subscribeEvents"}
RUBBISH = [
    "{oops",
    "[]",
    "7",
    '{"time_us": "soon"}',
    '{"$type": "message"}',
    b"\xff\0",
    "x" * 10**6,
]


def uri_of(name, key):
    return f"at://did:plc:{name}/{POSTS}/{key}"


def stamp(micros):
    return datetime.fromtimestamp(micros / 1e6, UTC).isoformat()


def frame(wire, seq, micros, did, kind, body):
    if wire == "v1":
        return json.dumps({"did": did, "time_us": micros, "kind": kind, kind: body})
    payload = {"$type": f"network.bsky.jetstream.subscribeEvents#{kind}", "seq": seq, "did": did}
    payload |= {"time": stamp(micros)} | (body if kind == "commit" else {kind: body})
    return json.dumps({"$type": "message", "payload": payload})


class Bluesky:
    def __init__(self):
        self.events, self.records, self.handles = [], {}, {}
        self.connections, self.requests = [], Counter()
        self.drop_every = self.oldest_seq = self.limited_until = 0
        self.sends_rubbish = self.appview_is_down = False

    def post(self, name, key, text, to=None, streamed=True, hours_ago=0, **fields):
        micros = time.time_ns() // 1000 - hours_ago * 3600 * 10**6
        record = {"text": text, "createdAt": stamp(micros), "langs": ["en"]} | fields
        if to:
            root = self.records[to].get("reply", {}).get("root", {"uri": to})
            record["reply"] = {"root": root, "parent": {"uri": to}}
        self.records[uri := uri_of(name, key)] = record
        if streamed:
            self._commit(uri, "create", record=record)
        return uri

    def delete(self, uri):
        del self.records[uri]
        self._commit(uri, "delete")

    def remove_account(self, name):
        self.emit(f"did:plc:{name}", "account", {"active": False, "status": "deleted"})

    def _commit(self, uri, operation, **fields):
        _, _, did, _, key = uri.split("/")
        self.emit(
            did, "commit", {"operation": operation, "collection": POSTS, "rkey": key} | fields
        )

    def emit(self, did, kind, body):
        self.events.append((len(self.events), time.time_ns() // 1000, did, kind, body))

    async def stream(self, request):
        wire = "v1" if request.path == PATHS["v1"] else "v2"
        assert request.query["wantedCollections" if wire == "v1" else "collections"] == POSTS
        place, cursor = len(self.events), request.query.get("cursor")
        if cursor and int(cursor) >= 10**15:
            place = sum(micros < int(cursor) for _, micros, *_ in self.events)
        elif cursor and (place := int(cursor)) < self.oldest_seq:
            return web.json_response({"error": "CursorTooOld"}, status=400)
        socket = web.WebSocketResponse(protocols=["xrpc.v1.json"])
        await socket.prepare(request)
        self.connections.append(cursor)
        with suppress(ConnectionError):
            for each in RUBBISH if self.sends_rubbish else ():
                await (socket.send_str if isinstance(each, str) else socket.send_bytes)(each)
            await self.send_events(request, socket, wire, place)
        return socket

    async def send_events(self, request, socket, wire, place):
        # Each connection gets further than the last, whatever it is asked to repeat.
        last = self.drop_every * len(self.connections)
        while request.transport:
            if place >= len(self.events):
                await asyncio.sleep(0.01)
            elif last and place >= last:
                request.transport.close()
                return
            else:
                await socket.send_str(frame(wire, *self.events[place]))
                place += 1

    async def appview(self, request):
        method, query = request.match_info["method"].rpartition(".")[2], request.query
        if self.appview_is_down:
            return web.Response(status=502)
        if time.time() < self.limited_until:
            self.requests["refused"] += 1
            return web.Response(status=429, headers={"RateLimit-Reset": str(self.limited_until)})
        self.requests[method] += 1
        if max(len(query.getall(name, ())) for name in ("actors", "uris")) > 25:
            return web.json_response({"error": "InvalidRequest"}, status=400)
        try:
            return web.json_response(getattr(self, f"_{method.lower()}")(query))
        except KeyError:
            return web.json_response({"error": "NotFound"}, status=400)

    def _resolvehandle(self, query):
        if not query["handle"].endswith(".test"):
            raise KeyError
        return {"did": "did:plc:" + query["handle"].removesuffix(".test")}

    def _getprofiles(self, query):
        return {"profiles": [*map(self._profile, query.getall("actors"))]}

    def _getposts(self, query):
        return {"posts": [self._view(uri) for uri in query.getall("uris") if uri in self.records]}

    def _getpostthread(self, query):
        return {"thread": self._node(query["uri"], 2)}

    def _getauthorfeed(self, query):
        own = [uri for uri in reversed(self.records) if f"//{query['actor']}/" in uri]
        start = int(query.get("cursor", 0))
        page = [{"post": self._view(uri)} for uri in own[start : start + 2]]
        return {"feed": page} | ({"cursor": str(start + 2)} if page else {})

    def _profile(self, did):
        return {"did": did, "handle": self.handles.get(did, did.removeprefix("did:plc:") + ".test")}

    def _replies(self, uri):
        records = [*self.records.items()]
        return [k for k, r in records if r.get("reply", {}).get("parent") == {"uri": uri}]

    def _view(self, uri):
        record, author = self.records[uri], self._profile(uri.split("/")[2])
        view = {"uri": uri, "author": author, "record": record, "indexedAt": record["createdAt"]}
        return view | {"replyCount": len(self._replies(uri))}

    def _node(self, uri, depth):
        replies = (
            {"replies": [self._node(k, depth - 1) for k in self._replies(uri)]} if depth else {}
        )
        return {"post": self._view(uri)} | replies


@contextmanager
def serving(bluesky, wire="v1"):
    """Gives `bluesky.env`, the variables that point a command at it."""
    app = web.Application()
    app.add_routes(web.get(path, bluesky.stream) for path in PATHS.values())
    app.add_routes([web.get("/xrpc/{method}", bluesky.appview)])
    loop, runner = asyncio.new_event_loop(), web.AppRunner(app, shutdown_timeout=0.1)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    address = f"127.0.0.1:{runner.addresses[0][1]}"
    bluesky.env = {
        "RUMORWATCH_JETSTREAM": f"ws://{address}{PATHS[wire]}",
        "RUMORWATCH_APPVIEW": f"http://{address}",
    }
    (thread := threading.Thread(target=loop.run_forever)).start()
    try:
        yield bluesky
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
