"""Loads a version with the engine that it names."""

from serving.engines.session import LoadedModel
from serving.files import Place
from serving.version import VersionFolder


def load_model(path: Place, warm_up: bool = True, for_a_server: bool = False) -> LoadedModel:
    folder = VersionFolder(path)
    if not folder.manifest_path.exists() or folder.manifest().decoding.engine == "graph":
        return LoadedModel(path, warm_up, for_a_server)
    from serving.engines.ctranslate2_engine import CTranslate2Model  # Its library takes memory and time to load.

    return CTranslate2Model(path, warm_up, for_a_server)
