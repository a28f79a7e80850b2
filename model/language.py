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
# On so few words the detector often errs ("oh no"), and the model's vocabulary knows better.
_FEW_WORDS = 4
# Less of the training text than this is stray posts, which teach the model little.
_MIN_SHARE = 0.05


@dataclass(frozen=True)
class Languages:
    codes: Collection[str]
    tokenizer: Tokenizer

    def include(self, text: str) -> bool:
        """Text in no language, such as a link or an emoji, is included."""
        written = prose(text[:_CHARACTERS])
        if (code := _detect(written)) == _UNKNOWN or code in self.codes:
            return True
        words = _WORD.findall(written.lower())
        known = all(w.isascii() and self.tokenizer.token_to_id(w) is not None for w in words)
        return known and len(words) <= _FEW_WORDS


def languages_of(texts: Iterable[str]) -> set[str]:
    """Return the languages that a model learns from these texts."""
    counts = Counter(_detect(prose(text[:_CHARACTERS])) for text in texts)
    del counts[_UNKNOWN]
    return {code for code, count in counts.items() if count >= _MIN_SHARE * counts.total()}


def _detect(text: str) -> str:
    code: str = pycld2.detect(text, isPlainText=True, bestEffort=True)[2][0][1]
    return code
