"""Loading the matcher's models, which happens only when there is a use for them."""

import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from model.devices import choose_device
from model.errors import UserError
from model.matching.authorities import Authorities
from model.matching.timelines import Judge, Judges, Pair
from streamer.settings import Settings

if TYPE_CHECKING:
    from model.matching.entailment import Confirmer
    from model.matching.repeats import RepeatRule
    from streamer.matcher.matcher import Matcher

log = logging.getLogger(__name__)


def load_confirmer(settings: Settings, cache: Path | None) -> "Confirmer":
    log.info("Loading the models that read claims. The first time, up to 1.5 GB is downloaded")
    from model.matching.entailment import Confirmer
    from model.matching.memo import Memo

    return Confirmer.shipped(Memo(cache), choose_device(settings.device))


def matcher_maker(
    settings: Settings, authorities: Authorities, cache: Path | None = None, *, serving: bool = True
) -> "Callable[[], Matcher]":
    """Return a way to start a matcher. With authorities, the first loads the models."""
    confirmer = functools.cache(lambda: load_confirmer(settings, cache))
    failed = False

    def lazily(name: str) -> Judge:
        def judge(pairs: Sequence[Pair]) -> Sequence[float]:
            nonlocal failed
            try:
                return (
                    [0] * len(pairs) if failed else getattr(confirmer().reader.judges, name)(pairs)
                )
            except UserError as error:
                if not serving:
                    raise
                log.error("Until a restart, repeats in other words may get no label: %s", error)
                failed = True
                return [0] * len(pairs)

        return judge

    def repeat_rule() -> "RepeatRule":
        from model.matching.claims import ClaimReader
        from model.matching.memo import Memo
        from model.matching.repeats import RepeatRule

        return RepeatRule(Judges(*map(lazily, Judges._fields)), ClaimReader(Memo(cache)))

    def make() -> "Matcher":
        from streamer.matcher.matcher import Matcher

        if not authorities:
            return Matcher(authorities, None, repeat_rule)
        from model.matching.statements import StatementRule

        confirmer().reader.sketch  # noqa: B018 (a failed download is reported at the start)
        return Matcher(authorities, StatementRule(confirmer()), repeat_rule)

    return make
