"""The paper's four modules: cleaning, retrieval, stance and voting."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

import bm25s
import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import SVC

from model.evaluation import evidence
from model.evaluation.metrics import accuracy, macro_f1
from model.matching.timelines import (
    BEARINGS,
    MAX_EVIDENCE,
    NEITHER,
    LabelledPair,
    Pair,
    Rumour,
    Verified,
)
from model.matching.wording import cleaned
from model.progress import Progress
from model.training.pairs import PairTraining, Tuner
from replay.aured import Aured
from streamer.experiments.authority import reported
from streamer.experiments.authority.sheet import Scores, Sheet

Floats = NDArray[np.floating]
Embed = Callable[[Sequence[str]], Floats]

# The paper tunes every layer, which 2 cores cannot afford, and gives no rate or epochs.
TRAINING = PairTraining(layers=3, epochs=5, learning_rate=1e-4)
_TERMS = 1000
_SAMPLED = 4  # pairs drawn for a rumour without evidence, as many as in the English pairs
_RETRIEVER = {"English": "SBERT", "Arabic": "BM25"}


def clean(rumours: Sequence[Rumour]) -> list[Rumour]:
    """Module 1. A rumour goes if most of its timeline was error text."""
    return [
        replace(
            rumour,
            text=_words(rumour.text),
            timeline=[entry._replace(text=_words(entry.text)) for entry in rumour.timeline],
        )
        for rumour in rumours
        if rumour.unreadable < len(rumour.timeline)
    ]


def _words(text: str) -> str:
    return cleaned(re.sub(r"@\w+", " ", text))


def by_tfidf(claim: str, texts: Sequence[str]) -> Floats:
    vectors = TfidfVectorizer(ngram_range=(1, 2), max_features=_TERMS).fit_transform(
        [claim, *texts]
    )
    return np.asarray((vectors[1:] @ vectors[0].T).toarray()[:, 0])


def by_bm25(claim: str, texts: Sequence[str]) -> Floats:
    terms = TfidfVectorizer(ngram_range=(1, 2), max_features=_TERMS).fit([claim, *texts])
    split = terms.build_analyzer()
    # A text without terms would break the index, so each has an empty one.
    query, *documents = (
        ["", *(term for term in split(text) if term in terms.vocabulary_)]
        for text in [claim, *texts]
    )
    index = bm25s.BM25()
    index.index(documents, show_progress=False)
    return np.asarray(index.get_scores(query))


def retrieve(rumour: Rumour, method: Callable[[str, Sequence[str]], Floats]) -> Verified:
    """Module 2."""
    scores = method(rumour.text, [entry.text for entry in rumour.timeline]).tolist()
    ranked = sorted(zip(rumour.timeline, scores, strict=True), key=lambda each: -each[1])
    return Verified(rumour, NEITHER, ranked)


def pairs_of(rumours: Sequence[Rumour]) -> list[LabelledPair]:
    """Pair a rumour with its evidence, or if it has none with a sample of its timeline."""
    pairs = []
    for rumour in rumours:
        assert rumour.label
        entries = [entry for entry in rumour.timeline if entry.id in rumour.evidence]
        sample = random.Random(0).sample(rumour.timeline, min(_SAMPLED, len(rumour.timeline)))
        pairs += [
            LabelledPair(Pair(rumour.text, entry.text), rumour.label, rumour.id)
            for entry in (entries or sample)[:MAX_EVIDENCE]
        ]
    return pairs


def votes(probabilities: Floats, counts: NDArray[np.int64]) -> dict[str, int]:
    """Module 4, for one rumour's candidates. `counts` are the labels' in training."""
    ballots = np.bincount(probabilities.argmax(1), minlength=len(BEARINGS))
    return {
        "Weighted voting": int((ballots / counts).argmax()),
        "Majority voting": int(ballots.argmax()),
        "Soft voting": int(probabilities.mean(0).argmax()),
    }


@dataclass(frozen=True)
class Paper:
    embed: Embed  # to unit vectors
    tuner: Tuner
    seeds: range
    progress: Progress

    def run(self, corpus: Aured, sheet: Sheet) -> None:
        dev = {language: clean(rumours) for language, rumours in corpus.dev.items()}
        stories = groupby(corpus.english_pairs, lambda each: each.story)
        train = pairs_of(clean(corpus.train))
        train += [pair for _, pairs in stories for pair in islice(pairs, MAX_EVIDENCE)]
        pairs, classes = [each.pair for each in train], _classes(train)
        tops = [self.tuner.fit(pairs, classes, seed) for seed in self.seeds]
        features = self._features(pairs)
        svm = SVC(class_weight="balanced").fit(features, classes)
        forests = [
            RandomForestClassifier(class_weight="balanced", random_state=seed).fit(
                features, classes
            )
            for seed in self.seeds
        ]

        for language, rumours in dev.items():
            # Module 3.
            test = pairs_of(rumours)
            pairs = [each.pair for each in test]
            states, features = self.tuner.states(pairs), self._features(pairs)
            stances = {
                "XLM-RoBERTa, tuned": [top.logits(states).argmax(1) for top in tops],
                "XLM-RoBERTa, untuned": [self.tuner.untuned.logits(states).argmax(1)],
                "SVM": [svm.predict(features)],
                "Random forest": [forest.predict(features) for forest in forests],
            }
            for method, runs in stances.items():
                scores = [_scores(_classes(test), predicted.tolist()) for predicted in runs]
                known = reported.STANCE.get((language, method))
                sheet.add("Stance", f"{language} dev", method, scores, known)

            retrieved = self._retrieve(language, rumours, sheet)
            candidates = [Pair(r.text, e.text) for r, _, best in retrieved for e, _ in best]
            states, sizes = self.tuner.states(candidates), [len(each.ranked) for each in retrieved]
            runs = [torch.split(top.logits(states).softmax(1), sizes) for top in tops]
            decided = [[votes(each.numpy(), np.bincount(classes)) for each in run] for run in runs]
            _add_verdicts(sheet, language, retrieved, decided)
        sheet.notes.append(
            f"The paper's pipeline is scored on {len(dev['English'])} English and "
            f"{len(dev['Arabic'])} Arabic dev rumours. XLM-RoBERTa has its top {TRAINING.layers} "
            f"layers tuned on {len(train)} pairs, with {len(self.seeds)} seed(s); its embeddings "
            "and lower layers are frozen. The reported figures are on the paper's own split."
        )

    def _retrieve(self, language: str, rumours: Sequence[Rumour], sheet: Sheet) -> list[Verified]:
        """Score each method, and return the five best of the one that the paper goes on with."""
        methods = {"SBERT": self._by_sbert, "BM25": by_bm25, "TF-IDF": by_tfidf}
        found = {}
        for name, method in methods.items():
            shown = self.progress(rumours, f"Retrieving by {name}")
            found[name] = [retrieve(rumour, method) for rumour in shown]
            scores = {f"recall@{k}": evidence.recall_at(found[name], k) for k in (5, 10, 15)}
            scores["MAP"] = evidence.mean_average_precision(found[name], None)
            known = reported.RETRIEVAL.get((language, name))
            sheet.add("Retrieval", f"{language} dev", name, [scores], known)
        return [r._replace(ranked=r.ranked[:MAX_EVIDENCE]) for r in found[_RETRIEVER[language]]]

    def _by_sbert(self, claim: str, texts: Sequence[str]) -> Floats:
        vectors = self.embed([claim, *texts])
        return np.asarray(vectors[1:] @ vectors[0])

    def _features(self, pairs: Sequence[Pair]) -> Floats:
        return np.hstack([self.embed(texts) for texts in zip(*pairs, strict=True)])


def _add_verdicts(
    sheet: Sheet, language: str, retrieved: list[Verified], runs: list[list[dict[str, int]]]
) -> None:
    for method in runs[0][0]:
        scores = []
        for number, run in enumerate(runs):
            results = [
                each._replace(label=BEARINGS[vote[method]])
                for each, vote in zip(retrieved, run, strict=True)
            ]
            sheet.record(f"{language} dev", method, number, results)
            scores.append(evidence.task_scores(results))
        sheet.add("Verdict", f"{language} dev", method, scores, reported.VOTING[language, method])


def _classes(pairs: Sequence[LabelledPair]) -> list[int]:
    return [BEARINGS.index(each.bearing) for each in pairs]


def _scores(gold: list[int], predicted: list[int]) -> Scores:
    return {"macro-F1": macro_f1(gold, predicted), "accuracy": accuracy(gold, predicted)}
