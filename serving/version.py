"""A version folder: a SavedModel whose `assets.extra` holds all that is needed to train on from it."""

import json
from dataclasses import dataclass, field
from typing import Any

from model.errors import InputError
from model.settings import Shape
from serving.files import Place, children, read_json, write_json
from serving.settings import DecodingSettings, Languages

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Manifest:
    name: str
    run: int
    languages: Languages
    shape: Shape
    max_length: int
    vocabulary_ceiling: int
    decoding: DecodingSettings
    training: dict[str, Any] = field(default_factory=dict)  # The recipe that made the weights.
    parent: int | None = None  # The version that was served when this one was made.
    fingerprint: dict[str, str] = field(default_factory=dict)  # Of the data and settings that it was made from.
    data_digests: list[str] = field(default_factory=list)  # Of every file that the weights ever trained on.
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # By test set.
    best_bleu: dict[str, float] = field(default_factory=dict)  # In this version's line, by digest of the test set.
    glossary: dict[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class VersionFolder:
    path: Place

    @property
    def graph(self) -> Place:
        return self.path / "saved_model.pb"

    @property
    def manifest_path(self) -> Place:
        return self.assets / "manifest.json"

    @property
    def assets(self) -> Place:
        return self.path / "assets.extra"

    @property
    def vocabulary(self) -> Place:
        return self.assets / "sentencepiece.model"

    @property
    def weights(self) -> Place:
        return self.assets / "weights.npz"

    @property
    def shortlist(self) -> Place:
        """A version may have none."""
        return self.assets / "shortlist.npz"

    @property
    def pair_hashes(self) -> Place:
        return self.assets / "pair_hashes.npz"

    @property
    def warm_up_requests(self) -> Place:
        return self.assets / "tf_serving_warmup_requests"

    def manifest(self) -> Manifest:
        path = self.manifest_path
        if not path.is_file():
            raise InputError(f"{path} is missing: this is no whole transloom model. Restore or remove the folder.")
        if (found := json.loads(path.read_bytes())["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{self.path} has format {found}, and this transloom reads {FORMAT_VERSION}. Upgrade it.")
        return read_json(path, Manifest)

    def write_manifest(self, manifest: Manifest) -> None:
        write_json(self.manifest_path, manifest)


def versions_in(base: Place) -> dict[int, Place]:
    """Every child whose name is a number and that has its graph, which is written last. Lowest first."""
    numbered = {int(child.name): child for child in children(base) if child.name.isascii() and child.name.isdigit()}
    return {number: numbered[number] for number in sorted(numbered) if VersionFolder(numbered[number]).graph.exists()}
