"""The parts of `reproduce authority`."""

import random
from collections.abc import Collection
from pathlib import Path

from model.devices import choose_device
from model.matching.entailment import OUTPUT_LAYER, Confirmer, OutputLayer, PairReader
from model.matching.memo import Memo
from model.matching.ngrams import RARITY
from model.progress import Progress
from model.training.pairs import Tuner
from replay.aured import Aured
from replay.datasets import Library
from streamer.embedded import Embedded
from streamer.experiments.authority.default import Default, learn_rarity
from streamer.experiments.authority.paper import TRAINING, Paper
from streamer.experiments.authority.sheet import Sheet
from streamer.experiments.authority.stream import score_stream
from streamer.settings import Settings

_UNRELATED = 500
# PHEME's events are parted, so that the stream's unrelated threads are on stories never trained on.
_TRAINING_EVENTS = ("charliehebdo", "germanwings-crash", "ottawashooting", "putinmissing")
_STREAM_EVENTS = ("ferguson", "sydneysiege", "gurlitt", "prince-toronto", "ebola-essien")


def reproduce_authority(
    settings: Settings,
    parts: Collection[str],
    encoder: str,
    seeds: int,
    out: Path,
    progress: Progress,
) -> Sheet:
    corpus, device, sheet = Aured.load(settings.library), choose_device(settings.device), Sheet()
    rarity = learn_rarity(corpus)
    reader = PairReader(rarity, Memo(settings.cache_dir), device)
    if "paper" in parts:
        tuner = Tuner(encoder, TRAINING, device, progress)
        paper = Paper(lambda texts: reader.sketch(texts).vectors, tuner, range(seeds), progress)
        paper.run(corpus, sheet)
    if "default" in parts:
        default = Default(corpus, _pheme(settings.library, _TRAINING_EVENTS), reader, progress)
        default.cross_validate(sheet)
        output = default.fit()
        output.save(out / OUTPUT_LAYER.name)
        rarity.save(out / RARITY.name)
        default.score_dev(Confirmer(reader, output), sheet)
    if "stream" in parts:
        confirm, engine = Confirmer(reader, OutputLayer.load()), Embedded(settings)
        unrelated = _unrelated(settings.library, corpus)
        for language, rumours in progress([*corpus.dev.items()], "Running the streams"):
            score_stream(f"{language} dev", rumours, unrelated[language], confirm, engine, sheet)
    return sheet


def _pheme(library: Library, events: Collection[str]) -> list[str]:
    return sorted({t.source.text for t in library.threads("pheme") if t.event in events})


def _unrelated(library: Library, corpus: Aured) -> dict[str, list[str]]:
    """PHEME's sources in English. In Arabic, the rumours that are only in AuSTR.

    The default was trained on those rumours, but not against dev's statements.
    """
    english = _pheme(library, _STREAM_EVENTS)
    own = {rumour.id for rumour in corpus.train}
    arabic = {each.pair.claim for each in corpus.arabic_pairs if each.story not in own}
    return {"English": random.Random(0).sample(english, _UNRELATED), "Arabic": sorted(arabic)}
