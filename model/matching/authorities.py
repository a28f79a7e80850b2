"""The accounts that a user trusts, and telling their posts from everyone else's."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass

from model.messages import Post, Source

_PLATFORMS = {"x": "twitter", "x.com": "twitter", "twitter.com": "twitter", "bsky": "bluesky"}
_PROFILE = re.compile(
    r"(?:https?://)?(?:www\.|mobile\.)?(?:(?:twitter|x)\.com|bsky\.app/profile)/@?([^/?#]+)/?(?:\?.*)?"
)
_DID = re.compile(r"https://bsky\.app/profile/(did:[^/]+)/post/")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Authority:
    platform: str
    account: str
    name: str = ""  # for people to read; nothing is matched by it
    topics: tuple[str, ...] = ()  # none means any

    @property
    def key(self) -> tuple[str, str]:
        return _key(self.platform, self.account)


class Authorities:
    def __init__(self, listed: Iterable[Authority]) -> None:
        self._by_key = {authority.key: authority for authority in listed}
        self._unwarned = {account for _, account in self._by_key}

    def __len__(self) -> int:
        return len(self._by_key)

    def posted(self, source: Source) -> bool:
        return bool(self) and self._key_of(source) in self._by_key

    def accounts_on(self, platform: str) -> list[str]:
        return [account for listed_on, account in self._by_key if listed_on == platform]

    def author_of(self, post: Post) -> Authority | None:
        key = self._key_of(post)
        if key not in self._by_key and key[1] in self._unwarned:
            self._unwarned.remove(key[1])
            log.warning(
                "%s is listed for another platform than %r, so that post is no statement",
                post.author,
                post.platform,
            )
        return self._by_key.get(key)

    def _key_of(self, post: Post | Source) -> tuple[str, str]:
        """A Bluesky post has its author's handle for people to read, and the DID in its address."""
        if (did := _DID.match(post.url or "")) and (
            key := _key(post.platform or "", did[1])
        ) in self._by_key:
            return key
        return _key(post.platform or "", post.author or "")


def _key(platform: str, account: str) -> tuple[str, str]:
    # As bytes, since text would turn look-alikes such as the Kelvin sign into ASCII letters.
    platform, account = (text.strip().encode().lower().decode() for text in (platform, account))
    profile = _PROFILE.fullmatch(account)
    return _PLATFORMS.get(platform, platform), profile[1] if profile else account.removeprefix("@")
