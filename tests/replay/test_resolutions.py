import json

import pytest

from model.errors import UserError
from model.resolutions import standing
from replay.claimreview import as_claimreview
from replay.resolutions import read_resolutions
from tests.helpers import REPEATS, RESOLUTIONS, STORY, rows, run
from tests.replay.conftest import zipped


def read(tmp_path, content):
    path = tmp_path / "resolutions"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return read_resolutions(path, None)


def test_spreadsheet_is_read_and_a_later_line_corrects_an_earlier(tmp_path):
    lines = ["Checks", "ID;Claim;Label;Resolved at", "1;Dam burst;TRUE;2025-03-04 12:00"]
    found = read(tmp_path, "\r\n".join([*lines, "1.0;Dam burst;FALSE;2025-03-04 12:00"]))
    assert [(each.claim, each.label) for each in standing(found)] == [("Dam burst", "false")]


@pytest.mark.parametrize(
    "spelt", ["03/04/2025 12:00", "3.4.2025 12:00", "3 Apr 2025 12:00", "45750.5"]
)
def test_time_may_be_as_a_spreadsheet_saves_it(tmp_path, spelt):
    found = read(tmp_path, f"id,claim,label,resolved_at\n1,A,true,{spelt}\n2,B,true,14/04/2025")
    assert found[0].at.isoformat() == "2025-04-03T12:00:00+00:00"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,Dam burst,maybe,2025-03-04", "line 2: label"),
        ("1,Dam burst,true,", "resolved_at: Field required"),
        ("1,Dam burst,true,03/04/2025", "line 2: resolved_at: '03/04/2025' is not plainly one"),
        ("1,Dam, burst,true,2025-03-04", "more cells than columns"),
    ],
)
def test_doubtful_line_is_an_error(tmp_path, line, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, f"id,claim,label,resolved_at\n{line}")


def test_claimreview_maps_only_plain_ratings_and_lists_the_others(tmp_path, caplog):
    def review(rating):
        given = {"claimReviewed": f"Claim {rating}", "datePublished": "2025-03-04"}
        return {
            "@type": "ClaimReview",
            "author": [{"name": "Desk"}],
            "reviewRating": rating,
        } | given

    ratings = [{"alternateName": "FALSE."}, {"alternateName": "Mostly false"}, {"ratingValue": 1}]
    google = {"publisher": {"site": "desk.example"}, "reviewDate": "2025-03-04T10:00:00Z"}
    claims = [
        {
            "text": "A",
            "claimReview": [google | {"textualRating": r} for r in ("Unproven", "Satire")],
        }
    ]
    found = read(
        tmp_path,
        [
            {"@graph": [{"@type": "WebPage", "mainEntity": [*map(review, ratings)]}]},
            {"claims": claims},
        ],
    )
    assert [(each.label, each.by) for each in found] == [
        ("false", "Desk"),
        ("unverified", "desk.example"),
    ]
    assert all(rating in caplog.text for rating in ("Mostly false", "no text", "Satire"))


def test_review_with_a_faulty_field_keeps_no_other_out(tmp_path, caplog):
    review = {"@type": "ClaimReview", "claimReviewed": "A", "datePublished": "2025-03-04"}
    review["reviewRating"] = {"name": "False"}
    found = read(tmp_path, [review | {"author": "Two\nlines"}, review | {"author": "Desk"}])
    assert [each.by for each in found] == ["Desk"]
    assert "left out 1 review (the by spans lines" in caplog.text


def test_hours_that_reach_past_the_last_year_are_an_error(tmp_path):
    (path := tmp_path / "a").write_text("id,claim,label,resolved_at\n1,A,true,8999-12-31")
    with pytest.raises(UserError, match="line 2: valid_until: the year must be"):
        read_resolutions(path, None, hours=48)


def test_exported_claimreview_reads_back(tmp_path):
    (ours,) = read_resolutions(RESOLUTIONS, None)
    (back,) = read(tmp_path, run("resolutions", RESOLUTIONS, "--claimreview").stdout)
    assert as_claimreview(back) == as_claimreview(ours)
    assert (back.label, back.note) == ("false", "He opened the new library this morning.")


def test_claims_groups_repeats_apart_from_their_debunk():
    first, *others = rows(run("claims", STORY, REPEATS))
    assert (first["thread_ids"], first["reach"]) == (["mayor-again", "mayor-late"], 2)
    assert ["mayor-denied"] in [each["thread_ids"] for each in others]


def test_a_workbook_is_named_as_the_cause(tmp_path):
    (path := tmp_path / "checks.xlsx").write_bytes(zipped({"[Content_Types].xml": ""}))
    with pytest.raises(UserError, match="is a workbook"):
        read_resolutions(path, None)
