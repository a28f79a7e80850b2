"""Training our default on AuRED's training rumours, and scoring it."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from sklearn.model_selection import GroupKFold

from model.evaluation import evidence
from model.evaluation.metrics import bootstrap_interval, macro_f1
from model.matching.entailment import Confirmer, OutputLayer, PairReader
from model.matching.ngrams import Rarity
from model.matching.timelines import MAX_EVIDENCE, NEITHER, LabelledPair, Rumour, Verified
from model.matching.verifier import bearing_of, verify
from model.matching.wording import cleaned
from model.progress import Progress
from model.training.bearing import closest_pairs, decoys, fit_output, retrieved_pairs, strangers
from model.training.supplement import extra_pairs
from replay.aured import Aured
from streamer.experiments.authority.sheet import Sheet

_METHOD = "Our default"
_FOLDS = 5
_PAIRS_PER_STEP = 128


class Default:
    def __init__(
        self, corpus: Aured, unrelated: Sequence[str], reader: PairReader, progress: Progress
    ) -> None:
        """`unrelated` are English posts on which no statement of AuRED bears."""
        self._corpus, self._reader, self._progress = corpus, reader, progress
        self._english = closest_pairs(corpus.english_pairs, reader.sketch)
        arabic = retrieved_pairs(corpus.train, reader.sketch)
        self.pairs = [*arabic, *self._english, *corpus.arabic_pairs, *extra_pairs()]
        self.pairs += decoys(arabic, reader.sketch) + decoys(self._english, reader.sketch)
        self.pairs += _strangers(corpus, unrelated, reader.rarity)
        self.pairs.sort(key=lambda each: len("".join(each.pair)))
        steps = range(0, len(self.pairs), _PAIRS_PER_STEP)
        self.features = np.vstack(
            [
                reader.features([each.pair for each in self.pairs[at : at + _PAIRS_PER_STEP]])
                for at in progress(steps, "Reading the training pairs")
            ]
        )

    def fit(self) -> OutputLayer:
        return fit_output(self.features, self.pairs)

    def cross_validate(self, sheet: Sheet) -> None:
        """A story is held out in both languages, and in AuSTR too."""
        stories = [each.story for each in self.pairs]
        arabic, english = [], []
        for seen, unseen in GroupKFold(_FOLDS).split(stories, groups=stories):
            held_out = {stories[row] for row in unseen}
            output = fit_output(self.features[seen], [self.pairs[row] for row in seen])
            confirm = Confirmer(self._reader, output)
            arabic += verify([r for r in self._corpus.train if r.id in held_out], confirm)
            english += _from_pairs([p for p in self._english if p.story in held_out], confirm)
        _add(sheet, "Arabic train, 5 folds", arabic)
        _add(sheet, "English train pairs, 5 folds", english)

    def score_dev(self, confirm: Confirmer, sheet: Sheet) -> None:
        for language, rumours in self._progress([*self._corpus.dev.items()], "Verifying dev"):
            results, data = verify(rumours, confirm), f"{language} dev"
            recall = {"recall@5": evidence.recall_at(results, MAX_EVIDENCE)}
            sheet.add("Retrieval", data, _METHOD, [recall], None)
            _add(sheet, data, results)
            low, high = bootstrap_interval(macro_f1, *evidence.classes(results))
            sheet.notes.append(
                f"On all {len(rumours)} rumours of {data}, our default's macro-F1 has a 95% "
                f"interval of {low:.2f} to {high:.2f}."
            )
            silent = [result._replace(label=NEITHER, ranked=[]) for result in results]
            scores = {"macro-F1": macro_f1(*evidence.classes(silent))}
            sheet.add("Verdict", data, "Always not enough info", [scores], None)


def learn_rarity(corpus: Aured) -> Rarity:
    arabic = {cleaned(entry.text) for rumour in corpus.train for entry in rumour.timeline}
    arabic |= {each.pair.statement for each in corpus.arabic_pairs}
    return Rarity.learn(arabic, {text for each in corpus.english_pairs for text in each.pair})


def _strangers(corpus: Aured, unrelated: Sequence[str], rarity: Rarity) -> list[LabelledPair]:
    english = {each.pair.statement: each.story for each in corpus.english_pairs}
    pairs = strangers({text: text for text in map(cleaned, unrelated)}, english, rarity)
    claims = {cleaned(rumour.text): rumour.id for rumour in corpus.train}
    claims |= {each.pair.claim: each.story for each in corpus.arabic_pairs}
    # Evidence for one rumour may well bear on another's story, so it is left out.
    evidence = {each.pair.statement for each in corpus.arabic_pairs if each.bearing != NEITHER}
    arabic = {
        text: rumour.id
        for rumour in corpus.train
        for entry in rumour.timeline
        if entry.id not in rumour.evidence and (text := cleaned(entry.text)) not in evidence
    }
    return pairs + strangers(claims, arabic, rarity)


def _from_pairs(pairs: Sequence[LabelledPair], confirm: Confirmer) -> list[Verified]:
    """The English training rumours have no timelines, so they are decided on their pairs."""
    results = []
    for story, group in groupby(pairs, lambda each: each.story):
        own = list(group)
        rumour = Rumour(story, own[0].pair.claim, [], own[0].bearing)
        results.append(Verified(rumour, bearing_of(confirm([each.pair for each in own])), []))
    return results


def _add(sheet: Sheet, data: str, results: Sequence[Verified]) -> None:
    sheet.add("Verdict", data, _METHOD, [evidence.task_scores(results)], None)
    sheet.record(data, _METHOD, 0, results)
