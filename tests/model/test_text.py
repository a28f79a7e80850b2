import pytest

from model.text import clean_as_paper, clean_compactly


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("#StopTheRumors100Times", "Stop The Rumors 100 Times"),  # the paper's own example
        ("#BBCNews #je_suis", "BBC News je suis"),
        ("@cnn see http://t.co/x#part and www.example.org", "$mention$ see $url$ and $url$"),
        ("@ann.bsky.social @bo@mastodon.example hi", "$mention$ $mention$ hi"),
        ("write to me@example.org", "write to me@example.org"),
        ("no😂way", "no face with tears of joy way"),
        ("top 1\ufe0f\u20e3 and 2 é", "top keycap 1 and 2 é"),
        ("a👩\u200d🚒🇫🇷b", "a woman firefighter France b"),
        ("WWW.Example.org awww.no &#39; a#b", "$url$ awww.no &#39; a#b"),
        ("  two\nlines ", "two lines"),
    ],
)
def test_paper_cleaning(raw, cleaned):
    assert clean_as_paper(raw) == cleaned


def test_compact_cleaning_spends_one_token_on_a_link_or_a_run_of_mentions():
    assert clean_compactly("@a @b @c really? https://t.co/x") == "@ really? http"
