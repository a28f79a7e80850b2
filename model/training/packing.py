"""Completing a bundle: the judge, the threads it saw, and the manifest that names it."""

import copy
import hashlib
from collections.abc import Iterable
from pathlib import Path

import torch

from model import bundle
from model.judge import Judge
from model.messages import STANCES
from model.specs import EncoderSpec
from model.training.export import export
from model.training.stance import READER_FILES


def reader_identity(folder: Path, spec: EncoderSpec, languages: list[str] | None) -> str:
    files = [folder / name for name in READER_FILES if (folder / name).exists()]
    return _digest(f"{spec.model_dump_json()} {languages}", files)


def write_bundle(
    folder: Path, judge: Judge, manifest: bundle.Manifest, seen: Iterable[str]
) -> None:
    """Write all but the reader's files. The manifest's name gains a digest of the weights."""
    example = {
        "vectors": torch.ones(2, 1 + len(STANCES), manifest.width),
        "source_stance": torch.ones(2, len(STANCES)),
        "depths": torch.ones(2, len(STANCES), manifest.head.depth_levels),
    }
    doubled = {name: tensor.double() for name, tensor in example.items()}
    export(copy.deepcopy(judge).double(), doubled, 1, folder / bundle.JUDGE_GRAPH)
    (folder / bundle.SEEN).write_text("".join(f"{id_}\n" for id_ in sorted(seen)), encoding="utf-8")
    settings = f"{manifest.encoder_id} {manifest.label_threshold}"
    name = f"{manifest.name}@{_digest(settings, [folder / bundle.JUDGE_WEIGHTS])}"
    named = manifest.model_copy(update={"name": name})
    (folder / bundle.MANIFEST).write_text(named.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _digest(settings: str, files: Iterable[Path]) -> str:
    digest = hashlib.sha256(settings.encode())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:7]
