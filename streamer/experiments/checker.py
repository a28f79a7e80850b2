"""Labelled threads in time order, with a simulated checker who answers an hour after being asked.

The shipped model has seen PHEME, so no trained part of it is used. The crowd's odds are drawn at
random, as widely as the real ones vary. Triage and the rule are tuned without each event.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize

from model.errors import UserError
from model.matching.claims import ClaimReader, Member, group, worth
from model.matching.memo import Memo
from model.matching.repeats import RepeatRule
from model.matching.resolved import Resolved
from model.matching.said import Said
from model.messages import LIVE
from model.progress import Progress
from model.resolutions import Resolution
from model.threads import LabelledThread
from model.times import DAY, HOUR, from_micros, to_micros
from model.training.calibration import event_folds
from streamer.experiments.tuning import LOOSEST, Case, Tuned, Tuner, leaning_f1
from streamer.matcher.loading import load_confirmer
from streamer.settings import Settings

_FRACTIONS = (0.25, 0.5, 1)  # of the budget, for the plot
_CROWD = (10, 10, 10)

Asked = list[tuple[int, int]]  # when, and about which thread
Scores = dict[str, float | None]

log = logging.getLogger(__name__)


class Simulation:
    def __init__(
        self,
        settings: Settings,
        threads: Sequence[LabelledThread],
        encoder: str | None,
        progress: Progress,
    ) -> None:
        if encoder not in (None, "default"):
            raise UserError("with --resolve, --encoder takes only `default`, the shipped one.")
        self._threads = sorted(threads, key=lambda each: (each.source.created_at, each.id))
        self._rumours = [n for n, thread in enumerate(self._threads) if thread.veracity]
        events = [thread.event for thread in self._threads]
        if len(set(events)) < 3 or len(self._rumours) in (0, len(threads)):
            raise UserError("--resolve needs rumours and other threads, of three or more events.")
        self._progress = progress
        self._reader = ClaimReader(Memo(settings.cache_dir), published=encoder is None)
        judges = load_confirmer(settings, settings.cache_dir).reader.judges
        self._tuner = Tuner(judges, self._reader)
        self._loosest = RepeatRule(judges, self._reader, thresholds=LOOSEST)

        folds = event_folds(events)
        self._held_out_events = sorted(sorted({events[row] for row in rows}) for _, rows in folds)
        texts = [thread.source.text for thread in self._threads]
        priorities = cross_val_predict(
            LogisticRegression(class_weight="balanced"),
            normalize(self._reader.vectors(texts)),
            [thread.veracity is not None for thread in self._threads],
            cv=folds,
            method="predict_proba",
        )[:, 1]
        self._members = [
            Member(str(n), text, to_micros(thread.source.created_at or from_micros(0)), priority)
            for n, (thread, text, priority) in enumerate(
                zip(self._threads, texts, priorities, strict=True)
            )
        ]
        self._groups = group(self._members, self._reader)  # none depends on a later thread

    def run(self, share: float, seeds: int) -> list[dict[str, object]]:
        tuned = self._held_out(share, seeds)
        rows: list[dict[str, object]] = []
        for budget in (share * fraction for fraction in _FRACTIONS):
            drawn = [self._at_random(budget, seed) for seed in range(seeds)]
            ordered = [self._in_order([at for at, _ in asked]) for asked in drawn]
            for picks, runs in (("the product's order", ordered), ("random picks", drawn)):
                steps = self._progress(range(seeds), f"{budget:.1%}, {picks}")
                scores = [self._score(runs[seed], tuned, seed) for seed in steps]
                rows.append({"picks": picks, "budget": budget, **_over_seeds(scores)})
        return rows

    def _held_out(self, share: float, seeds: int) -> dict[str, Tuned]:
        plays = (self._played(self._at_random(share, seed), seed) for seed in range(seeds))
        cases = [case for play in plays for case, _ in play]
        folds = self._held_out_events
        tuned = [self._tuner.without(events, cases) for events in self._progress(folds, "Tuning")]
        for events, (closeness, thresholds, pull) in zip(folds, tuned, strict=True):
            names, weights = ", ".join(events), ", ".join(f"{each:.1f}" for each in closeness)
            log.info("Without %s: Closeness(%s), %s, pull %s", names, weights, thresholds, pull)
        return {event: each for events, each in zip(folds, tuned, strict=True) for event in events}

    def _at_random(self, budget: float, seed: int) -> Asked:
        picked = np.random.default_rng(seed).permutation(self._rumours).tolist()
        return sorted(
            (self._members[n].at, n) for n in picked[: max(1, round(budget * len(picked)))]
        )

    def _in_order(self, moments: Sequence[int]) -> Asked:
        """At each, the checker takes the claim that is worth most, dismissing what is no rumour.

        Random picks are made among the rumours alone, so a dismissal costs no check here either.
        """
        asked, groups = [], dict(enumerate(self._groups))
        for now in moments:
            recent = ((k, [m for m in g if now - DAY < m.at <= now]) for k, g in groups.items())
            for _, key in sorted((-worth(members, now), key) for key, members in recent if members):
                asked.append((now, first := int(groups.pop(key)[0].thread_id)))
                if self._threads[first].veracity:
                    break
        return asked

    def _played(self, asked: Asked, seed: int) -> Iterator[tuple[Case, list[LabelledThread]]]:
        """Yield each thread that nobody was asked about, with the answers by its first hour."""
        waiting = [(at + HOUR, n) for at, n in reversed(asked) if self._threads[n].veracity]
        rng, resolved, picked = np.random.default_rng(seed), Resolved(), {n for _, n in asked}
        checked: list[LabelledThread] = []
        for n, member in enumerate(self._members):
            while waiting and waiting[-1][0] <= member.at + HOUR:
                at, answered = waiting.pop()
                checked = [*checked, thread := self._threads[answered]]
                given = {"id": str(answered), "claim": thread.source.text, "label": thread.veracity}
                resolution = Resolution.model_validate(given | {"resolved_at": from_micros(at)})
                resolved.add([resolution], self._reader.vectors([resolution.claim]))
            if n not in picked:
                source = Said(LIVE, str(n), str(n), member.at, member.text, None, None, False)
                nearby = [
                    (each, self._threads[int(each.resolution.id)].event)
                    for each in self._loosest.nearby(source, resolved)
                ]
                yield Case(self._threads[n], source, nearby, [*rng.dirichlet(_CROWD)]), checked

    def _score(self, asked: Asked, tuned: dict[str, Tuned], seed: int) -> Scores:
        played = [*self._played(asked, seed)]
        rumours, guesses, labels, others = [], [], [], []
        for event, held_out in tuned.items():
            own = [(case, checked) for case, checked in played if case.thread.event == event]
            decisions = self._tuner.decisions([case for case, _ in own], held_out)
            for (case, checked), decision in zip(own, decisions, strict=True):
                if case.thread.veracity is None:
                    others.append(decision.label is not None)
                    continue
                latest = checked[-1].veracity if checked else "unverified"
                votes = Counter(each.veracity for each in checked if each.event == event)
                majority = votes.most_common(1)[0][0] if votes else "unverified"
                rumours.append(case)
                guesses.append((decision.leaning, latest, majority))
                labels += [decision.label == case.thread.veracity] if decision.label else []

        ours, by_latest, by_event = (
            leaning_f1(rumours, each) for each in zip(*guesses, strict=True)
        )
        resolutions = sum(self._threads[n].veracity is not None for _, n in asked)
        return {
            "resolutions": resolutions,
            "dismissed": len(asked) - resolutions,
            "macro_f1": ours,
            "latest_resolution": by_latest,
            "event_majority": by_event,
            "share_labelled": len(labels) / len(rumours),
            "label_precision": fmean(labels) if labels else None,
            "non_rumours_labelled": sum(others),
            "non_rumours": len(others),
        }


def _over_seeds(runs: Sequence[Scores]) -> Scores:
    """Return the means, and the lowest and highest of the three measures."""
    found: Scores = {}
    for name in runs[0]:
        values = [value for run in runs if (value := run[name]) is not None]
        found[name] = fmean(values) if values else None
        if name in ("macro_f1", "share_labelled", "label_precision"):
            found[f"{name}_low"] = min(values, default=None)
            found[f"{name}_high"] = max(values, default=None)
    return found
