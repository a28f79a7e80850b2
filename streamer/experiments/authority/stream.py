"""All of dev's timelines in one stream, among threads that have nothing to do with them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from model.matching.authorities import Authorities, Authority
from model.matching.claims import ClaimReader
from model.matching.entailment import Confirmer
from model.matching.memo import Memo
from model.matching.repeats import RepeatRule
from model.matching.statements import StatementRule
from model.matching.timelines import BEARINGS, NEITHER, Rumour, Verified
from model.messages import VERACITIES, Post, Veracity
from streamer.embedded import OFFLINE_FEED, Embedded
from streamer.experiments.authority.sheet import Sheet
from streamer.matcher.matcher import Matcher

# Every statement is in reach of every thread, which is harder than their real dates would be.
_START = datetime(2025, 1, 1, tzinfo=UTC)
_LATER = timedelta(minutes=90)
_PLATFORM = "twitter"


def _source(id_: str, text: str, author: str | None = None) -> Post:
    return Post(
        id=id_,
        thread_id=id_,
        feed=OFFLINE_FEED,
        created_at=_START + _LATER if author else _START,
        text=text,
        author=author,
        platform=_PLATFORM,
    )


def score_stream(
    data: str,
    rumours: Sequence[Rumour],
    unrelated: Sequence[str],
    confirm: Confirmer,
    engine: Embedded,
    sheet: Sheet,
) -> None:
    entries = {entry.id: entry for rumour in rumours for entry in rumour.timeline}.values()
    threads = [_source(f"rumour-{n}", rumour.text) for n, rumour in enumerate(rumours)]
    threads += [_source(f"other-{n}", text) for n, text in enumerate(unrelated)]
    authorities = Authorities(Authority(_PLATFORM, entry.account) for entry in entries)
    matcher = Matcher(
        authorities,
        StatementRule(confirm),
        lambda: RepeatRule(confirm.reader.judges, ClaimReader(Memo())),
    )
    matcher.take([*threads, *(_source(e.id, e.text, e.account) for e in entries)])
    last: dict[str, Veracity | None] = {
        verdict.thread_id: verdict.label
        for verdicts in engine.score(threads, [*matcher.finish()])
        for verdict in verdicts
    }

    labels = [last[thread.id] for thread in threads]
    results = [
        Verified(rumour, BEARINGS[VERACITIES.index(label)] if label else NEITHER, [])
        for rumour, label in zip(rumours, labels, strict=False)
    ]
    right = [r.label == r.rumour.label for r in results if r.label != NEITHER]
    labelled = [r.label != NEITHER for r in results if r.rumour.label != NEITHER]
    mistaken = [label is not None for label in labels[len(rumours) :]]
    counts = {
        "labels that are right": right,
        "supported or refuted rumours labelled": labelled,
        "unrelated threads labelled": mistaken,
    }
    shares = {name: sum(each) / len(each) if each else None for name, each in counts.items()}
    sheet.add("Stream", data, "Our default", [shares], None)
    sheet.record(data, "Our default, in the stream", 0, results)
    told = "; ".join(f"{name}, {sum(each)} of {len(each)}" for name, each in counts.items())
    sheet.notes.append(f"The stream of {data} has {len(entries):,} statements: {told}.")
