"""Text cleaning: the paper's (section V-B), and a variant that spends fewer tokens."""

import re
from collections.abc import Callable
from typing import Literal

import emoji

Cleaning = Literal["paper", "compact", "raw"]

_LINK = re.compile(r"(?:https?://|\bwww\.)\S+", re.IGNORECASE)
# The tail takes in Bluesky's and Mastodon's handles; the look-behind leaves e-mail addresses alone.
# These begin with their sign and only then look behind, since `re` finds a literal far faster.
_MENTION = re.compile(r"@(?<![\w@]@)\w+(?:[.@-]\w+)*")
_MENTIONS = re.compile(rf"{_MENTION.pattern}\s*(?:{_MENTION.pattern}\s*)*")
_HASHTAG = re.compile(r"#(?<![\w&]#)(\w+)")
# The only ASCII in an emoji is a keycap's first character.
_MAYBE_EMOJI = re.compile(r"(?:[#*0-9]?[^\x00-\x7f])+")
_WORD_EDGE = re.compile(
    r"_|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)"
)


def _describe_emoji(characters: str, _: dict[str, str]) -> str:
    return emoji.demojize(characters, delimiters=(" ", " ")).replace("_", " ")


def _describe_each_emoji(stretch: re.Match[str]) -> str:
    return emoji.replace_emoji(stretch[0], _describe_emoji)


def _replace_links(text: str, replacement: str) -> str:
    return _LINK.sub(replacement, text) if "://" in text or "www." in text.lower() else text


def _spell_out(text: str) -> str:
    if not text.isascii():
        text = _MAYBE_EMOJI.sub(_describe_each_emoji, text)
    text = _HASHTAG.sub(lambda tag: _WORD_EDGE.sub(" ", tag[1]), text)
    return " ".join(text.split())


def clean_as_paper(text: str) -> str:
    """Replace links and mentions with placeholders, and spell out hashtags and emoji."""
    return _spell_out(_MENTION.sub("$mention$", _replace_links(text, "$url$")))


def clean_compactly(text: str) -> str:
    """Clean as the paper does, but with one token for a link or for a run of mentions."""
    return _spell_out(_MENTIONS.sub("@ ", _replace_links(text, " http ")))


def without_links(text: str) -> str:
    return _replace_links(text, " ")


def is_blank(text: str) -> bool:
    """Say whether there is nothing to read but links and mentions."""
    return not _MENTION.sub("", _replace_links(text, "")).strip()


def prose(text: str) -> str:
    """Keep what shows a text's language: no links, mentions, hashtags or control characters."""
    words = " ".join(_HASHTAG.sub(" ", _MENTION.sub(" ", _replace_links(text, " "))).split())
    return words if words.isprintable() else "".join(filter(str.isprintable, words))


CLEANERS: dict[Cleaning, Callable[[str], str]] = {
    "paper": clean_as_paper,
    "compact": clean_compactly,
    "raw": str,
}
