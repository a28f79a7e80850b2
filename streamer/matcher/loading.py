"""Loading the matcher's models, which happens only when there is a use for them."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from model.devices import choose_device
from replay.authorities import read_authorities
from streamer.settings import Settings

if TYPE_CHECKING:
    from model.matching.entailment import Confirmer
    from streamer.matcher.matcher import Matcher

log = logging.getLogger(__name__)


def load_confirmer(settings: Settings, cache: Path | None) -> "Confirmer":
    log.info("Loading the models that read statements. The first time, 1 GB is downloaded")
    from model.matching.entailment import Confirmer
    from model.matching.memo import Memo

    return Confirmer.shipped(Memo(cache), choose_device(settings.device))


def matcher_maker(settings: Settings, cache: Path | None = None) -> "Callable[[], Matcher] | None":
    """Return a way to start a matcher, or None without authorities. The first loads the models."""
    if not (authorities := read_authorities(settings.authorities)):
        return None
    confirmer = functools.cache(lambda: load_confirmer(settings, cache))

    def make() -> "Matcher":
        confirm = confirmer()
        from model.matching.statements import StatementRule
        from streamer.matcher.matcher import Matcher

        return Matcher(authorities, StatementRule(confirm))

    return make


def load_matcher(settings: Settings) -> "Matcher | None":
    make = matcher_maker(settings)
    return make() if make else None
