"""Telling text in a model's own languages from text that it cannot read."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import pycld2
from tokenizers import Tokenizer

from model.text import prose

_UNKNOWN = "un"
_CHARACTERS = 1000
_WORD = re.compile(r"[^\W\d_]+")
_LATIN = re.compile(r"[a-zA-Z]")
# Short text gets only a guess, and names mislead it: "Biden has dementia" is called Basque. So a
# guess counts only for a language that is much written, and not if the model knows each word.
_MUCH_WRITTEN = {"de", "es", "fr", "it", "nl", "pl", "pt", "tr"}
_BARE_WORDS = 2  # too few for a claim, so little is lost by a wrong guess of any language
_FEW_WORDS = 4  # too few to believe the detector, even when it is sure
# Less of the training text than this is stray posts, which teach the model little.
_MIN_SHARE = 0.05


@dataclass(frozen=True)
class Languages:
    codes: Collection[str]
    tokenizer: Tokenizer

    def include(self, text: str) -> bool:
        """Text in no language, such as a link or an emoji, is included."""
        written = prose(text[:_CHARACTERS])
        guess = _detect(written, bestEffort=True)
        if guess in self.codes or not (words := _WORD.findall(written.lower())):
            return True
        if not _LATIN.search(written):
            return guess == _UNKNOWN and set(self.codes) != {"en"}
        likely = guess in _MUCH_WRITTEN or (guess != _UNKNOWN and len(words) <= _BARE_WORDS)
        if likely and not all(map(self._knows, words)):
            return False
        if len(words) <= _FEW_WORDS and written.isascii():
            return True
        return _detect(written, hintLanguage=min(self.codes)) in {_UNKNOWN, *self.codes}

    def _knows(self, word: str) -> bool:
        return word.isascii() and self.tokenizer.token_to_id(word) is not None


def languages_of(texts: Iterable[str]) -> list[str]:
    """Return the languages that a model learns from these texts."""
    counts = Counter(_detect(prose(text[:_CHARACTERS])) for text in texts)
    del counts[_UNKNOWN]
    return sorted(code for code, count in counts.items() if count >= _MIN_SHARE * counts.total())


def _detect(text: str, **options: bool | str) -> str:
    code: str = pycld2.detect(text, isPlainText=True, **options)[2][0][1]
    return code
