"""The one rule that turns probabilities and findings into a leaning and a label."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from model.messages import BASES, MAX_HINTS, VERACITIES, Basis, Finding, Veracity

# The triage score is the chance of being a rumour. Below even odds, "true" or "false" is moot.
_MIN_PRIORITY_FOR_LABEL = 0.5
# Doubtful matches are right more often than the crowd, but are no ground for confidence.
_PULL_OF_HINTS = 0.7


@dataclass(frozen=True, slots=True)
class Decision:
    probabilities: dict[Veracity, float]
    leaning: Veracity
    label: Veracity | None
    basis: Basis
    priority: float


def telling(findings: Sequence[Finding]) -> list[Finding]:
    """Of findings in time order, the latest of each kind and the best hints are enough."""
    sure = {(f.basis, f.label): f for f in findings if not f.doubtful}
    hints = sorted((f for f in findings if f.doubtful), key=lambda f: -f.confidence)
    return [*sure.values(), *hints[:MAX_HINTS]]


def decide(
    crowd: Sequence[float],
    priority: float,
    findings: Sequence[Finding],
    threshold: float | None,
    *,
    triaged: bool = True,
    pull: float = _PULL_OF_HINTS,
) -> Decision:
    """The strongest basis wins. `threshold` is the probability that earns the crowd a label.

    `triaged` says that the priority is the chance of being a rumour. `pull` is the share of the
    probabilities that doubtful findings may set.
    """
    probabilities = dict(zip(VERACITIES, crowd, strict=True))
    hints = [finding for finding in findings if finding.doubtful]
    findings = [finding for finding in findings if not finding.doubtful]
    basis: Basis = max((f.basis for f in findings), key=BASES.index, default="crowd")
    strongest = [finding for finding in findings if finding.basis == basis]
    if strongest:
        probabilities = {
            veracity: fmean(
                f.confidence * (f.label == veracity) + (1 - f.confidence) * probability
                for f in strongest
            )
            for veracity, probability in probabilities.items()
        }
    elif hints:
        odds = [(h.label, h.confidence / max(1e-9, 1 - h.confidence)) for h in hints]
        total = 1 + sum(weight for _, weight in odds)  # the crowd's are 1
        probabilities = {
            veracity: (1 - pull) * probability
            + pull * (probability + sum(w for v, w in odds if v == veracity)) / total
            for veracity, probability in probabilities.items()
        }
    # Equal odds lean to unverified, which is the last.
    leaning = max(reversed(VERACITIES), key=probabilities.__getitem__)

    if not strongest:
        sure = threshold is not None and crowd[VERACITIES.index(leaning)] >= threshold
        earned = sure and (priority >= _MIN_PRIORITY_FOR_LABEL or not triaged)
    elif earned := len({finding.label for finding in strongest}) == 1:
        priority *= 1 - probabilities[leaning]
    else:
        priority = 1.0  # only a person can settle a conflict

    rounded = {veracity: round(p, 4) for veracity, p in probabilities.items()}
    return Decision(rounded, leaning, leaning if earned else None, basis, round(priority, 4))
