"""What MODEL on the command line stands for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from components.workspace.reachability import open_workspace
from model.errors import InputError
from pipeline.config import load_job
from serving.client import Predictor, RemoteModel
from serving.engines.latency import prefer_low_latency
from serving.files import Place, place
from serving.glossary import Glossary
from serving.object_stores import check_reachable
from serving.settings import Languages
from serving.urls import is_url
from serving.version import VersionFolder, versions_in


@dataclass(frozen=True)
class LocalModel:
    """A model in files. `path` is a version folder, or the folder that holds a model's numbered versions."""

    path: Place

    def versions(self) -> dict[int, Place]:
        if not (self.path / "saved_model.pb").exists():
            return versions_in(self.path)
        is_published = self.path.parent.parent.name == "serving" and self.path.name.isdecimal()
        return {int(self.path.name) if is_published else 1: self.path}

    @property
    def home(self) -> tuple[Place, str] | None:
        """The workspace that it lies in and its name there, if it lies in one."""
        base = self.path if self.path.parent.name == "serving" else self.path.parent
        return (base.parent.parent, base.name) if base.parent.name == "serving" else None

    @property
    def newest(self) -> VersionFolder:
        return VersionFolder(max(self.versions().items())[1])


def find_local_model(model: str, overrides: Sequence[str]) -> LocalModel:
    """Returns the model that a configuration file or a folder stands for. Raises `InputError` if it has no version."""
    check_reachable("MODEL", model)
    path = place(model if "://" in model else os.path.abspath(model))
    if not path.exists():
        raise InputError(f"{model}: no such file or folder. Give a configuration or a SavedModel folder.")
    found = LocalModel(path if path.is_dir() else open_workspace(load_job(Path(model), overrides)).serving)
    if not found.versions():
        raise InputError(f"{found.path} holds no model. `transloom run CONFIG` trains and publishes one.")
    return found


def languages_of(model: str, overrides: Sequence[str]) -> Languages | None:
    """Returns a local model's languages. TF Serving's API does not tell those of a served one."""
    return None if is_url(model) else find_local_model(model, overrides).newest.manifest().languages


def glossary_of(model: str, overrides: Sequence[str]) -> Glossary:
    return {} if is_url(model) else find_local_model(model, overrides).newest.manifest().glossary


def open_model(model: str, overrides: Sequence[str]) -> Predictor:
    """Returns a client for a model's URL, or else loads the newest version of a local model."""
    if is_url(model):
        return RemoteModel(model)
    folder = find_local_model(model, overrides).newest
    folder.manifest()  # Refuses what is not a model of ours, before the wait for TensorFlow.
    prefer_low_latency()
    from serving.engines.loading import load_model

    return load_model(folder.path, warm_up=False)
