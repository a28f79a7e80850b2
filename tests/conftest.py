import os
import secrets
from contextlib import ExitStack
from pathlib import Path

import pytest

from replay import aured
from replay.corpora import CORPORA
from streamer.local.services import free_port, start_redis
from streamer.local.supervisor import Supervisor
from tests.helpers import require, unavailable


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Keep the tests away from the user's own settings, servers and state."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("RUMORWATCH_") and name != "RUMORWATCH_DATA_DIR":
                patch.delenv(name)
        folder = tmp_path_factory.mktemp("home")
        patch.setenv("RUMORWATCH_HOME", str(folder))
        patch.setenv("RUMORWATCH_DEVICE", "cpu")
        patch.setenv("RUMORWATCH_PORT", "0")
        yield folder


@pytest.fixture(autouse=True)
def _corpora(request):
    if request.node.get_closest_marker("corpora"):
        folder = Path(os.environ.get("RUMORWATCH_DATA_DIR", "nowhere"))
        files = {name: corpus.files for name, corpus in CORPORA.items()} | {aured.NAME: aured.FILES}
        if not all((folder / name / file).exists() for name in files for file in files[name]):
            unavailable("RUMORWATCH_DATA_DIR does not hold the corpora")


@pytest.fixture(scope="session")
def confirmer():
    """The two published models, with the shipped output layer."""
    from model.errors import UserError
    from model.matching.entailment import Confirmer
    from model.matching.memo import Memo

    try:
        return Confirmer.shipped(Memo(), "cpu")
    except UserError as error:
        unavailable(str(error))


@pytest.fixture(autouse=True)
def _large(request):
    if request.node.get_closest_marker("large"):
        request.getfixturevalue("confirmer")


@pytest.fixture(scope="session")
def redis_url(home):
    require("redis-server")
    with Supervisor() as supervisor:
        yield start_redis(supervisor, home, free_port())


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def namespace():
    return f"test-{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A folder with an untrained BERT of two small layers, and the shipped vocabulary."""
    import torch
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    from model.bundle import SHIPPED, TOKENIZER

    folder = tmp_path_factory.mktemp("tiny-bert")
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(hidden_size=32, **sizes)).save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_file=str(SHIPPED / TOKENIZER)).save_pretrained(folder)
    return folder
