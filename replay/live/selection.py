"""Which posts cause their thread to be followed."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from model.errors import UserError

_ACCOUNT = re.compile(r"(?:https://bsky\.app/profile/|@)?(did:\w+:[\w.:%-]+|[\w-]+(?:\.[\w-]+)+)/?")
_THREAD = re.compile(
    r"(?:https://[^/]+/profile|at:/)/([^/]+)/(?:post|app\.bsky\.feed\.post)/([\w.~:-]+)/?(?:\?.*)?"
)
# Scripts that part their words with spaces, and join no articles to them: Latin to Cyrillic, Indic.
_LETTER = "[0-9a-z\u00c0-\u052f\u0900-\u0963\u0966-\u0dff\u1e00-\u1fff]"


@dataclass(frozen=True)
class Selection:
    keywords: Sequence[str] = ()
    accounts: Sequence[str] = ()
    languages: Sequence[str] = ()
    threads: Sequence[str] = ()
    min_replies: int = 0
    authorities: Sequence[str] = ()

    def __post_init__(self) -> None:
        for keyword in self.keywords:
            if not keyword.strip("* \t") or re.search(r"\D,\S", keyword):
                raise UserError(
                    f"{keyword!r} is not one word or phrase. Repeat --keyword for each."
                )
        for language in self.languages:
            if not re.fullmatch(r"[a-zA-Z]{2,3}(-\w+)*", language):
                raise UserError(
                    f"{language!r} is not a language's code. Give one such as en or pt."
                )

    @property
    def takes_all(self) -> bool:
        return not (self.keywords or self.accounts or self.threads)

    def has_keyword(self, text: str) -> bool:
        return bool(self.keywords and self._keywords.search(_folded(text)))

    def is_in_language(self, tags: object) -> bool:
        """A post that names no language may be in any."""
        if not self.languages or not isinstance(tags, list) or not tags:
            return True
        return not {*map(_language, tags)}.isdisjoint(map(_language, self.languages))

    @cached_property
    def _keywords(self) -> re.Pattern[str]:
        patterns = []
        for keyword in (_folded(each).strip() for each in self.keywords):
            start, end = (bool(re.match(_LETTER, edge)) for edge in (keyword[0], keyword[-1]))
            words = r"\s+".join(map(re.escape, keyword.split())).removesuffix(r"\*")
            patterns.append(f"(?<!{_LETTER})" * start + words + f"(?!{_LETTER})" * end)
        return re.compile("|".join(patterns))


def account_named(given: str) -> str:
    """Return the handle or the DID."""
    if not (found := _ACCOUNT.fullmatch(given.strip())):
        raise UserError(
            f"{given!r} is no Bluesky account. Give a DID, or name.bsky.social in full."
        )
    return found[1] if found[1].startswith("did:") else found[1].lower()


def post_named(given: str) -> tuple[str, str]:
    """Return its author's handle or DID, and its key."""
    if not (found := _THREAD.fullmatch(given.strip())):
        raise UserError(
            f"{given!r} is not a post's address: https://bsky.app/profile/NAME/post/KEY."
        )
    return account_named(found[1]), found[2]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("i\u0307", "i")


def _language(tag: object) -> str:
    return str(tag).partition("-")[0].lower()
