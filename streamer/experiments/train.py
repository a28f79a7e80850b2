"""Training a model, from labelled threads to a folder that `--model` takes."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from model import bundle
from model.bundle import Bundle, Manifest
from model.errors import UserError
from model.judge import Judge
from model.language import languages_of
from model.progress import Progress
from model.threads import LabelledThread
from model.training.cache import CachedEncoder
from model.training.calibration import Calibration, calibrate
from model.training.packing import reader_identity, write_bundle
from model.training.presets import Preset
from model.training.stance import READER_FILES, build_reader, copy_reader
from model.training.supplement import small_talk
from model.training.triage import fit_triage
from model.training.veracity import fit_head
from replay.report import counted
from streamer.experiments.offline import examples_of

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
        threads = [*recipe.threads, *small_talk(recipe.threads, recipe.preset)]
        self.encode([*threads, *dev])
        log.info("Running %s through the engine", counted(len(recipe.threads), "thread"))
        self.examples = examples_of(threads, self.reader, recipe.preset)
        self._dev = examples_of(dev, self.reader, recipe.preset) if dev else None
        self._rumours = self.examples.rumours()
        self._calibration: Calibration | None = None
        if recipe.preset.fit.calibrate:
            self._calibration = calibrate(self._rumours, recipe.preset, progress)

    def encode(self, threads: Sequence[LabelledThread]) -> None:
        """Fill the cache ahead of the engine, to show the progress of the slow part."""
        if isinstance(self._encoder, CachedEncoder):
            self._encoder.encode([p.text for t in threads for p in t.posts], self._progress)

    def judge(self, seed: int) -> Judge:
        preset = self._recipe.preset
        judge = Judge(self.reader.width, preset.head, triage=False)
        judge.head = fit_head(self._rumours, self._dev, preset, seed)
        if self._has_other_talk:
            judge.triage = fit_triage(self.examples)
        if self._calibration:
            judge.temperature.fill_(self._calibration.temperature)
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
            triage=self._has_other_talk,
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

    @property
    def _has_other_talk(self) -> bool:
        return len(self._rumours) < len(self.examples)


def _languages(recipe: Recipe) -> list[str] | None:
    if not recipe.preset.data.language_guard:
        return None
    learnt = languages_of(post.text for thread in recipe.threads for post in thread.posts)
    lent = recipe.reuse.manifest.languages if recipe.reuse else None
    return sorted(learnt.union(lent or ())) or None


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
