import pytest

from model.bundle import Bundle
from model.language import languages_of

SPANISH = "La policía ha cerrado el puente tras una explosión en el centro de la ciudad"
ENGLISH = "Police have closed the bridge after an explosion in the centre of the city"


@pytest.fixture(scope="module")
def languages():
    return Bundle.open("default").reader("cpu").languages


@pytest.mark.parametrize(
    "text",
    [
        SPANISH,
        "Das stimmt nicht",
        "Es mentira",
        "@someone Das ist falsch #breaking #news https://example.org/this-is-an-english-link",
        "Это ложь",
        "هذا الخبر غير صحيح",
        "假的",
        "Путин умер",
        f"\x00\x1b\ufffe{SPANISH}\u202e",
    ],
)
def test_other_languages_are_not_read(languages, text):
    assert not languages.include(text)


@pytest.mark.parametrize(
    "text",
    [
        ENGLISH,
        "Biden has dementia",
        "Iran nukes Israel",
        "café",
        "Oh no",
        "bullshit",
        "",
        "😱😱",
        "https://example.org",
        "#JeSuisCharlie wow",
    ],
)
def test_english_and_text_in_no_language_are_read(languages, text):
    assert languages.include(text)


def test_model_learns_the_languages_that_it_has_enough_of():
    assert languages_of([ENGLISH] * 30 + [SPANISH] + ["😱"] * 99) == ["en"]
    assert languages_of([ENGLISH] * 9 + [SPANISH]) == ["en", "es"]
