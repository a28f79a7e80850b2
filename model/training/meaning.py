"""The first stage of a student: cut from its base, and taught to give the base's vectors."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
from pydantic_core import to_json
from safetensors.torch import load_model, save_model

from model.drafts import drafted
from model.encoders.base import Tokens
from model.encoders.network import MeanPooled
from model.messages import Post
from model.progress import Progress
from model.training.descent import seed_all
from model.training.frozen import frozen_encoder
from model.training.presets import Preset
from model.training.student import Student, Texts, cut_down, learn_meaning

SAMPLE = 1000  # texts on which neurons are ranked and int8 ranges measured

_FORMAT = 1
_TEACHER_SCALE = 4096


def distil(
    posts: Sequence[Post],
    tokens: Tokens,
    preset: Preset,
    cache: Path,
    device: str,
    progress: Progress,
) -> tuple[Student, Texts]:
    """This is the slow stage and needs no labels, so its result is cached."""
    spec, settings = preset.encoder, preset.student
    assert spec.layers
    chosen = _choose(posts, settings.meaning_texts, preset.seed)
    whole = spec.model_copy(update={"layers": None, "neurons": None, "scale": _TEACHER_SCALE})
    teacher = frozen_encoder(whole, cache, device)
    wanted = torch.tensor(teacher.encode(chosen, progress), device=device) / _TEACHER_SCALE
    texts = Texts(tokens(chosen), wanted)

    seed_all(preset.seed)
    base = MeanPooled.pretrained(spec.base).to(device)
    student = Student(cut_down(base, spec.layers, spec.neurons, texts.ids[:SAMPLE])).to(device)
    inputs = [teacher.fingerprint, spec.layers, spec.neurons, preset.seed, chosen]
    inputs += [settings.meaning_epochs, settings.meaning_learning_rate]
    path = cache / f"student-{_FORMAT}-{hashlib.sha256(to_json(inputs)).hexdigest()[:16]}"
    if path.exists():
        load_model(student, path)
    else:
        learn_meaning(student, texts, settings, progress)
        with drafted(path) as draft:
            save_model(student, str(draft))
    seed_all(preset.seed)  # so that what follows is the same with the cache and without
    return student, texts


def _choose(posts: Sequence[Post], count: int, seed: int) -> list[str]:
    """Return texts in random order. A text's luck is its own, so overlapping sets agree."""

    def luck(text: str) -> bytes:
        return hashlib.sha256(f"{seed} {text}".encode()).digest()

    # Sources come first: there are few, and triage rests on their wording.
    ranked = sorted(posts, key=lambda post: (not post.is_source, luck(post.text)))
    texts = list(dict.fromkeys(post.text for post in ranked))[:count]
    return sorted(texts, key=lambda text: luck(text)[::-1])
