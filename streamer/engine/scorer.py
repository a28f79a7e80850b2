"""Checkpoints to verdicts: a pure function, with one call of the head for a whole batch."""

from collections.abc import Iterator, Sequence

from model.bundle import Manifest, RunJudge
from model.decision import Decision, decide
from model.messages import STANCES, VERACITIES, Finding, FindingReason, Verdict
from model.summary import Checkpoint, head_inputs

_NOTHING_KNOWN = decide([1 / len(VERACITIES)] * len(VERACITIES), 0, [], None).probabilities
_DELETED = Decision(_NOTHING_KNOWN, "unverified", None, "crowd", 0)


class Scorer:
    def __init__(self, manifest: Manifest, judge: RunJudge) -> None:
        self._manifest = manifest
        self._judge = judge

    def score(self, checkpoints: Sequence[Checkpoint]) -> list[Verdict]:
        judged = self._judged(checkpoints)
        verdicts = []
        for checkpoint in checkpoints:
            decision, counts = _DELETED, [0] * len(STANCES)
            if checkpoint.summary:
                (*crowd, priority), counts = next(judged)
                threshold = self._manifest.label_threshold
                decision = decide(crowd, priority, checkpoint.findings, threshold)
            stances = dict(zip(STANCES, counts, strict=True))
            reasons = [*map(_reason, checkpoint.findings), *checkpoint.reasons]
            verdicts += [
                Verdict(
                    feed=checkpoint.feed,
                    thread_id=checkpoint.thread_id,
                    as_of=moment.as_of,
                    checkpoint_minutes=moment.checkpoint_minutes,
                    revision=moment.revision,
                    leaning=decision.leaning,
                    probabilities=decision.probabilities,
                    label=decision.label,
                    basis=decision.basis,
                    priority=decision.priority,
                    replies=sum(counts),
                    stances=stances,
                    source=checkpoint.source,
                    reasons=reasons,
                    model=self._manifest.name,
                    deleted=checkpoint.summary is None,
                )
                for moment in checkpoint.moments
            ]
        return verdicts

    def _judged(self, checkpoints: Sequence[Checkpoint]) -> Iterator[tuple[list[float], list[int]]]:
        """Yield the judge's output and the stance counts for each checkpoint with a summary."""
        model = self._manifest
        summaries = [checkpoint.summary for checkpoint in checkpoints if checkpoint.summary]
        inputs = head_inputs(summaries, model.width, model.head.depth_levels, model.encoder.scale)
        counts = inputs["depths"].sum(axis=-1).astype(int)
        yield from zip(self._judge(**inputs).tolist(), counts.tolist(), strict=True)


def _reason(finding: Finding) -> FindingReason:
    return FindingReason(
        kind="statement" if finding.basis == "authority" else "resolution",
        **finding.model_dump(include={"id", "text", "label", "by", "url"}),
    )
