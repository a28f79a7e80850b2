"""Loading the matcher's models, which happens only when there is a use for them."""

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


def load_matcher(settings: Settings, cache: Path | None = None) -> "Callable[[], Matcher] | None":
    """Return a way to start a matcher that knows no post yet, or None without authorities."""
    if not (authorities := read_authorities(settings.authorities)):
        return None
    confirm = load_confirmer(settings, cache)
    from model.matching.statements import StatementRule
    from streamer.matcher.matcher import Matcher

    return lambda: Matcher(authorities, StatementRule(confirm))
