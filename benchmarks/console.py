"""How fast the console answers: `python -m benchmarks.console [SOURCE]`. It needs Chromium.

Each of three sizes is timed plain, and then with an authority and one thread in 20 resolved.
"""

import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import httpx2
import typer
from playwright.sync_api import Page, sync_playwright

import replay
from benchmarks.stopwatch import COMMAND
from model.messages import LIVE, Verdict
from streamer.console.database import Database
from streamer.console.readmodel import News, ReadModel
from streamer.local.services import free_port, is_listening
from streamer.local.supervisor import Supervisor

_RUNS = 9
_SIZES = (100, 10_000, 100_000)  # threads
_EVERY = 20
_SETTLING_SECONDS = 15  # for the matcher to read the resolved claims
_AUTHORITIES = Path(replay.__file__).parent / "demo" / "authorities.csv"
_THREADS_AT_ONCE = 100
_PATHS = (
    "/",
    "/?q=police",
    "/api/threads",
    "/api/threads?q=the",
    "/api/threads?q=police+hostage",
    "/api/threads?feed=stored&unresolved=true&hours=24000&order=newest",
    "/api/threads/t0",
    "/api/replies?thread_id=t0",
    "/api/resolutions",
    "/api/claimreview?feed=stored",
    "/api/export?thread_id=t0",
    "/api/export?q=police+hostage&format=csv",
    "/thread?id=t0",
    "/claims?feed=stored",
    "/system",
    "/healthz",
    "/readyz",
    "/metrics",
    "/openapi.json",
)
_AT_ONCE = (1, 100, 1000)

Actions = Iterator[tuple[str, Callable[[], object]]]


def histories_of(source: str) -> list[list[Verdict]]:
    histories = defaultdict(list)
    for line in subprocess.check_output([*COMMAND, "score", source]).splitlines():
        verdict = Verdict.model_validate_json(line)
        histories[verdict.thread_id].append(verdict)
    return [*histories.values()]


def fill(folder: Path, histories: list[list[Verdict]], threads: int) -> None:
    """Store these threads, with all their verdicts, again and again under new ids."""
    copies = (
        [each.model_copy(update={"thread_id": f"t{n}", "feed": "stored"}) for each in history]
        for n, history in zip(range(threads), cycle(histories))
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


def milliseconds(action: Callable[[], object]) -> list[float]:
    taken = []
    for _ in range(_RUNS):
        time.sleep(0.1)
        start = time.perf_counter()
        action()
        taken.append(1000 * (time.perf_counter() - start))
    return taken


def resolve(client: httpx2.Client, claims: list[tuple[str, str]], feed: str = LIVE) -> None:
    common = {"feed": feed, "label": "true", "resolved_at": time.time()}
    sent = [common | {"id": name, "thread_id": name, "claim": claim} for name, claim in claims]
    client.post("/api/resolutions", json=sent).raise_for_status()


def reading(client: httpx2.Client) -> Actions:
    def stream() -> None:
        with client.stream("GET", "/api/verdicts/stream?from_start=true") as response:
            next(line for line in response.iter_lines() if line.startswith("data:"))

    for path in _PATHS:
        yield f"`{path}`", lambda path=path: client.get(path).raise_for_status()
    yield "`/api/verdicts/stream`, to the first verdict", stream


def posting(client: httpx2.Client, names: Iterator[str]) -> Actions:
    def post(posts: int) -> None:
        ids, at = list(islice(names, posts)), time.time()
        sent = [
            {"id": n, "thread_id": ids[0], "created_at": at, "text": f"Is {n} so?"} for n in ids
        ]
        client.post("/api/posts", json=sent).raise_for_status()

    for posts in _AT_ONCE:
        yield f"`POST /api/posts` with {posts:,}", partial(post, posts)


def resolving(client: httpx2.Client, names: Iterator[str]) -> Actions:
    def post(claims: int) -> None:
        resolve(client, [(name, f"{name} is closed") for name in islice(names, claims)])

    for claims in _AT_ONCE:
        yield f"`POST /api/resolutions` with {claims:,}", partial(post, claims)


def on_screen(page: Page, client: httpx2.Client, names: Iterator[str]) -> Actions:
    posted = []

    def wait_for(text: str) -> None:
        check = "text => document.querySelector('.queue').textContent.includes(text)"
        page.wait_for_function(check, arg=text)

    def post() -> None:
        posted.append(name := next(names))
        sent = {"id": name, "thread_id": name, "created_at": time.time(), "text": f"Is {name} so?"}
        client.post("/api/posts", json=[sent]).raise_for_status()
        wait_for(name)

    def search() -> None:
        page.get_by_label("Search").fill(word := next(words))
        page.wait_for_function("word => location.search.includes(word)", arg=word)
        wait_for(word)

    page.goto(str(client.base_url.join("/?order=newest")))
    page.wait_for_function("window.did_handshake")
    yield "From posting a source to its verdict on screen", post
    words = cycle(posted[:2])
    yield "From typing a search to its result on screen", search
    page.close()


@contextmanager
def monitor(home: str, *more: str) -> Iterator[httpx2.Client]:
    options = ["--home", home, "--namespace", "bench", "--port", str(port := free_port()), *more]
    with Supervisor() as supervisor:
        supervisor.start("the monitor", [*COMMAND, "monitor", *options])
        supervisor.wait_until(lambda: is_listening(port), "the console")
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
            supervisor.wait_until(lambda: client.get("/readyz").is_success, "the monitor")
            yield client


def main(source: Annotated[str, typer.Argument()] = "rumoureval2019:train") -> None:
    histories, names = histories_of(source), (f"sent{number}x" for number in count())
    texts = [history[0].source.text for history in histories]
    plain, matching = defaultdict(list), defaultdict(list)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def time_all(
            client: httpx2.Client, table: dict[str, list[list[float]]], *more: Actions
        ) -> None:
            screen = on_screen(browser.new_page(), client, names)
            for name, action in chain(reading(client), screen, posting(client, names), *more):
                table[name].append(milliseconds(action))

        for threads in _SIZES:
            with TemporaryDirectory() as home:
                fill(Path(home, "monitor", "bench"), histories, threads)
                with monitor(home) as client:
                    time_all(client, plain)
                with monitor(home, "--authorities", str(_AUTHORITIES)) as client:
                    claims = [(f"t{n}", texts[n % len(texts)]) for n in range(0, threads, _EVERY)]
                    resolve(client, claims, "stored")
                    time.sleep(_SETTLING_SECONDS)
                    time_all(client, matching, resolving(client, names))
    for title, table in (("Plain", plain), ("With authorities and resolutions", matching)):
        print(f"\n| {title} | {' | '.join(f'{size:,} threads' for size in _SIZES)} | Growth |")
        for name, sizes in table.items():
            medians = [*map(statistics.median, sizes)]
            cells = [f"{m:.0f} ({max(each):.0f})" for m, each in zip(medians, sizes, strict=True)]
            print(f"| {name} | {' | '.join(cells)} | {medians[-1] / medians[-2]:.1f}× |")


if __name__ == "__main__":
    typer.run(main)
