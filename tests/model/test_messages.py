import json

import numpy as np
import pytest

from model.errors import BadMessageError
from model.messages import Finding, Post, StancedPost, Tick, parse_object, validate
from model.schemas import schemas
from model.summary import pack, unpack
from model.times import parse_minutes
from tests.helpers import ROOT, START

GOOD = {"id": "7", "thread_id": "1", "created_at": "2015-01-07T11:00:00Z", "text": "Source?"}


@pytest.mark.parametrize(
    "written",
    ["2015-01-07T12:00:00+01:00", "2015-01-07 11:00:00", 1420628400, 1420628400000, "1420628400"],
)
def test_times_are_read_as_utc(written):
    post = validate(Post, GOOD | {"created_at": written})
    assert json.loads(post.to_json())["created_at"] == START.strftime("%Y-%m-%dT%H:%M:%SZ")


def test_whole_number_id_keeps_every_digit():
    assert validate(Post, GOOD | {"id": 552783238415265793}).id == "552783238415265793"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"id": 1.23e18}, "id: Input should be a valid string"),
        ({"id": "x" * 257}, "at most 256 characters"),
        ({"text": "é" * 32769}, "64 KiB"),
        ({"parent_id": "7"}, "its own parent"),
        ({"created_at": None}, "created_at: Field required"),
        ({"created_at": "03/04/2025"}, "created_at: Input should be a valid datetime"),
        ({"created_at": "9999-12-31T23:59:59Z"}, "the year must be"),
        ({"created_at": "1000-01-01T00:00:00+01:00"}, "the year must be"),
        ({"created_at": "0001-01-01T00:00:00+01:00"}, "the year must be"),
        ({"created_at": "20150107"}, "20150107 is not a time in epoch"),
        ({"created_at": 20150107110000}, "not a time in epoch"),
        ({"created_at": -5}, "not a time in epoch"),
        ({"author": "x" * 520_000}, "only 504 of a message's 512 KiB"),
        ({"text": "\1" * 65_000, "url": "\1" * 30_000}, "512 KiB"),
        ({"stance": "agree"}, "stance: Input should be 'support'"),
        ({"meta": {"a": json.loads("[" * 40 + "]" * 40)}}, "32 levels"),
        ({"meta": {"a": [1e9] * 50_000}}, "512 KiB"),
    ],
)
def test_bad_post_is_refused_with_its_reason(change, reason):
    with pytest.raises(BadMessageError, match=reason):
        validate(Post, GOOD | change)


def test_largest_post_still_fits_with_the_longest_ids_and_its_stance():
    post = validate(Post, GOOD | {"meta": {"a": "x" * 516_000}})
    ids = {"id": "\1" * 256} | dict.fromkeys(["thread_id", "parent_id", "feed"], "\2" * 256)
    stance = {"stance": "deny", "probabilities": {"deny": 0.7312, "query": 0.2688}}
    assert 522_000 < len(validate(StancedPost, vars(post) | ids | stance).to_json()) <= 512 * 1024


def test_numbers_that_json_lacks_are_null_in_meta():
    record = parse_object(b'{"meta": {"a": NaN, "b": [-Infinity, 1e999, 0.5]}}')
    assert validate(Post, GOOD | record).meta == {"a": None, "b": [None, None, 0.5]}


def test_reason_for_many_faults_is_cut_short():
    with pytest.raises(BadMessageError, match=r"^probabilities\.0") as refusal:
        validate(StancedPost, GOOD | {"stance": "deny", "probabilities": dict.fromkeys(range(999))})
    assert len(str(refusal.value)) == 1000


@pytest.mark.parametrize(
    ("tick", "reason"), [(20150107, "not a time in epoch"), ("9999-12-31T23:00-05:00", "the year")]
)
def test_doubtful_tick_is_refused(tick, reason):
    with pytest.raises(BadMessageError, match=reason):
        validate(Tick, {"feed": "f", "tick": tick})


def test_control_characters_in_a_finding_become_spaces():
    fields = {"basis": "authority", "label": "true", "at": START, "text": "a\0b\nc"}
    assert validate(Finding, GOOD | fields).text == "a b\nc"


def test_null_and_blank_fields_are_absent():
    blanks = {"feed": None, "deleted": None, "stance": "", "parent_id": "", "edited_at": None}
    assert validate(Post, GOOD | blanks) == validate(Post, GOOD)
    assert validate(Post, GOOD | {"deleted": True, "text": None}).deleted


def test_half_an_emoji_is_replaced_and_whole_ones_and_backslashes_are_kept():
    text = parse_object(rb'{"text": "\ude00 \ud83d\ude00 \\ud83d \uD83D"}')["text"]
    assert text == "\ufffd \U0001f600 \\ud83d \ufffd"


def test_post_with_empty_text_survives_being_written_and_read():
    post = validate(Post, GOOD | {"text": ""})
    assert validate(Post, post.to_json()) == post


@pytest.mark.parametrize(
    ("value", "size"), [(127, 1), (-127, 1), (128, 2), (-32768, 4), (32767 * 10**6, 8)]
)
def test_packing_is_exact_and_narrow(value, size):
    rows = np.array([[0, 0], [value, -1], [0, 0]])
    assert unpack(pack(rows), 3, 2).tolist() == rows.tolist()
    assert len(pack(rows)) == 2 + 2 * size


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("0", 0), ("90", 90), ("15m", 15), ("1H", 60), ("1h30m", 90), ("2d", 2880)],
)
def test_checkpoint_ages(text, minutes):
    assert parse_minutes(text) == minutes


def test_schemas_in_the_docs_are_current():
    stored = {path.name: path.read_text() for path in (ROOT / "docs" / "schemas").iterdir()}
    assert {n: json.loads(t) for n, t in stored.items()} == {
        n: json.loads(t) for n, t in schemas().items()
    }, "run `make schemas`"
