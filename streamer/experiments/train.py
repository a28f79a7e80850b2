"""Training a model, from labelled threads to a folder that `--model` takes."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors.numpy import load_file

from model import bundle
from model.bundle import Bundle, Manifest
from model.errors import UserError
from model.judge import Judge
from model.progress import Progress
from model.stance import Reader, StanceLayer
from model.threads import LabelledThread
from model.training.cache import CachedEncoder
from model.training.calibration import Calibration, calibrate
from model.training.packing import reader_identity, write_bundle
from model.training.presets import Preset
from model.training.stance import READER_FILES, build_reader, copy_reader
from model.training.triage import fit_triage
from model.training.veracity import fit_head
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
        self._encoder = CachedEncoder(bundle.load_encoder(folder, spec, device), spec, cache)
        stance = StanceLayer(**load_file(folder / bundle.STANCE))
        self.reader = Reader(self._encoder, stance, reader_identity(folder, spec))

        dev = [thread for thread in recipe.dev if thread.veracity]
        self.encode([*recipe.threads, *dev])
        self.examples = examples_of(recipe.threads, self.reader, recipe.preset)
        self._dev = examples_of(dev, self.reader, recipe.preset) if dev else None
        self._rumours = self.examples.rumours()
        self._calibration: Calibration | None = None
        if recipe.preset.fit.calibrate:
            self._calibration = calibrate(self._rumours, recipe.preset, progress)

    def encode(self, threads: Sequence[LabelledThread]) -> None:
        """Fill the cache ahead of the engine, to show the progress of the slow part."""
        texts = [post.text for thread in threads for post in thread.posts]
        self._encoder.encode(texts, self._progress)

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
            triage=self._has_other_talk,
            label_threshold=calibration.label_threshold if calibration else None,
            events=sorted(events.union(recipe.reuse.manifest.events if recipe.reuse else ())),
            training={
                **recipe.preset.model_dump(include={"seed", "student", "fit"}),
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
