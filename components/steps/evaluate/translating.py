"""Has one version translate the test sets as it would serve them, with their own entries hidden from its memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from components.dataset.caches import version_translations
from components.models.pretrained import is_untrained
from components.release.memory import MemoryHashes
from components.tables import read_table, strings, write_table
from components.workspace.folders import Workspace
from serving.client import MemoryLookup, detailed, look_up, translate
from serving.engines.loading import load_model
from serving.engines.session import LoadedModel
from serving.files import DamagedFileError, Place
from serving.version import VersionFolder

SENTENCES_TO_CONFIRM = 16


@dataclass(frozen=True)
class Translations:
    """A `Predictor` for the texts that a version has translated already. Each field is by source."""

    served: dict[str, str]
    # Another export of this model would give these too. A source has a suffix for any help from the memory.
    by_the_model: dict[str, str] = field(default_factory=dict)
    corrected: dict[str, str] = field(default_factory=dict)  # Of the corrections' sources, with nothing hidden.
    looked_up: dict[str, MemoryLookup] = field(default_factory=dict)
    confidences: dict[str, float] = field(default_factory=dict)  # Of the texts that a new export has just translated.
    searched: dict[str, int] = field(default_factory=dict)  # As `CTranslate2Model` counts those texts' sentences.

    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]:
        return {"translation": [self.served[text] for text in inputs["text"]]}


def sources_of(sets: list[pa.Table]) -> list[str]:
    return list(dict.fromkeys(source for table in sets for source in strings(table["source"])))


def translations_by(
    workspace: Workspace,
    version: VersionFolder,
    sets: list[pa.Table],
    expected: Mapping[str, str] | None = None,
    corrected: list[str] | None = None,
    by_graph: bool = False,
) -> Translations:
    """Returns the version's translations. A version never changes, so its model translates each sentence only once.

    expected: what another export of the same model gave. It is taken over if a sample confirms it.
    corrected: the sources of the corrections. It is given for a new export, which is also warmed up to prove that
        every signature answers.
    by_graph: as TF Serving would translate, whatever the version's engine is.
    """
    texts, hashes = sources_of(sets), MemoryHashes.of(version)
    cache = version_translations(workspace, version, by_graph)
    known, has_memory, manifest = read_translations(cache), bool(len(hashes.pairs)), version.manifest()
    if corrected is None and not has_memory and known.keys() >= {*texts}:
        return Translations(known, known)
    model, looked_up = (LoadedModel if by_graph else load_model)(version.path, warm_up=corrected is not None), {}
    if has_memory:
        model.hide(hashes.entries_for(sets, manifest.served_pattern))
        looked_up = dict(zip(texts, look_up(model, texts), strict=True))
    keys = {text: _key(text, looked_up.get(text)) for text in texts}

    confidences: dict[str, float] = {}

    def translated(sources: list[str]) -> dict[str, str]:
        if corrected is None:  # An earlier release's version has no `detailed`.
            return dict(zip(map(keys.__getitem__, sources), translate(model, sources), strict=True))
        rows = dict(zip(sources, detailed(model, sources), strict=True))
        confidences.update({source: row.confidence for source, row in rows.items()})
        return {keys[source]: row.translation for source, row in rows.items()}

    if expected and (shared := [text for text in texts if keys[text] in expected and keys[text] not in known]):
        sample = translated(shared[:: -(-len(shared) // SENTENCES_TO_CONFIRM)])
        known = {**expected, **known} if sample.items() <= expected.items() else known | sample
    known |= translated([text for text in texts if keys[text] not in known])
    answers, searched = {}, dict(getattr(model, "searched", {}))
    if has_memory:
        if is_untrained(manifest, manifest.pretrained):  # That saves exporting it again, as a baseline.
            model.hide(np.ones(len(hashes.pairs), bool))
            unaided = [text for text in texts if text not in known]
            known |= dict(zip(unaided, translate(model, unaided), strict=True))
        model.hide(np.zeros(len(hashes.pairs), bool))
        answers = dict(zip(corrected or [], translate(model, corrected or []), strict=True))
    write_translations(cache, known := {key: known[key] for key in (*texts, *keys.values()) if key in known})
    return Translations({text: known[keys[text]] for text in texts}, known, answers, looked_up, confidences, searched)


def _key(text: str, lookup: MemoryLookup | None) -> str:
    """Returns what a translation depends on, apart from the model. A new memory changes it for only a few texts."""
    return f"{text}\0{lookup.digest}" if lookup and lookup.digest else text


def read_translations(cache: Place) -> dict[str, str]:
    try:
        return dict(zip(*read_table(cache).to_pydict().values(), strict=True))
    except DamagedFileError:
        return {}


def write_translations(cache: Place, translations: dict[str, str]) -> None:
    write_table(cache, pa.table({"source": list(translations), "translation": list(translations.values())}))
