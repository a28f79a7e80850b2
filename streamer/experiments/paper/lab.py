"""The corpora as the paper's head takes them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from model.devices import choose_device
from model.head import whole_head
from model.messages import STANCES
from model.progress import Progress
from model.specs import EncoderSpec
from model.stance import Reader, Role, StanceLayer
from model.threads import LabelledThread, merge
from model.training.cache import CachedEncoder
from model.training.examples import Examples
from model.training.frozen import frozen_encoder
from model.training.passages import Cut, passage_vectors
from model.training.presets import Preset
from model.training.stance import fit_tagger
from streamer.experiments.examples import examples_of
from streamer.experiments.paper.runs import MakeHead, Run, Split, run_all
from streamer.settings import Settings

RUMOUREVAL = ("rumoureval2017", "rumoureval2019")

# PHEME has no dev split to stop on, and eight times the threads: this many epochs take about as
# many steps as the paper's 100 on RumourEval.
PHEME_EPOCHS = 10


class Lab:
    def __init__(self, settings: Settings, preset: Preset, seeds: int, progress: Progress) -> None:
        self.preset = preset
        self.seeds = range(preset.seed, preset.seed + seeds)
        self.progress = progress
        self.device = choose_device(settings.device)
        self._library, self._cache = settings.library, settings.cache_dir
        self._encoders: dict[EncoderSpec, CachedEncoder] = {}

    def run(
        self,
        splits: Sequence[Split],
        description: str,
        make: MakeHead = whole_head,
        preset: Preset | None = None,
        seeds: Sequence[int] | None = None,
    ) -> list[list[Run]]:
        preset, seeds = preset or self.preset, seeds or self.seeds
        return run_all(splits, make, preset, seeds, self._cache, self.progress, description)

    def threads(self, source: str, platform: str | None = None) -> list[LabelledThread]:
        threads = self._library.threads(source)
        return [t for t in threads if platform in (None, t.source.platform)]

    def examples(
        self, source: str, preset: Preset | None = None, platform: str | None = None
    ) -> Examples:
        """Summarise a part of RumourEval. A post that its key leaves out counts as a comment."""
        preset = preset or self.preset
        threads = self.threads(source, platform)
        encoder, width = self._encoded(threads, preset.encoder)
        bias = np.tile([float(stance == "comment") for stance in STANCES], (len(Role), 1))
        comments = StanceLayer(np.zeros((*bias.shape, width)), bias)
        return examples_of(threads, Reader(encoder, comments, "paper"), preset)

    def split(self, corpus: str, preset: Preset | None = None) -> Split:
        train, dev, test = (
            self.examples(f"{corpus}:{part}", preset) for part in ("train", "dev", "test")
        )
        return Split(train, dev, test)

    def in_passages(self, corpus: str, cut: Cut) -> Split:
        threads = self.threads(corpus)
        spec, rows = self.preset.encoder, {thread.id: row for row, thread in enumerate(threads)}
        vectors = passage_vectors(threads, cut, spec, self._cache, self.device, self.progress)
        return self.split(corpus).map(
            lambda part: part.with_inputs(vectors=vectors[[rows[id_] for id_ in part.ids]])
        )

    @cached_property
    def pheme_preset(self) -> Preset:
        return self.preset.changed([f"epochs={min(PHEME_EPOCHS, self.preset.fit.epochs)}"])

    def pheme(self, unseen_event: str | None) -> Examples:
        """Summarise PHEME's rumours. The tagger fills in what RumourEval has no stance for."""
        rumours, stanced = self._pheme_threads
        spec = self.preset.encoder
        encoder, _ = self._encoded([*rumours, *stanced], spec)
        posts = [p for t in stanced if t.event != unseen_event for p in t.posts if p.stance]
        vectors = encoder.encode([post.text for post in posts])
        tagger = fit_tagger(vectors, posts, spec.scale, self.preset.seed)
        return examples_of(rumours, Reader(encoder, tagger, "paper"), self.preset)

    def pheme_folds(self) -> list[Split]:
        events = sorted({thread.event for thread in self._pheme_threads[0]})
        folds = []
        for event in self.progress(events, "Tagging PHEME's stances"):
            examples = self.pheme(event)
            unseen = examples.events == event
            folds.append(Split(examples[~unseen], None, examples[unseen]))
        return folds

    @cached_property
    def _pheme_threads(self) -> tuple[list[LabelledThread], list[LabelledThread]]:
        """Return PHEME's rumours, and the threads with stances under PHEME's names for events."""
        rumours = [thread for thread in self.threads("pheme") if thread.veracity]
        merged = merge([*rumours, *(t for corpus in RUMOUREVAL for t in self.threads(corpus))])
        return merged[: len(rumours)], [t for t in merged if any(p.stance for p in t.posts)]

    def _encoded(
        self, threads: Sequence[LabelledThread], spec: EncoderSpec
    ) -> tuple[CachedEncoder, int]:
        """Return the encoder, prepared for these threads, and its vectors' width."""
        if spec not in self._encoders:
            self._encoders[spec] = frozen_encoder(spec, self._cache, self.device)
        return self._encoders[spec], self._encoders[spec].prepare(threads, self.progress).shape[1]
