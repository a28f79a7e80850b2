"""From a command's words to the threads and settings of a training run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from model.bundle import MANIFEST, Bundle
from model.errors import UserError
from model.evaluation.scores import Outcome
from model.threads import LabelledThread, merge
from model.training.presets import PRESETS, Preset
from replay.datasets import is_corpus
from replay.labelled import LabelledSources
from streamer.experiments.evaluate import Evaluator
from streamer.experiments.train import Recipe


def choose_preset(
    name: str, encoder: str | None, assignments: Sequence[str] | None
) -> tuple[Preset, Bundle | None]:
    """Return the settings, and the model whose encoder is kept if `encoder` names one."""
    preset = PRESETS[name]
    if encoder is None:
        return preset.changed(assignments or []), None
    if encoder != "default" and not Path(encoder, MANIFEST).exists():
        return preset.changed([f"base={encoder}", *(assignments or [])]), None
    reuse = Bundle.open(encoder)
    kept = preset.model_copy(update={"encoder": reuse.manifest.encoder})
    changed = kept.changed(assignments or [])
    if (changed.encoder, changed.student) != (kept.encoder, kept.student):
        raise UserError(f"--encoder {encoder} is kept as it is, so --set cannot change it.")
    return changed, reuse


def gather(
    labelled: LabelledSources,
    sources: Sequence[str],
    dev_sources: Sequence[str] | None,
    excluded: Sequence[str],
    preset: Preset,
    reuse: Bundle | None,
) -> Recipe:
    """The paper chooses its epoch on dev, so for it a train split brings its own dev split."""
    if dev_sources is None and preset.name == "paper":
        paired = [s.removesuffix(":train") + ":dev" for s in sources if s.endswith(":train")]
        dev_sources = [source for source in paired if source not in sources]
    unseen = {thread.id for thread in labelled.read(excluded)}
    dev = [thread for thread in labelled.read(dev_sources or []) if thread.id not in unseen]
    unseen |= {thread.id for thread in dev}
    threads = [thread for thread in labelled.read(sources) if thread.id not in unseen]
    return Recipe(_usable(threads, preset), dev, preset, reuse)


def try_out(
    evaluator: Evaluator,
    labelled: LabelledSources,
    sources: Sequence[str],
    also: Sequence[str],
    folds: int | None,
    preset: Preset,
    reuse: Bundle | None,
    out: Path,
) -> Outcome:
    """Train a recipe without the threads that it is then scored on. `out` receives the models."""
    threads = labelled.read(sources)
    evaluator.check(threads)
    scored = {thread.id for thread in threads}
    extra = labelled.read(also)
    if not folds and all(is_corpus(s) and s.endswith((":dev", ":test")) for s in sources):
        splits = [*dict.fromkeys(source.partition(":")[0] + ":train" for source in sources)]
        recipe = gather(labelled, splits, None, sources, preset, reuse)
        # Another corpus may name the event of a thread that this one does not.
        events = {t.event for t in [*threads, *extra] if t.id in scored}
        held_out = scored | {thread.id for thread in recipe.dev}
        extra = [t for t in extra if t.event not in events and t.id not in held_out]
        recipe = replace(recipe, threads=_usable(merge([*recipe.threads, *extra]), preset))
        return evaluator.train_and_run(recipe, threads, out / "model")
    recipe = Recipe(_usable(merge([*threads, *extra]), preset), [], preset, reuse)
    threads = [thread for thread in recipe.threads if thread.id in scored]
    return evaluator.cross_validate(recipe, threads, folds, out)


def _usable(threads: Sequence[LabelledThread], preset: Preset) -> list[LabelledThread]:
    return [thread for thread in threads if thread.veracity or preset.data.other_talk]
