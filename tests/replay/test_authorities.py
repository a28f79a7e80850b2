"""The authorities file, CheckThat! files, and AuRED."""

import json

import pytest

from model.errors import UserError
from model.matching.authorities import Authority
from model.matching.timelines import Entry, Rumour
from model.matching.wording import cleaned
from replay.aured import Aured
from replay.authorities import read_authorities
from replay.checkthat import read_rumours
from replay.report import Report
from streamer.settings import Settings
from tests.helpers import post

LISTED = {"platform": "twitter", "account": "moh", "name": "وزارة", "topics": ["health", "flu"]}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('platform,account,name,topics\ntwitter,moh,وزارة,"health, flu"\n', "utf-8"),
        (
            "By platform\r\nName;Account;Platform;Topics\r\nوزارة;moh;twitter;health, flu\r\n;;;",
            "utf-8-sig",
        ),
        ("platform\taccount\tname\ttopics\ntwitter\t moh\u200f \tوزارة\thealth;flu\t\n", "utf-16"),
        (json.dumps([LISTED], indent=2), "utf-8"),
        (json.dumps(LISTED) + "\n" + json.dumps(LISTED), "utf-8"),
    ],
)
def test_authorities_read_the_same_however_saved(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    found = read_authorities(tmp_path / "a").author_of(post("1", author="MoH", platform="twitter"))
    assert found == Authority("twitter", "moh", "وزارة", ("health", "flu"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("platform,account\ntwitter,City Police", "line 2: 'City Police' looks like a display"),
        ("platform,account\n,police", "line 2: needs a platform and an account"),
        ("platform,account\ntwitter,1.23E+18", "a spreadsheet has rounded"),
        ("platform,account,topics\ntwitter,a,crime,roads", "more cells than columns"),
        ("platform,account,topics\nx,a,crime\ntwitter,@A,roads", "line 3: @A is listed twice"),
        ('platform,account,name\nx,a,"Police\nx,b,Fire', "line 2: a quote is not closed"),
        ('platform,account,topics\nx,a,"crime\nx,b,fire"', "the topics span lines"),
        ("platform,account\nx,https://x.com/a/status/1", "not a profile's address"),
        ("police\nwater", "Begin with platform,account"),
        ('["police"]', "item 1: not a JSON object"),
    ],
)
def test_doubtful_authorities_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "a").write_text(text)
    with pytest.raises(UserError, match=message):
        read_authorities(tmp_path / "a")


def test_name_that_was_cut_inside_an_emoji_is_mended(tmp_path):
    (tmp_path / "a").write_text(r'{"platform": "x", "account": "a", "name": "P\ud83d"}')
    found = read_authorities(tmp_path / "a").author_of(post("1", author="a", platform="x"))
    assert found.name == "P\ufffd"


GIVEN = {
    "id": 7,
    "rumor": "انهار السد",
    "label": "refutes",
    "timeline": [["a", 1, "No"], ["a", "2", "ISSUE: couldn't translate"], ["a", "1 ", "No"]],
    "evidence": [["a", "1 ", "No"]],
}
READ = Rumour("7", "انهار السد", [Entry("a", "1", "No")], "REFUTES", frozenset("1"), 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [json.dumps([GIVEN] * 2, indent=1), (json.dumps(GIVEN, ensure_ascii=False) + "\r\n\r\n") * 2],
)
def test_rumours_read_the_same_however_saved(tmp_path, text, encoding):
    (tmp_path / "r").write_bytes(text.encode(encoding))
    assert read_rumours(tmp_path / "r", Report()) == [READ, READ]


def test_bad_rumour_is_reported_and_spoils_no_other(tmp_path, caplog):
    good = json.dumps(GIVEN)
    lines = [good[:30], json.dumps(GIVEN | {"timeline": [["a"]] * 9}), good, '{"id": 1}']
    (tmp_path / "r").write_text("\n".join(lines))
    report = Report()
    assert (read_rumours(tmp_path / "r", report), report.rejected) == ([READ], 3)
    assert "line 4: rumor: Field required" in caplog.text


def test_array_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "r").write_text(json.dumps([GIVEN], indent=1)[:-9])
    with pytest.raises(UserError, match="Give a JSON array or JSON Lines"):
        read_rumours(tmp_path / "r", Report())


@pytest.mark.corpora
def test_no_dev_rumour_is_among_the_training_data():
    corpus = Aured.load(Settings().library)
    dev = {cleaned(rumour.text) for rumours in corpus.dev.values() for rumour in rumours}
    train = {each.pair.claim for each in corpus.arabic_pairs + corpus.english_pairs}
    assert not dev & (train | {cleaned(rumour.text) for rumour in corpus.train})
    assert (len(dev), len(corpus.train), len(corpus.arabic_pairs)) == (64, 96, 685)
    assert len({each.story for each in corpus.english_pairs}) == 88
