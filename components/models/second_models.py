"""The models that make synthetic pairs: the workspace's own copy of each, and the cache of what it has translated."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pyarrow as pa

from components.corpus import parts
from components.corpus.hashing import digest_of, is_among
from components.dataset.lineage import Lineage
from components.models.pretrained import StoredPretrained
from components.settings import EmbeddingSettings, Synthesis, VocabularySettings
from components.tables import read_table, write_table
from components.workspace.folders import Workspace
from model.origin import Pretrained
from model.settings import ModelSettings
from serving.files import DamagedFileError, Place, children, read_locally, remove, written_locally
from serving.glossary import Glossary, as_json
from serving.settings import DecodingSettings, Languages
from serving.version import Manifest, VersionFolder


@dataclass(frozen=True)
class SecondModel:
    """A reverse model or a teacher, with all that decides its translations."""

    name: str
    weights: str  # A digest of the weights and the tokenizer.
    languages: Languages
    decoding: DecodingSettings
    max_length: int
    beam_size: int  # For the synthetic pairs. A teacher is scored with its own.
    glossary: Glossary = field(default_factory=dict)
    pretrained: Pretrained | None = None  # If it is a public checkpoint as it came.

    @property
    def digest(self) -> str:
        """Only settings away from their defaults count, so that a release that adds one translates nothing again."""
        defaults = asdict(DecodingSettings())
        decoding = {key: value for key, value in asdict(self.decoding).items() if value != defaults[key]}
        described = [self.weights, decoding, self.max_length, self.beam_size, as_json(self.glossary)]
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:32]


def workspace_for_checkpoints(workspace: Workspace, kind: Synthesis) -> Workspace:
    """Returns a workspace inside this one, in which a public second model is chosen and kept like a pretrained one."""
    job, settings = workspace.job, workspace.job.synthetic.kinds[kind]
    return Workspace(
        replace(
            job,
            workspace=str(workspace.second_checkpoints / kind),
            languages=job.languages_for(kind),
            model=ModelSettings(choose_preset=True, pretrained=settings.model, prefix=settings.prefix),
            vocabulary=VocabularySettings(),
            embeddings=EmbeddingSettings(),
        )
    )


class StoredSecondModel:
    """The folder of one second model.

    Plan leaves a `copy` of its version there, so that the other name may prune it. That becomes an `export` for
    CTranslate2 without a memory, which would give back references in the place of the model's own translations.
    """

    def __init__(self, workspace: Workspace, kind: Synthesis, model: SecondModel) -> None:
        self._workspace, self._kind, self._model = workspace, kind, model
        folder = workspace.second_models / model.digest
        self.copy, self.export = VersionFolder(folder / "copy"), VersionFolder(folder / "export")
        self.translations = TranslationCache(folder / "translations")
        self.test_translations = folder / "test_translations.parquet"

    def is_exported(self) -> bool:
        return self.export.is_whole() and bool(self.export.manifest().files)

    def exported(self) -> VersionFolder:
        """Returns the export, which the first call writes."""
        if self.is_exported():
            return self.export
        from serving.savedmodel.export import export_model  # Plan must not wait for TensorFlow.

        second = self._model
        if second.pretrained:
            checkpoints = workspace_for_checkpoints(self._workspace, self._kind)
            model, lineage = StoredPretrained(checkpoints, second.pretrained).model(), Lineage()
        else:
            with read_locally(self.copy.path) as local:
                model, lineage = VersionFolder(local).model(), Lineage.read(VersionFolder(local).pair_hashes)
        sizes = model.architecture, second.max_length, model.tokenizer.size
        manifest = Manifest(second.name, 0, second.languages, *sizes, second.decoding, glossary=second.glossary)
        remove(self.export.path)
        with written_locally(self.export.path) as local:
            folder = export_model(model, manifest, local)
            lineage.write(folder.pair_hashes)
            folder.write_manifest(replace(folder.manifest(), files=folder.digests()))
        remove(self.copy.path)
        return self.export


@dataclass(frozen=True)
class TranslationCache:
    """Parts with the columns `hash`, `text` and `translation`. Each appears whole or not at all."""

    folder: Place

    def path_for(self, hashes: np.ndarray) -> Place:
        return self.folder / f"part-{digest_of(hashes)}.parquet"

    def parts(self) -> Iterator[tuple[Place, pa.Table]]:
        """Yields each part with its path. A damaged one is removed, so that its text is translated again."""
        for path in parts.parts_of(self.folder):
            try:
                yield path, read_table(path)
            except DamagedFileError:
                remove(path)

    def keep_only(self, hashes: np.ndarray) -> None:
        """Erases every other text and its translation."""
        for path, table in self.parts():
            if not (is_wanted := is_among(table["hash"].to_numpy(), hashes)).all():
                write_table(path, table.filter(is_wanted))


def erase_texts(workspace: Workspace, wanted: np.ndarray) -> None:
    """Erases the text that the second models' folders hold, but for the translations of the `wanted` hashes."""
    for folder in children(workspace.second_models):
        TranslationCache(folder / "translations").keep_only(wanted)
        for child in children(folder):
            if child.name not in ("translations", "export"):
                remove(child)
