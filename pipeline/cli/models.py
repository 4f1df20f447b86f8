"""What MODEL on the command line stands for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from components.corpus.download import is_url
from components.workspace import Workspace
from model.errors import InputError
from pipeline.config import load_job
from serving.client import Predictor, RemoteModel
from serving.files import Place, place
from serving.latency import prefer_low_latency
from serving.version import VersionFolder, versions_in


@dataclass(frozen=True)
class LocalModel:
    """path: a version folder, or the folder that holds a model's numbered versions."""

    path: Place

    def versions(self) -> dict[int, Place]:
        if not (self.path / "saved_model.pb").exists():
            return versions_in(self.path)
        is_published = self.path.parent.parent.name == "serving" and self.path.name.isdecimal()
        return {int(self.path.name) if is_published else 1: self.path}

    @property
    def newest(self) -> VersionFolder:
        return VersionFolder(max(self.versions().items())[1])


def find_local_model(model: str, overrides: Sequence[str]) -> LocalModel:
    path = place(model if "://" in model else os.path.abspath(model))
    if not path.exists():
        raise InputError(f"{model}: no such file or folder. Give a configuration or a SavedModel folder.")
    found = LocalModel(path if path.is_dir() else Workspace(load_job(Path(model), overrides)).serving)
    if not found.versions():
        raise InputError(f"{found.path} holds no model. `transloom run CONFIG` trains and publishes one.")
    return found


def open_model(model: str, overrides: Sequence[str]) -> Predictor:
    if is_url(model):
        return RemoteModel(model)
    folder = find_local_model(model, overrides).newest
    folder.manifest()  # Refuses what is not a model of ours, before the wait for TensorFlow.
    prefer_low_latency()
    from serving.loader import LoadedModel

    return LoadedModel(folder.path, warm_up=False)
