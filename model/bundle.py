"""A trained model on disk, and loading its parts for a device."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, JsonValue, ValidationError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from model.encoders.base import Encoder, Tokens
from model.encoders.onnx import OnnxEncoder
from model.errors import UserError, explain
from model.graphs import Graph
from model.language import Languages
from model.specs import EncoderSpec, HeadSpec
from model.stance import Reader, StanceLayer

SHIPPED = Path(__file__).with_name("weights")

MANIFEST = "model.json"
SEEN = "seen.txt"
TOKENIZER = "tokenizer.json"
STANCE = "stance.safetensors"
ENCODER_CONFIG = "config.json"
ENCODER_GRAPH, ENCODER_WEIGHTS = "encoder.onnx", "encoder.safetensors"
JUDGE_GRAPH, JUDGE_WEIGHTS = "judge.onnx", "judge.safetensors"

# Takes `HeadInputs`, and returns a row a thread: three probabilities and a priority.
RunJudge = Callable[..., NDArray[np.float64]]


class Manifest(BaseModel):
    format: Literal[1] = 1
    name: str  # as verdicts give it, with a digest of all the weights
    encoder_id: str  # a digest of all that decides a post's vector and stance
    width: int
    encoder: EncoderSpec
    head: HeadSpec
    languages: list[str] | None = None  # those that it reads; None reads everything
    triage: bool
    label_threshold: float | None
    events: list[str]  # those that training saw
    training: dict[str, JsonValue]  # a record for people: settings and held-out figures


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, model: str | Path) -> Self:
        """Open `default`, or a folder written by `train`."""
        folder = SHIPPED if model == "default" else Path(model).expanduser()
        remedy = "Pass `default`, or a folder written by `rumorwatch train`."
        try:
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        except OSError as error:
            raise UserError(f"no model at {model}: {error.strerror}. {remedy}") from None
        except ValidationError as error:
            raise UserError(
                f"cannot read {folder / MANIFEST}: {explain(error)}. {remedy}"
            ) from None
        needed = [TOKENIZER, STANCE, JUDGE_GRAPH, JUDGE_WEIGHTS, SEEN]
        if manifest.encoder.layers:
            needed += [ENCODER_CONFIG, ENCODER_GRAPH, ENCODER_WEIGHTS]
        if missing := [name for name in needed if not (folder / name).is_file()]:
            raise UserError(f"the model at {model} lacks {', '.join(missing)}. {remedy}")
        return cls(folder, manifest)

    def seen(self) -> set[str]:
        """Return the ids of the threads that training saw."""
        return set((self.folder / SEEN).read_text(encoding="utf-8").splitlines())

    def reader(self, device: str) -> Reader:
        model = self.manifest
        encoder = load_encoder(self.folder, model.encoder, device)
        return load_reader(self.folder, encoder, model.encoder_id, model.languages)

    def judge(self, device: str) -> RunJudge:
        """On the CPU it runs in double precision, so that no digit follows the batch."""
        if device == "cpu":
            return Graph(self.folder / JUDGE_GRAPH, self.folder / JUDGE_WEIGHTS)
        return self.torch_judge(device)

    def torch_judge(self, device: str) -> RunJudge:
        from safetensors.torch import load_model

        from model.judge import HalfJudge, Judge

        judge = Judge(self.manifest.width, self.manifest.head, triage=self.manifest.triage).double()
        load_model(judge, self.folder / JUDGE_WEIGHTS)
        return judge.eval().run if device == "cpu" else HalfJudge(judge, device)


def load_reader(folder: Path, encoder: Encoder, identity: str, codes: list[str] | None) -> Reader:
    languages = Languages(codes, _tokenizer(folder)) if codes else None
    return Reader(encoder, StanceLayer(**load_file(folder / STANCE)), identity, languages)


def load_encoder(folder: Path, spec: EncoderSpec, device: str) -> Encoder:
    if spec.layers and device == "cpu":
        graph = Graph(folder / ENCODER_GRAPH, folder / ENCODER_WEIGHTS)
        return OnnxEncoder(graph, _tokens(folder, spec), spec.scale)
    return load_torch_encoder(folder, spec, device)


def load_torch_encoder(folder: Path, spec: EncoderSpec, device: str) -> Encoder:
    from model.encoders.network import MeanPooled
    from model.encoders.pytorch import TorchEncoder

    if spec.layers:
        network = MeanPooled.from_int8(folder / ENCODER_CONFIG, folder / ENCODER_WEIGHTS)
    else:
        network = MeanPooled.pretrained(spec.base)
    return TorchEncoder(network, _tokens(folder, spec), spec.scale, device)


def _tokens(folder: Path, spec: EncoderSpec) -> Tokens:
    return Tokens(_tokenizer(folder), spec)


def _tokenizer(folder: Path) -> Tokenizer:
    return Tokenizer.from_file(str(folder / TOKENIZER))
