"""The files that a person keeps: authorities, resolutions, ClaimReview and labels."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.errors import UserError
from model.messages import VERACITIES
from model.resolutions import parse_act
from replay.authorities import read_authorities
from replay.labels import read_labels
from replay.resolutions import read_resolutions
from tests.fuzz.damage import corrupted, damaged_json, fuzz, mutated, written
from tests.fuzz.records import AUTHORITY, CLAIM_REVIEW, FACT_CHECK, LABEL, RESOLUTION
from tests.fuzz.test_files import table


def read(reader, content, *arguments):
    """Return None if the file is refused, which must be by its name."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "list")).write_bytes(content)
        try:
            return reader(path, *arguments)
        except UserError as error:
            reason = str(error)
    assert str(path) in reason
    return None


def damaged_files(record):
    tables = mutated([record]).map(lambda row: table([*record], [row]))
    return damaged_json([record]) | tables | corrupted(tables)


@fuzz
@given(damaged_files(AUTHORITY))
def test_authorities_are_refused_or_can_be_named_in_a_finding(content):
    if authorities := read(read_authorities, content):
        assert all(0 < len(name.encode()) <= 1024 for name in authorities.accounts_on("twitter"))


@fuzz
@given(damaged_files(LABEL))
def test_labels_are_refused_or_known(content):
    labels = read(read_labels, content) or {}
    assert {label.veracity for label in labels.values()} <= {*VERACITIES}


@pytest.mark.parametrize("hours", [None, 1e6])
@fuzz
@given(content=damaged_files(RESOLUTION | {"valid_until": ""}))
def test_resolutions_are_refused_or_round_trip(hours, content):
    for resolution in read(read_resolutions, content, None, hours) or ():
        assert parse_act(resolution.to_json()) == resolution


@fuzz
@given(st.lists(mutated([CLAIM_REVIEW, FACT_CHECK]), min_size=3, max_size=8))
def test_damaged_review_costs_no_other(reviews):
    content = written({"@graph": [*reviews, CLAIM_REVIEW]})
    if (found := read(read_resolutions, content, None)) is None:
        assert b"9" * 5000 in content or b'{"data":' * 3000 in content  # past what JSON may hold
    else:
        assert (found[-1].claim, found[-1].label) == ("Dam & weir", "false")
        assert [parse_act(each.to_json()) for each in found] == found
