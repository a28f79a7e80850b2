"""`monitor bluesky` on a loopback Jetstream: `python -m benchmarks.following [MINUTES]`."""

import asyncio
import random
import re
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.console.rig import running
from tests.live.server import POSTS, Bluesky, frame, serving, stamp, uri_of

_RATE = 2000
_THREAD, _CHOSEN = 8, 20  # the posts in a thread, and one thread in so many has the keyword
_WORDS = "police say the bridge is closed after reports of a fire near here source? no".split()  # noqa: SIM905


class Firehose(Bluesky):
    """Every event is a post, by one of 100,000 accounts."""

    sent = chosen = 0

    async def send_events(self, request, socket, wire, place):
        start, rng = time.monotonic(), random.Random(0)
        while request.transport:
            while self.sent < _RATE * (time.monotonic() - start):
                n, micros = self.sent, time.time_ns() // 1000
                first, text = n - n % _THREAD, " ".join(rng.choices(_WORDS, k=20))
                is_chosen = first % (_THREAD * _CHOSEN) == 0
                record = {"text": text + " dam" * (is_chosen and n == first)}
                record["createdAt"] = stamp(micros)
                if n != first:
                    root = {"uri": uri_of(first % 100_003, first)}
                    record["reply"] = {"root": root, "parent": root}
                commit = {
                    "operation": "create",
                    "collection": POSTS,
                    "rkey": str(n),
                    "record": record,
                }
                await socket.send_str(
                    frame(wire, n, micros, f"did:plc:{n % 100_003}", "commit", commit)
                )
                self.sent, self.chosen = n + 1, self.chosen + is_chosen
            await asyncio.sleep(0.01)


def main(minutes: int) -> None:
    with TemporaryDirectory() as home, serving(Firehose(), "v2") as bluesky:
        env = bluesky.env | {"RUMORWATCH_HOME": home, "RUMORWATCH_PORT": "0"}
        with running(home, "monitor", "bluesky", "--keyword", "dam", env=env) as console:
            for minute in range(1, minutes + 1):
                time.sleep(60)
                status = Path(f"/proc/{console.process.pid}/status").read_text()
                megabytes = int(status.partition("VmRSS:")[2].split()[0]) // 1024
                stored = re.search(
                    r"^rumorwatch_posts\w* (\S+)", console.get("/metrics").text, re.M
                )
                counts = f"{bluesky.sent:,} events, {bluesky.chosen:,} chosen"
                print(f"{minute} min: {counts}, {stored[1]} stored, {megabytes} MB", flush=True)
        print(console.log.read_text().splitlines()[-1])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
