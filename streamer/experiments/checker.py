"""Labelled threads in time order, with a simulated checker who answers an hour after being asked.

The shipped model has seen PHEME, so no trained part of it is used. The crowd's odds are drawn at
random, as widely as the real ones vary, and triage is fitted again without each event in turn.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import normalize

from model.decision import decide, telling
from model.errors import UserError
from model.evaluation.metrics import bootstrap_interval, macro_f1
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
from streamer.matcher.loading import load_confirmer
from streamer.settings import Settings

_FRACTIONS = (0.25, 0.5, 1)  # of the budget, for the plot
_CROWD = (10, 10, 10)

Asked = list[tuple[int, int]]  # when, and about which thread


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
        entails = load_confirmer(settings, settings.cache_dir).reader.entails
        self._rule = RepeatRule(entails, self._reader)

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

    def run(self, share: float) -> list[dict[str, object]]:
        shuffled = np.random.default_rng(0).permutation(self._rumours).tolist()
        rows: list[dict[str, object]] = []
        for budget in (share * fraction for fraction in _FRACTIONS):
            checks = max(1, round(budget * len(self._rumours)))
            for picks, asked in (
                ("the product's order", self._in_order(checks)),
                ("random picks", sorted((self._members[n].at, n) for n in shuffled[:checks])),
            ):
                scores = self._score(asked, f"{budget:.1%}, {picks}")
                rows.append({"picks": picks, "budget": budget, "checks": len(asked), **scores})
        return rows

    def _in_order(self, checks: int) -> Asked:
        """Checks are spread evenly over the threads. Each goes to the claim that is worth most."""
        groups = group(self._members, self._reader)  # no thread's group depends on a later one
        asked = []
        for turn in np.linspace(0, len(self._members), checks, endpoint=False).astype(int):
            now = self._members[turn].at
            open_ = ([m for m in members if now - DAY < m.at <= now] for members in groups)
            worths = [worth(members, now) for members in open_]
            if any(worths):
                asked.append((now, int(groups.pop(int(np.argmax(worths)))[0].thread_id)))
        return asked

    def _score(self, asked: Asked, name: str) -> dict[str, object]:
        """Score the threads that nobody was asked about, each at its first hour."""
        # A check of a thread that is no rumour is spent, and gives no resolution.
        answers = [(at + HOUR, n) for at, n in asked if self._threads[n].veracity]
        resolved, latest, seen = Resolved(), "unverified", defaultdict[str, Counter[str]](Counter)
        rng, picked, waiting = np.random.default_rng(0), {n for _, n in asked}, answers[::-1]
        gold, guesses, labels, others = [], [], [], []
        for n in self._progress(range(len(self._threads)), name):
            thread, member, crowd = self._threads[n], self._members[n], [*rng.dirichlet(_CROWD)]
            while waiting and waiting[-1][0] <= member.at + HOUR:
                at, checked = waiting.pop()
                claim, latest = self._members[checked].text, str(self._threads[checked].veracity)
                given = {"id": str(checked), "claim": claim, "label": latest}
                resolution = Resolution.model_validate(given | {"resolved_at": from_micros(at)})
                resolved.add([resolution], self._reader.vectors([claim]))
                seen[self._threads[checked].event][latest] += 1
            if n in picked:
                continue
            source = Said(LIVE, str(n), str(n), member.at, member.text, None, None, False)
            found = self._rule.findings(source, resolved) if resolved else []
            decision = decide(crowd, 1, telling(sorted(found, key=lambda f: (f.at, f.id))), None)
            if thread.veracity is None:
                others.append(decision.label is not None)
                continue
            majority = next(iter(seen[thread.event].most_common(1)), ("unverified", 0))[0]
            gold.append(VERACITIES.index(thread.veracity))
            guesses.append([VERACITIES.index(g) for g in (decision.leaning, latest, majority)])
            labels += [decision.label == thread.veracity] if decision.label else []

        ours, by_latest, by_event = np.array(guesses).T
        low, high = bootstrap_interval(macro_f1, gold, ours)
        return {
            "resolutions": len(answers),
            "macro_f1": macro_f1(gold, ours),
            "macro_f1_low": low,
            "macro_f1_high": high,
            "latest_resolution": macro_f1(gold, by_latest),
            "event_majority": macro_f1(gold, by_event),
            "labelled": len(labels),
            "share_labelled": len(labels) / len(gold),
            "label_precision": fmean(labels) if labels else None,
            "non_rumours_labelled": sum(others),
            "non_rumours": len(others),
        }
