import keras
import pytest
import sentencepiece

from components.vocabulary.learn import learn_vocabulary
from model.settings import Shape
from model.transformer import Transformer
from model.weights import weights_of
from serving.export import export
from serving.settings import DecodingSettings, Languages
from serving.version import Manifest


@pytest.fixture(scope="session")
def exported(tmp_path_factory, generated):
    """Untrained, with a max_length of 16, and moved after its export."""
    vocabulary = learn_vocabulary([side for pair in generated for side in pair], 700)
    shape = Shape(1, 1, 32, 32, 2)
    keras.utils.set_random_seed(0)
    weights = weights_of(Transformer(shape, sentencepiece.SentencePieceProcessor(model_proto=vocabulary).vocab_size()))
    manifest = Manifest("m", 1, Languages("zh", "en"), shape, 16, 700, DecodingSettings(beam_size=3))
    folder = tmp_path_factory.mktemp("export")
    return export(weights, vocabulary, manifest, folder / "before").path.rename(folder / "moved")
