"""Labelled threads in time order, with a simulated checker who answers an hour after being asked.

The shipped model has seen PHEME, so no trained part of it is used. The crowd's odds are drawn at
random, as widely as the real ones vary. Triage and `Closeness` are fitted without each event.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import normalize

from model.decision import decide, telling
from model.errors import UserError
from model.evaluation.metrics import macro_f1
from model.matching.claims import ClaimReader, Member, group, worth
from model.matching.memo import Memo
from model.matching.repeats import RepeatRule
from model.matching.resolved import Resolved
from model.matching.said import Said
from model.messages import LIVE, VERACITIES
from model.progress import Progress
from model.resolutions import Resolution
from model.threads import LabelledThread
from model.times import DAY, HOUR, from_micros, to_micros
from model.training.closeness import Neighbour, fit_closeness
from streamer.matcher.loading import load_confirmer
from streamer.settings import Settings

_FRACTIONS = (0.25, 0.5, 1)  # of the budget, for the plot
_CROWD = (10, 10, 10)
_NEAR_AS_PUBLISHED = 0.3  # its cosines are about 0.1 lower than the shipped encoder's
_FITTING_SEEDS = range(1000, 1004)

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
        self._progress, self._is_published = progress, encoder is None
        self._reader = ClaimReader(Memo(settings.cache_dir), published=self._is_published)
        self._judges = load_confirmer(settings, settings.cache_dir).reader.judges

        texts = [thread.source.text for thread in self._threads]
        priorities = cross_val_predict(
            LogisticRegression(class_weight="balanced"),
            normalize(self._reader.vectors(texts)),
            [thread.veracity is not None for thread in self._threads],
            groups=events,
            cv=LeaveOneGroupOut(),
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
        rules = self._held_out_rules(share)
        rows: list[dict[str, object]] = []
        for budget in (share * fraction for fraction in _FRACTIONS):
            drawn = [self._at_random(budget, seed) for seed in range(seeds)]
            ordered = [self._in_order([at for at, _ in asked]) for asked in drawn]
            for picks, runs in (("the product's order", ordered), ("random picks", drawn)):
                steps = self._progress(range(seeds), f"{budget:.1%}, {picks}")
                scores = [self._score(runs[seed], rules, seed) for seed in steps]
                rows.append({"picks": picks, "budget": budget, **_over_seeds(scores)})
        return rows

    def _held_out_rules(self, share: float) -> dict[str, RepeatRule]:
        rule, by_event = RepeatRule(self._judges, self._reader), defaultdict(list)
        for seed in self._progress(_FITTING_SEEDS, "Fitting"):
            for source, resolved, _ in self._played(self._at_random(share, seed)):
                thread = self._threads[int(source.id)]
                key = seed * len(self._threads) + int(source.id)
                for match in rule.candidates(source, resolved) if thread.veracity else ():
                    agrees = match.resolution.label == thread.veracity
                    if self._threads[int(match.resolution.id)].event == thread.event:
                        by_event[thread.event].append(Neighbour(key, match.signs, agrees))
        fits = {
            left_out: fit_closeness(
                [n for e, own in by_event.items() if e != left_out for n in own]
            )
            for left_out in {None, *(thread.event for thread in self._threads)}
        }
        log.info("With every event, closeness is (%.1f, %.1f, %.1f, %.1f)", *fits[None])
        return {e: RepeatRule(self._judges, self._reader, fit) for e, fit in fits.items() if e}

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

    def _played(self, asked: Asked) -> Iterator[tuple[Said, Resolved, list[LabelledThread]]]:
        """Yield each thread that nobody was asked about, with the answers by its first hour."""
        waiting = [(at + HOUR, n) for at, n in reversed(asked) if self._threads[n].veracity]
        resolved = Resolved(_NEAR_AS_PUBLISHED) if self._is_published else Resolved()
        checked, picked = [], {n for _, n in asked}
        for n, member in enumerate(self._members):
            while waiting and waiting[-1][0] <= member.at + HOUR:
                at, answered = waiting.pop()
                checked.append(thread := self._threads[answered])
                given = {"id": str(answered), "claim": thread.source.text, "label": thread.veracity}
                resolution = Resolution.model_validate(given | {"resolved_at": from_micros(at)})
                resolved.add([resolution], self._reader.vectors([resolution.claim]))
            if n not in picked:
                source = Said(LIVE, str(n), str(n), member.at, member.text, None, None, False)
                yield source, resolved, checked

    def _score(self, asked: Asked, rules: dict[str, RepeatRule], seed: int) -> Scores:
        rng = np.random.default_rng(seed)
        gold, guesses, labels, others = [], [], [], []
        played, candidates = [], []
        for source, resolved, checked in self._played(asked):
            played.append((thread := self._threads[int(source.id)], [*checked]))
            candidates.append(rules[thread.event].candidates(source, resolved))
        confirmed = RepeatRule(self._judges, self._reader).findings(candidates)
        for (thread, checked), found in zip(played, confirmed, strict=True):
            found = telling(sorted(found, key=lambda finding: (finding.at, finding.id)))
            decision = decide([*rng.dirichlet(_CROWD)], 1, found, None)
            if thread.veracity is None:
                others.append(decision.label is not None)
                continue
            latest = checked[-1].veracity if checked else "unverified"
            votes = Counter(each.veracity for each in checked if each.event == thread.event)
            majority = votes.most_common(1)[0][0] if votes else "unverified"
            gold.append(VERACITIES.index(thread.veracity))
            guesses.append([VERACITIES.index(g) for g in (decision.leaning, latest, majority)])
            labels += [decision.label == thread.veracity] if decision.label else []

        ours, by_latest, by_event = np.array(guesses).T
        resolutions = sum(self._threads[n].veracity is not None for _, n in asked)
        return {
            "resolutions": resolutions,
            "dismissed": len(asked) - resolutions,
            "macro_f1": macro_f1(gold, ours),
            "latest_resolution": macro_f1(gold, by_latest),
            "event_majority": macro_f1(gold, by_event),
            "share_labelled": len(labels) / len(gold),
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
