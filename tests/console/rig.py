"""A running console as its users meet it, a webhook's receiver, and verdicts to fill one with."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import mkdtemp

import httpx2

from model.messages import Source, StancedPost, Verdict
from tests.helpers import START, at, background, wait_for_line

RUMOUR = "BREAKING: unconfirmed reports that the dam has burst and police are evacuating the town"


class Console(httpx2.Client):
    def __init__(self, process, log):
        wait_for_line(process, log, "The console is at")
        self.process, self.log = process, log
        self.url = re.search(r"The console is at (http://[^/\s]+)", log.read_text())[1]
        super().__init__(base_url=self.url, timeout=120)

    def add(self, *posts):
        response = self.post("/api/posts", json=[json.loads(each.to_json()) for each in posts])
        assert response.status_code == 202, response.text

    def queue(self, **parameters):
        return self.get("/api/threads", params=parameters).json()["threads"]

    def events(self, count, headers=None, **parameters):
        """Return the first events that hold a verdict, each as its id and the verdict."""
        found, fields = [], {}
        with self.stream("GET", "/api/verdicts/stream", params=parameters, headers=headers) as body:
            for line in body.iter_lines():
                name, _, fields[name] = line.partition(": ")
                if not line and (data := fields.pop("data", None)):
                    found.append((fields["id"], json.loads(data)))
                if len(found) == count:
                    return found
        raise AssertionError("the stream ended")


@contextmanager
def running(folder, *arguments, env=None):
    log = Path(mkdtemp(dir=folder)) / "console.log"
    with background(arguments, log, env) as process, Console(process, log) as console:
        yield console
    assert "Traceback" not in log.read_text()


@contextmanager
def receiver():
    """Keeps what it is sent in `taken`, while `status` is 200, and otherwise in `refused`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])), server.status
            (server.taken if status == 200 else server.refused).append(json.loads(body))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.taken, server.refused = 200, [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook-secret"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def verdict(thread="s", minutes=0, revision=0, text="a claim", source=None, **fields):
    given = {
        "feed": "live",
        "thread_id": thread,
        "as_of": at(minutes),
        "checkpoint_minutes": minutes,
        "revision": revision,
        "leaning": "false",
        "probabilities": {"true": 0.2, "false": 0.5, "unverified": 0.3},
        "label": None,
        "basis": "crowd",
        "priority": 0.5,
        "replies": 0,
        "stances": {"support": 0, "deny": 0, "query": 0, "comment": 0},
        "source": Source(**{"text": text, "created_at": START} | (source or {})),
        "reasons": [],
        "model": "test",
    }
    return Verdict(**given | fields)


def stanced(post, stance="comment"):
    return StancedPost(**vars(post) | {"stance": stance, "probabilities": {stance: 1}})
