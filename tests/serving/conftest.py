import shutil
import time
from dataclasses import replace

import keras
import numpy as np
import pytest
import sentencepiece

from components.steps.vocabulary.learn import learn_vocabulary
from model.architecture import Architecture
from model.bundle import ModelBundle
from model.tokenizer import Tokenizer
from model.transformer import Transformer
from model.weights import weights_of
from serving.engines.session import LoadedModel
from serving.memory.choosing import memory_of
from serving.savedmodel.export import export_model
from serving.settings import DecodingSettings, Languages
from serving.version import Manifest, VersionFolder
from tests.forking import running_server

GLOSSARY = {"机器学习": "Machine Learning™", "cat": "Katze", "COVID-19 test": "Coronatest"}
APPROVED = {
    "File": "Datei",
    "Open the cat.": "Öffne den Kater.",
    "Cannot open %s: %d": "%s (%d) geht nicht",
    "{a} of {b}": "von {b}: {a}",
    "Click <b>here</b> for XJ-20.": "<b>Hier</b> geht es zu XJ-20.",
    "%d files": "%d Dateien",
    "%s files": "%s-Dateien",
    "%i files": "%i Dateien",
    "Pay 10000 now": "Zahle jetzt 10.000",
    "%s": "%s Stück",
    "One. Two.": "Eins und zwei.",
    "One.": "Eins.",
    "Line\nbreak": "Zeilen-\numbruch",
    "Ask @@name": "Frag @@name",
}
SIMILAR = {
    "Please close the window now.": "Shut it now, please.",
    "Send 4711 copies to %s today": "%s gets 4711 copies.",
    "File": "Datei",
}


@pytest.fixture(scope="session")
def vocabulary(generated):
    return learn_vocabulary([side for pair in generated for side in pair], 700)


@pytest.fixture(scope="session")
def exported(tmp_path_factory, vocabulary):
    """An untrained model with a max_length of 16, whose folder is moved after its export."""
    shape = Architecture(1, 1, 32, 32, 2)
    keras.utils.set_random_seed(0)
    weights = weights_of(Transformer(shape, sentencepiece.SentencePieceProcessor(model_proto=vocabulary).vocab_size()))
    decoding = DecodingSettings(beam_size=3, protect_patterns=(r"@@\w+",))
    manifest = Manifest("m", 1, Languages("zh", "en"), shape, 16, 700, decoding, glossary=GLOSSARY)
    folder = tmp_path_factory.mktemp("export")
    return export_model(
        ModelBundle(shape, Tokenizer.joint(vocabulary), weights), manifest, folder / "before"
    ).path.rename(folder / "moved")


@pytest.fixture(scope="session")
def exported_with_memory(exported, tmp_path_factory):
    plain, path = VersionFolder(exported), tmp_path_factory.mktemp("memory") / "1"
    manifest, ones = plain.manifest(), np.ones(len(APPROVED), int)
    memory = memory_of(list(APPROVED), list(APPROVED.values()), ones, ones < 0, manifest.served_pattern).memory
    return export_model(plain.model(), manifest, path, memory=memory).path


@pytest.fixture(scope="session")
def exported_with_fuzzy_memory(exported, tmp_path_factory):
    """The same untrained weights, which are given the matches, and with room for them."""
    plain, path = VersionFolder(exported), tmp_path_factory.mktemp("fuzzy") / "1"
    manifest, ones, model = replace(plain.manifest(), max_length=64), np.ones(len(SIMILAR), int), plain.model()
    memory = memory_of(list(SIMILAR), list(SIMILAR.values()), ones, ones < 0, manifest.served_pattern).memory
    model = model.trained(model.weights, {"reads_matches": True})
    return export_model(model, manifest, path, memory=replace(memory, is_fuzzy=True)).path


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
    with running_server(base, "--no-playground", "--file_system_poll_wait_seconds=0.2") as url:
        yield url


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
