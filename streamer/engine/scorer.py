"""Checkpoints to verdicts: a pure function, with one call of the head for a whole batch."""

from collections.abc import Iterator, Sequence

import numpy as np

from model.bundle import Manifest, RunJudge
from model.decision import decide
from model.matching.authorities import Authorities
from model.messages import STANCES, VERACITIES, Finding, FindingReason, Verdict
from model.summary import Checkpoint, head_inputs

_EQUAL_ODDS = [1 / len(VERACITIES)] * len(VERACITIES)
_DELETED = decide(_EQUAL_ODDS, 0, [], None)
# A source that the model cannot read ranks under likely rumours, and over small talk.
_UNREAD_PRIORITY = 0.25


class Scorer:
    def __init__(
        self, manifest: Manifest, judge: RunJudge, authorities: Authorities | None = None
    ) -> None:
        self._manifest = manifest
        self._judge = judge
        self._authorities = authorities or Authorities([])

    def score(self, checkpoints: Sequence[Checkpoint]) -> list[Verdict]:
        judged = self._judged(checkpoints)
        verdicts = []
        for checkpoint in checkpoints:
            decision, counts, understood = _DELETED, [0] * len(STANCES), True
            by_authority = self._authorities.posted(checkpoint.source)
            if checkpoint.summary:
                (*crowd, priority), counts, understood = next(judged)
                if by_authority:  # the head would take a denial for the rumour that it names
                    crowd, priority = _EQUAL_ODDS, 0
                judges = understood and not by_authority
                threshold = self._manifest.label_threshold if judges else None
                triaged = self._manifest.triage
                decision = decide(crowd, priority, checkpoint.findings, threshold, triaged=triaged)
            if not checkpoint.moments:
                continue
            first, *later = checkpoint.moments
            verdict = Verdict(
                feed=checkpoint.feed,
                thread_id=checkpoint.thread_id,
                as_of=first.as_of,
                checkpoint_minutes=first.checkpoint_minutes,
                revision=first.revision,
                leaning=decision.leaning,
                probabilities=decision.probabilities,
                label=decision.label,
                basis=decision.basis,
                priority=decision.priority,
                replies=sum(counts),
                stances=dict(zip(STANCES, counts, strict=True)),
                source=checkpoint.source,
                reasons=[*map(_reason, checkpoint.findings), *checkpoint.reasons],
                model=self._manifest.name,
                understood=understood,
                by_authority=by_authority,
                deleted=checkpoint.summary is None,
            )
            verdicts += [verdict, *(verdict.model_copy(update=vars(moment)) for moment in later)]
        return verdicts

    def _judged(
        self, checkpoints: Sequence[Checkpoint]
    ) -> Iterator[tuple[list[float], list[int], bool]]:
        """Yield the judge's output, the stance counts, and whether the source could be read."""
        model = self._manifest
        summaries = [checkpoint.summary for checkpoint in checkpoints if checkpoint.summary]
        inputs = head_inputs(summaries, model.width, model.head.depth_levels, model.encoder.scale)
        counts = inputs["depths"].sum(axis=-1).astype(int)
        outputs, understood = self._judge(**inputs), np.asarray(inputs["vectors"][:, 0].any(1))
        outputs[~understood] = [*_EQUAL_ODDS, _UNREAD_PRIORITY]
        yield from zip(outputs.tolist(), counts.tolist(), understood.tolist(), strict=True)


def _reason(finding: Finding) -> FindingReason:
    return FindingReason(
        kind="statement" if finding.basis == "authority" else "resolution",
        **finding.model_dump(include={"id", "text", "label", "by", "url", "note", "doubtful"}),
    )
