"""A Hugging Face model as an encoder, with its vectors cached."""

from pathlib import Path

from model.encoders.base import Tokens
from model.encoders.network import MeanPooled, pretrained_tokenizer
from model.encoders.pytorch import TorchEncoder
from model.specs import EncoderSpec
from model.training.cache import CachedEncoder


def frozen_encoder(spec: EncoderSpec, cache: Path, device: str) -> CachedEncoder:
    """Return a spec's base model as it was published."""
    tokens = Tokens(pretrained_tokenizer(spec.base), spec)
    encoder = TorchEncoder(MeanPooled.pretrained(spec.base), tokens, spec.scale, device)
    return CachedEncoder(encoder, spec, cache)
