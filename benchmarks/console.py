"""How fast a full console answers: `python -m benchmarks.console [SOURCE]`. It needs Chromium."""

import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import httpx2
import typer
from playwright.sync_api import Page, sync_playwright

from benchmarks.stopwatch import COMMAND
from model.messages import Verdict
from streamer.console.database import Database
from streamer.console.readmodel import News, ReadModel
from streamer.local.services import free_port, is_listening
from streamer.local.supervisor import Supervisor

_RUNS = 20
_THREADS_AT_ONCE = 100
_PATHS = (
    "/",
    "/?q=police",
    "/api/threads",
    "/api/threads?offset=90000",
    "/api/threads?q=the",
    "/api/threads?q=police+hostage",
    "/api/threads?q=pangolin",
    "/api/threads?feed=stored&unresolved=true&hours=24000&order=newest",
    "/api/threads/t0",
    "/api/replies?thread_id=t0",
    "/api/resolutions",
    "/api/claimreview",
    "/api/export?thread_id=t0",
    "/api/export?q=police+hostage&format=csv",
    "/thread?id=t0",
    "/claims",
    "/system",
    "/healthz",
    "/metrics",
)
_POSTS_AT_ONCE = (1, 100, 1000)


def fill(folder: Path, source: str, threads: int) -> None:
    """Store the source's threads, with all their verdicts, again and again under new ids."""
    histories = defaultdict(list)
    for line in subprocess.check_output([*COMMAND, "score", source]).splitlines():
        verdict = Verdict.model_validate_json(line)
        histories[verdict.thread_id].append(verdict)
    copies = (
        [each.model_copy(update={"thread_id": f"t{n}", "feed": "stored"}) for each in history]
        for n, history in zip(range(threads), cycle(histories.values()))
    )
    folder.mkdir(parents=True)
    start, stored = time.perf_counter(), 0
    with closing(Database(folder / "console.sqlite")) as database:
        while verdicts := [
            each for history in islice(copies, _THREADS_AT_ONCE) for each in history
        ]:
            ReadModel(database).take(News(verdicts))
            stored += len(verdicts)
    rate, size = stored / (time.perf_counter() - start), (folder / "console.sqlite").stat().st_size
    print(f"{threads:,} threads, {stored:,} verdicts: {rate:,.0f} a second, {size / 1e6:,.0f} MB")


def report(name: str, action: Callable[[], object]) -> None:
    milliseconds = []
    for _ in range(_RUNS):
        time.sleep(0.3)
        start = time.perf_counter()
        action()
        milliseconds.append(1000 * (time.perf_counter() - start))
    median, worst = statistics.median(milliseconds), max(milliseconds)
    print(f"{name}: {median:.0f} ms, at worst {worst:.0f}", flush=True)


def time_the_stream(client: httpx2.Client) -> None:
    with client.stream("GET", "/api/verdicts/stream?from_start=true") as response:
        next(line for line in response.iter_lines() if line.startswith("data:"))


def time_posting(client: httpx2.Client) -> None:
    names = (f"sent{number}" for number in count())

    def post(posts: int) -> None:
        ids, at = list(islice(names, posts)), time.time()
        sent = [
            {"id": n, "thread_id": ids[0], "created_at": at, "text": f"Is {n} so?"} for n in ids
        ]
        client.post("/api/posts", json=sent).raise_for_status()

    def resolve() -> None:
        name, at = next(names), time.time()
        sent = {"id": name, "claim": f"{name} is so", "label": "true", "resolved_at": at}
        client.post("/api/resolutions", json=[sent]).raise_for_status()

    for posts in _POSTS_AT_ONCE:
        report(f"POST /api/posts with {posts:,}", partial(post, posts))
    report("POST /api/resolutions", resolve)


def time_the_screen(page: Page, client: httpx2.Client) -> None:
    numbers = count()

    def wait_for(selector: str, text: str) -> None:
        check = "([selector, text]) => document.querySelector(selector).textContent.includes(text)"
        page.wait_for_function(check, arg=[selector, text])

    def post() -> None:
        name = f"fresh{next(numbers)}"
        sent = {"id": name, "thread_id": name, "created_at": time.time(), "text": f"Is {name} so?"}
        client.post("/api/posts", json=[sent]).raise_for_status()
        wait_for(".queue", name)

    def search() -> None:
        word = next(words)
        page.get_by_label("Search").fill(word)
        wait_for(".queue", word)

    page.goto(str(client.base_url.join("/?order=newest")))
    page.wait_for_function("window.did_handshake")
    report("From posting a source to its verdict on screen", post)
    words = cycle(["fresh3", "fresh4"])
    report("From typing a search to its result on screen", search)


def main(
    source: Annotated[str, typer.Argument()] = "rumoureval2019:train", threads: int = 100_000
) -> None:
    with TemporaryDirectory() as home, Supervisor() as supervisor:
        fill(Path(home, "monitor", "bench"), source, threads)
        port = free_port()
        options = ["--home", home, "--namespace", "bench", "--port", str(port)]
        supervisor.start("the monitor", [*COMMAND, "monitor", *options])
        supervisor.wait_until(lambda: is_listening(port), "the console")
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
            client.get("/healthz")
            for path in _PATHS:
                report(path, lambda path=path: client.get(path).raise_for_status())
            report("/api/verdicts/stream, to the first verdict", partial(time_the_stream, client))
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                time_the_screen(browser.new_page(), client)
            time_posting(client)  # last, since a resolution sets the matcher to work


if __name__ == "__main__":
    typer.run(main)
