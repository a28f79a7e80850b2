"""Messages, as they come from Kafka or over HTTP."""

from datetime import UTC, datetime

from hypothesis import example, given
from hypothesis import strategies as st

from model.errors import BadMessageError
from model.matching.said import Said, finding_of
from model.messages import Finding, Post, Rejection, parse_object, validate
from model.resolutions import Resolution, parse_act
from model.times import format_minutes, from_micros, parse_minutes, to_micros
from replay.dates import Dates
from replay.dialect import Dialect
from streamer.cluster.intake import Arrival, decode
from tests.fuzz.damage import ODD_TEXTS, ODD_TIMES, damaged_json, fuzz, written
from tests.fuzz.promises import assert_engine_takes, assert_posts_round_trip, assert_travels
from tests.fuzz.records import FINDING, MARK, POST, POSTS, RESOLUTION, SECONDS, TICK

SOURCE = Said("f", "1", "1", 0, "Dam burst", None, None, answers_source=False)


def outcome(parse, given, error=BadMessageError):
    """Return None for what is refused, which must be with a reason that a person can read."""
    try:
        return parse(given)
    except error as refusal:
        reason = str(refusal)
    assert 0 < len(reason) < 2000
    return None


records = st.tuples(st.just("posts"), damaged_json([*POSTS, TICK]) | st.none()) | st.tuples(
    st.just("findings"), damaged_json([FINDING])
)


@fuzz
@given(st.lists(records, min_size=4, max_size=10))
@example([("posts", written(POST | {"id": "\0", "thread_id": "\0", "text": "<controls>"}))])
def test_every_record_is_used_or_rejected_and_the_engine_takes_those_used(records):
    arrivals = [
        Arrival(topic, 0, offset, value, SECONDS * 1000)
        for offset, (topic, value) in enumerate([("posts", written(POST)), *records])
    ]
    intake = decode(arrivals, "findings", 1)[0]
    unused = len(arrivals) - len(intake.posts) - len(intake.findings) - len(intake.rejections)
    assert len(intake.ticks) <= unused <= sum(b'"tick"' in (value or b"") for _, value in records)
    for rejection in intake.rejections:
        assert assert_travels(rejection.model_dump_json().encode(), Rejection) == rejection
    for finding in intake.findings:
        assert assert_travels(finding.model_dump_json().encode(), Finding) == finding
    for tick in intake.ticks.values():
        assert to_micros(from_micros(tick)) == tick
    assert_posts_round_trip(intake.posts)
    assert assert_engine_takes(intake.posts, intake.findings, intake.ticks)


@fuzz
@given(st.sampled_from(["author", "url", "meta"]), st.integers(0, 10_000))
def test_post_near_the_limit_is_refused_or_fits_all_the_way(field, room):
    filler = "x" * (512 * 1024 - room)
    raw = written(POST | {field: {"a": filler} if field == "meta" else filler, "stance": None})
    if post := outcome(lambda raw: validate(Post, parse_object(raw)), raw):
        assert_posts_round_trip([post])
        assert assert_engine_takes([post])
    else:
        assert room < 9000


def test_largest_source_with_the_largest_findings_fits_a_record():
    odd = "\1" * 255
    ids = {"thread_id": odd, "feed": odd}
    source = validate(Post, POST | ids | {"id": odd, "author": "x" * 515_000})
    kinds = [
        {"basis": basis, "label": label}
        for basis in ("authority", "repeat", "resolution")
        for label in ("true", "false", "unverified")
    ] + [{"doubtful": True}] * 5
    for letter in "\1😀":
        prose = dict.fromkeys(["text", "url", "note"], letter * 2000) | {"by": letter * 256}
        findings = [
            validate(Finding, FINDING | ids | prose | kind | {"id": f"{odd}{n:x}"})
            for n, kind in enumerate(kinds)
        ]
        assert len(assert_engine_takes([source], findings)[-1].reasons) == 14


@fuzz
@given(st.lists(damaged_json([RESOLUTION, MARK]), min_size=4, max_size=10))
def test_resolution_or_mark_is_refused_or_round_trips(records):
    for act in filter(None, (outcome(parse_act, raw) for raw in records)):
        assert parse_act(act.to_json()).rank == act.rank
        if isinstance(act, Resolution) and not act.withdrawn:
            assert act.at <= act.until
            assert finding_of(act, SOURCE).label == act.label


@fuzz
@given(st.text("0123456789dhmin .-٣²", max_size=8) | st.sampled_from([*ODD_TEXTS, "9" * 5000]))
@example("9" * 5000)
def test_duration_is_refused_or_round_trips(text):
    if (minutes := outcome(parse_minutes, text, ValueError)) is not None:
        assert parse_minutes(format_minutes(minutes)) == minutes <= 7 * 24 * 60


_PIECES = "2025 14 03 1 0 99 0001 1421493120 9999999999999999999999999999999 1e9 inf nan ٣ ²"
_PIECES += " Mar Sat am PM T Z UTC GMT EST IST h m s at th - / . : , + ( ) +0100 -99:99"
_spellings = st.lists(st.sampled_from([*_PIECES.split(), " ", " "]), max_size=14).map("".join)


@fuzz
@given(st.lists(_spellings | st.sampled_from(ODD_TIMES + ODD_TEXTS), min_size=5))
def test_time_in_a_file_is_refused_or_has_a_zone(spellings):
    dates = Dates(Dialect(date_order="dmy"))
    for moment in filter(None, (outcome(dates.parse, each, ValueError) for each in spellings)):
        assert moment.utcoffset() is not None


@fuzz
@given(
    st.datetimes(datetime.fromisoformat("1990-01-01"), datetime.fromisoformat("2060-01-01")),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%d %B %Y"]),
    st.sampled_from([" ", ", "]),
    st.sampled_from(["%H:%M:%S", "%H.%M.%S", "%H:%M", "%H.%M", "%I:%M %p", "%I.%M.%S %p"]),
    st.sampled_from(["", " UTC", " +00:00"]),
)
def test_time_is_read_as_it_was_spelt(moment, day, between, clock, zone):
    moment = moment.replace(second=moment.second * ("%S" in clock), microsecond=0, tzinfo=UTC)
    spelt = moment.strftime(day + between + clock + zone)
    assert Dates(Dialect(date_order="dmy")).parse(spelt) == moment
