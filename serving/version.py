"""A version folder: a SavedModel whose `assets.extra` holds all that is needed to train on from it."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from model.architecture import Architecture
from model.bundle import FirstLegFiles, ModelBundle
from model.errors import InputError
from model.origin import Origin, Pretrained
from model.tokenizer import SOURCE_MODEL, Tokenizer
from model.weights import WEIGHTS_FILE, Weights, load_weights, save_weights
from serving.confidence import Calibration
from serving.damage import find_damage
from serving.files import (
    DamagedFileError,
    Place,
    children,
    file_digest,
    files_under,
    read_json,
    read_locally,
    reading,
    replacing,
    write_json,
)
from serving.glossary import Glossary
from serving.settings import DecodingSettings, Languages, MemoryUse

FORMAT_VERSION = 1
# Format 2 added pretrained models and memories. In format 3, a memory can be replaced. In format 4, its
# entries have senses, and a source may have several.
NEWEST_FORMAT_VERSION = 4
FORMAT_WITH_A_FIRST_LEG = 5  # Only such a version has it, so that earlier releases can still read the others.
TEXT_RULES = 9  # Raise it when the graph would translate the same text differently with the same weights.
TRANSPOSED = "_transposed"  # Ends the name of a served variable that holds its weight transposed.
REPLACE_VERSION = (
    "Restore this version's folder from a backup or from publish.to, or remove the folder. "
    "If it is the served version, `transloom rollback CONFIG --to VERSION` serves another."
)


@dataclass(frozen=True)
class Manifest:
    """A version's description: its settings, origin, scores and file digests."""

    name: str
    run: int
    languages: Languages
    shape: Architecture
    max_length: int
    vocabulary_ceiling: int
    decoding: DecodingSettings
    training: dict[str, Any] = field(default_factory=dict)  # The recipe that made the weights.
    parent: int | None = None  # The version that was served when this one was made.
    fingerprint: dict[str, str] = field(default_factory=dict)  # Of the data and settings that it was made from.
    data_digests: list[str] = field(default_factory=list)  # Of every file that the weights ever trained on.
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # By test set.
    # The best BLEU of this version and those that it descends from, by digest of the test set.
    best_bleu: dict[str, float] = field(default_factory=dict)
    glossary: Glossary = field(default_factory=dict)
    format_version: int = FORMAT_VERSION
    weights_from: int | None = None  # The version that the weights started from, unless they started at random.
    files: dict[str, str] = field(default_factory=dict)  # The SHA-256 of each other file, by its path in the folder.
    pretrained: Pretrained | None = None  # The checkpoint that the weights descend from.
    memory_entries: int = 0
    text_rules: int = 1  # The `TEXT_RULES` of the release that exported its graph.
    calibration: Calibration | None = None  # Of its confidence. It needs dev pairs.
    weights_digest: str = ""  # Versions with the same weights have the same one, whatever else differs.
    own_bleu: dict[str, float] = field(default_factory=dict)  # As `best_bleu`, and measured with the same memory.
    memory_use: MemoryUse = "none"  # What its graph was traced for. Formats 1 and 2 do not say.

    @property
    def served_pattern(self) -> str:
        return self.decoding.served_pattern(self.languages)


def has_plain_weights(model: ModelBundle) -> bool:
    """Whether the model is served on its weights as they are, so that its version holds them only once."""
    return model.tokenizer.stand_ins or not replace(model.architecture, output_bias=False).follows_the_paper


@dataclass(frozen=True)
class VersionFolder:
    """The files of one version, with methods to read, write and check them."""

    path: Place

    @property
    def graph(self) -> Place:
        return self.path / "saved_model.pb"

    @property
    def variables_index(self) -> Place:
        return self.path / "variables" / "variables.index"

    @property
    def weights_shard(self) -> Place:
        """The variables that are weights. Before format 3, only a pretrained model had them in a file of their own."""
        return self.path / "variables" / "variables.data-00000-of-00002"

    @property
    def memory_shard(self) -> Place:
        return self.path / "variables" / "variables.data-00001-of-00002"

    @property
    def weights_index(self) -> Place:
        """The index of `weights_shard` alone, from which that of the variables is made for each new memory."""
        return self.assets / "weights.index"

    @property
    def manifest_path(self) -> Place:
        return self.assets / "manifest.json"

    @property
    def assets(self) -> Place:
        return self.path / "assets.extra"

    @property
    def vocabulary(self) -> Place:
        return self.assets / SOURCE_MODEL

    @property
    def weights(self) -> Place:
        return self.assets / WEIGHTS_FILE

    @property
    def shortlist(self) -> Place:
        """The path of the shortlist, which a version may lack."""
        return self.assets / "shortlist.npz"

    @property
    def ctranslate2(self) -> Place:
        """The folder of the weights for that engine, if the version names it."""
        return self.assets / "ctranslate2"

    @property
    def pair_hashes(self) -> Place:
        return self.assets / "pair_hashes.npz"

    @property
    def memory_hashes(self) -> Place:
        """The path of the hashes of its memory's pairs. The text itself is among the SavedModel's variables."""
        return self.assets / "memory_hashes.npz"

    @property
    def ledger(self) -> Place:
        """A copy of the workspace's ledger, from which a lost one is restored. Older versions have none."""
        return self.assets / "ledger.parquet"

    @property
    def warm_up_requests(self) -> Place:
        return self.assets / "tf_serving_warmup_requests"

    def manifest(self) -> Manifest:
        path = self.manifest_path
        if not path.is_file():
            raise DamagedFileError(path, "it is missing, so this is no whole transloom model", REPLACE_VERSION)
        with reading(path, REPLACE_VERSION):
            found = json.loads(path.read_bytes())["format_version"]
        if found > FORMAT_WITH_A_FIRST_LEG:
            raise InputError(
                f"{self.path} has format {found}, and this transloom reads {FORMAT_WITH_A_FIRST_LEG}. Upgrade it."
            )
        return read_json(path, Manifest, REPLACE_VERSION)

    def shareable(self) -> list[Place]:
        """Returns the files of its weights, which the versions in a workspace share."""
        files = [self.weights_shard, self.weights]
        return [*(file for file in files if file.exists()), *files_under(self.ctranslate2)]

    def digests(self) -> dict[str, str]:
        """Returns what `Manifest.files` should be for the files that are in the folder now."""
        files = (file for file in files_under(self.path) if not file.name.startswith("."))
        named = {"/".join(file.parts[len(self.path.parts) :]): file for file in files if file != self.manifest_path}
        return {name: file_digest(file) for name, file in named.items()}

    def weights_digest(self) -> str:
        """Returns what tells its weights and tokenizer from any others."""
        if (manifest := self.manifest()).weights_digest:
            return manifest.weights_digest
        # Weights that are only among the variables have the first of their files to themselves.
        file = self.weights if self.weights.exists() else min(files_under(self.path / "variables"), key=str)
        weights = manifest.files.get("/".join(file.parts[len(self.path.parts) :])) or file_digest(file)
        return hashlib.sha256(f"{weights} {self.tokenizer().digest}".encode()).hexdigest()[:32]

    def check(self) -> None:
        """Raises `DamagedFileError` unless every file is as it was written."""
        if not (files := self.manifest().files):
            if damage := find_damage(self.path):
                raise DamagedFileError(*damage, REPLACE_VERSION)
            return
        for name, digest in files.items():
            with reading(file := self.path / name, REPLACE_VERSION):
                if file_digest(file) != digest:
                    raise DamagedFileError(file, "it does not match its digest in the manifest", REPLACE_VERSION)

    def is_whole(self) -> bool:
        try:
            self.check()
        except DamagedFileError:
            return False
        return True

    def write_manifest(self, manifest: Manifest) -> None:
        write_json(self.manifest_path, manifest)

    def tokenizer(self) -> Tokenizer:
        return Tokenizer.read(self.assets)

    def model(self, with_weights: bool = True) -> ModelBundle:
        manifest = self.manifest()
        origin = Origin(manifest.weights_from, manifest.training, manifest.pretrained)
        model = ModelBundle(manifest.shape, self.tokenizer(), {}, origin, ModelBundle.first_leg_in(self.assets, False))
        if not with_weights:
            return model
        if model.first_leg:
            model = replace(model, first_leg=replace(model.first_leg, weights=self._served_weights("first_leg")))
        if has_plain_weights(model):
            return replace(model, weights=self._served_weights("model"))
        with self.weights.open("rb") as file:
            return replace(model, weights=load_weights(file))

    def _served_weights(self, leg: str) -> Weights:
        """leg: the attribute of the SavedModel's root that has them."""
        import tensorflow as tf  # Planning reads versions, and must not wait for this.

        with read_locally(self.path / "variables") as local:
            reader = tf.train.load_checkpoint(str(local / "variables"))
            # TensorFlow writes the slash in a name as `.S`.
            keys = (key.split("/") for key in sorted(reader.get_variable_to_shape_map()))
            stored = {key[1].replace(".S", "/"): reader.get_tensor("/".join(key)) for key in keys if key[0] == leg}
        return {
            name.removesuffix(TRANSPOSED): np.ascontiguousarray(array.T) if name.endswith(TRANSPOSED) else array
            for name, array in stored.items()
        }

    def write_model(self, model: ModelBundle, manifest: Manifest) -> None:
        """Stores the model, and the manifest with the model's own architecture and origin in it."""
        self.write_manifest(
            replace(
                manifest,
                shape=model.architecture,
                training=model.origin.recipe,
                weights_from=model.origin.version,
                pretrained=model.origin.pretrained,
                format_version=FORMAT_WITH_A_FIRST_LEG if model.first_leg else NEWEST_FORMAT_VERSION,
            )
        )
        model.tokenizer.write(self.assets)
        if model.first_leg:
            model.first_leg.write_without_weights(FirstLegFiles(self.assets))
        if not has_plain_weights(model):
            with replacing(self.weights) as file:
                save_weights(model.weights, file)


def versions_in(base: Place) -> dict[int, Place]:
    """Returns the version folders by number, lowest first.

    A folder counts once it has its graph, which is written last.
    """
    numbered = {int(child.name): child for child in children(base) if child.name.isascii() and child.name.isdigit()}
    return {number: numbered[number] for number in sorted(numbered) if VersionFolder(numbered[number]).graph.exists()}
