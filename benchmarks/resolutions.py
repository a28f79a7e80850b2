"""Finding a new thread's candidates among many resolutions: `python -m benchmarks.resolutions`."""

import statistics
import time
from itertools import islice

from model.matching.claims import ClaimReader
from model.matching.memo import Memo
from model.matching.repeats import RepeatRule
from model.matching.resolved import Resolved
from model.matching.said import Said
from model.matching.timelines import Judges
from model.resolutions import Resolution
from model.times import from_micros, now
from streamer.settings import Settings

_RESOLUTIONS, _THREADS = 100_000, 300


def main() -> None:
    """PHEME's posts stand for the claims. All still hold, which is the slowest case."""
    threads = list(Settings.load().library.threads("pheme"))
    new = [thread.source for thread in threads[:: len(threads) // _THREADS]]
    left_out, at = {post.id for post in new}, now()
    posts = (p for thread in threads for p in thread.posts if p.text and p.id not in left_out)
    resolutions = [
        Resolution(id=str(n), claim=post.text, label="true", resolved_at=from_micros(at - n))
        for n, post in enumerate(islice(posts, _RESOLUTIONS))
    ]
    reader, resolved = ClaimReader(Memo()), Resolved()
    resolved.add(resolutions, reader.vectors([each.claim for each in resolutions]))
    rule, milliseconds = RepeatRule(Judges(lambda _: [], lambda _: []), reader), []
    for post in new:
        start = time.perf_counter()
        rule.candidates(Said("live", post.id, post.id, at, post.text, None, None, False), resolved)
        milliseconds.append(1000 * (time.perf_counter() - start))
    median, slow = statistics.median(milliseconds), statistics.quantiles(milliseconds, n=20)[-1]
    print(f"{len(resolutions):,} resolutions: {median:.1f} ms a thread, 95% under {slow:.1f}")


if __name__ == "__main__":
    main()
