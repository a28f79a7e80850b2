"""Training a model, from labelled threads to a folder that `--model` takes."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from torch import nn

from model import bundle
from model.bundle import Bundle, Manifest
from model.errors import UserError
from model.judge import Judge
from model.language import languages_of
from model.progress import Progress
from model.threads import LabelledThread
from model.training.cache import CachedEncoder
from model.training.calibration import Calibration, calibrate
from model.training.examples import Examples
from model.training.packing import reader_identity, write_bundle
from model.training.presets import Preset
from model.training.stance import READER_FILES, build_reader, copy_reader
from model.training.supplement import extra_sources
from model.training.triage import fit_triage
from model.training.veracity import fit_head
from replay.report import counted
from streamer.experiments.examples import examples_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    threads: Sequence[LabelledThread]
    dev: Sequence[LabelledThread]  # chooses the head's epoch; may be empty
    preset: Preset
    reuse: Bundle | None = None  # lends its encoder and stance layer


class Trainer:
    """Builds the reader in `folder` once, and then any number of judges on it."""

    def __init__(
        self, recipe: Recipe, folder: Path, cache: Path, device: str, progress: Progress
    ) -> None:
        if not any(thread.veracity for thread in recipe.threads):
            raise UserError("there are no rumours to train on. Check the sources and --exclude.")
        self._recipe, self._folder, self._progress = recipe, folder, progress
        spec = recipe.preset.encoder
        if recipe.reuse:
            copy_reader(recipe.reuse, folder)
        else:
            posts = [post for thread in recipe.threads for post in thread.posts]
            build_reader(posts, recipe.preset, folder, cache, device, progress)
        self._encoder = bundle.load_encoder(folder, spec, device)
        if recipe.reuse or not spec.layers:  # a new student's vectors may never be wanted again
            self._encoder = CachedEncoder(self._encoder, spec, cache)
        self._languages = _languages(recipe)
        identity = reader_identity(folder, spec, self._languages)
        self.reader = bundle.load_reader(folder, self._encoder, identity, self._languages)

        dev = [thread for thread in recipe.dev if thread.veracity]
        self.encode([*recipe.threads, *dev])
        log.info("Running %s through the engine", counted(len(recipe.threads), "thread"))
        self.examples = examples_of(recipe.threads, self.reader, recipe.preset).understood()
        if unread := len(recipe.threads) - len(self.examples):
            log.warning(
                "Leaving out %s in a language that the model lacks", counted(unread, "thread")
            )
        self._dev = examples_of(dev, self.reader, recipe.preset).understood() if dev else None
        self._rumours = self.examples.rumours()
        _check(self._rumours, recipe.preset)
        self._calibration: Calibration | None = None
        if recipe.preset.fit.calibrate:
            self._calibration = calibrate(
                self._rumours, self.reader.stance, recipe.preset, progress
            )

    def encode(self, threads: Sequence[LabelledThread]) -> None:
        if isinstance(self._encoder, CachedEncoder):
            self._encoder.prepare(threads, self._progress)

    def judge(self, seed: int) -> Judge:
        preset = self._recipe.preset
        judge = Judge(self.reader.width, preset.head, triage=False)
        judge.head = fit_head(self._rumours, self._dev, self.reader.stance, preset, seed)
        judge.triage = self._triage
        if not all(parameter.isfinite().all() for parameter in judge.parameters()):
            raise UserError("training diverged. Lower the learning_rate.")
        if self._calibration:
            judge.temperature.fill_(self._calibration.temperature)
            judge.ceiling.fill_(self._calibration.ceiling)
        return judge.double().eval()

    def manifest(self) -> Manifest:
        recipe, calibration = self._recipe, self._calibration
        events = {thread.event for thread in [*recipe.threads, *recipe.dev]}
        return Manifest(
            name=recipe.preset.name,
            encoder_id=self.reader.identity,
            width=self.reader.width,
            encoder=recipe.preset.encoder,
            head=recipe.preset.head,
            languages=self._languages,
            triage=self._triage is not None,
            label_threshold=calibration.label_threshold if calibration else None,
            events=sorted(events.union(recipe.reuse.manifest.events if recipe.reuse else ())),
            training={
                **recipe.preset.model_dump(include={"seed", "data", "student", "fit"}),
                "calibration": asdict(calibration) if calibration else None,
            },
        )

    def save(self, judge: Judge) -> None:
        recipe = self._recipe
        seen = {thread.id for thread in [*recipe.threads, *recipe.dev]}
        seen |= recipe.reuse.seen() if recipe.reuse else set()
        write_bundle(self._folder, judge, self.manifest(), seen)

    @cached_property
    def _triage(self) -> nn.Linear | None:
        if len(self._rumours) == len(self.examples):
            return None
        preset = self._recipe.preset
        extra = (
            examples_of(extra_sources(), self.reader, preset) if preset.data.supplement else None
        )
        return fit_triage(self.examples, extra)


def _languages(recipe: Recipe) -> list[str] | None:
    if not recipe.preset.data.language_guard:
        return None
    if recipe.reuse and recipe.reuse.manifest.languages:
        return recipe.reuse.manifest.languages
    return languages_of(post.text for thread in recipe.threads for post in thread.posts) or None


def _check(rumours: Examples, preset: Preset) -> None:
    if not rumours:
        raise UserError(
            "no rumour is in a language that this encoder reads. "
            "Start from a multilingual one with --encoder NAME."
        )
    if len(set(rumours.labels.tolist())) < 2:
        raise UserError("the rumours to train on all have one label. Add some with another.")
    if preset.head.kind == "crowd" and not rumours.inputs["depths"].any():
        raise UserError(
            "no rumour has a reply, and this head reads only stances. "
            "To learn from the sources' wording, pass --set kind=paper."
        )


def train(recipe: Recipe, out: Path, cache: Path, device: str, progress: Progress) -> Bundle:
    """Train into `out`, which is left alone until the model is whole."""
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".training-") as draft:
        trainer = Trainer(recipe, Path(draft), cache, device, progress)
        log.info("Fitting the head")
        trainer.save(trainer.judge(recipe.preset.seed))
        if (out / bundle.MANIFEST).exists():
            for name in READER_FILES:
                (out / name).unlink(missing_ok=True)
        for file in Path(draft).iterdir():
            shutil.move(file, out / file.name)
    return Bundle.open(out)
