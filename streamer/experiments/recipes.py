"""From a command's words to the threads and settings of a training run."""

from collections.abc import Sequence
from pathlib import Path

from model.bundle import MANIFEST, Bundle
from model.errors import UserError
from model.threads import LabelledThread
from model.training.presets import PRESETS, Preset
from replay.labelled import LabelledSources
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
    return Recipe(usable(threads, preset), dev, preset, reuse)


def usable(threads: Sequence[LabelledThread], preset: Preset) -> list[LabelledThread]:
    return [thread for thread in threads if thread.veracity or preset.data.other_talk]
