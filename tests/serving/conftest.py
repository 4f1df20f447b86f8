import shutil
import time

import keras
import pytest
import sentencepiece

from components.vocabulary.learn import learn_vocabulary
from model.settings import Shape
from model.transformer import Transformer
from model.weights import weights_of
from pipeline.cli.demo import running_server
from serving.export import export
from serving.loader import LoadedModel
from serving.settings import DecodingSettings, Languages
from serving.version import Manifest

GLOSSARY = {"机器学习": "Machine Learning™", "cat": "Katze", "COVID-19 test": "Coronatest"}


@pytest.fixture(scope="session")
def vocabulary(generated):
    return learn_vocabulary([side for pair in generated for side in pair], 700)


@pytest.fixture(scope="session")
def exported(tmp_path_factory, vocabulary):
    """Untrained, with a max_length of 16, and moved after its export."""
    shape = Shape(1, 1, 32, 32, 2)
    keras.utils.set_random_seed(0)
    weights = weights_of(Transformer(shape, sentencepiece.SentencePieceProcessor(model_proto=vocabulary).vocab_size()))
    decoding = DecodingSettings(beam_size=3, protect_patterns=(r"@@\w+",))
    manifest = Manifest("m", 1, Languages("zh", "en"), shape, 16, 700, decoding, glossary=GLOSSARY)
    folder = tmp_path_factory.mktemp("export")
    return export(weights, vocabulary, manifest, folder / "before").path.rename(folder / "moved")


@pytest.fixture(scope="session")
def loaded(exported):
    return LoadedModel(exported, warm_up=False)


@pytest.fixture(scope="session")
def base(exported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    shutil.copytree(exported, folder / "1")
    return folder


@pytest.fixture(scope="session")
def embedded(base):
    with running_server(base, "--no-playground") as url:
        yield url


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
