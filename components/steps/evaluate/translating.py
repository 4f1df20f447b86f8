"""Has a version translate the test sets as it would serve them, with their own entries hidden from its memory."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from components.models.pretrained import translations_path
from components.release.assembly import has_graph_of
from components.release.memory import MemoryHashes
from components.tables import read_table, strings, write_table
from components.workspace.folders import Workspace
from serving.client import MemoryLookup, detailed, look_up, translate
from serving.engines.loading import load_model
from serving.engines.session import LoadedModel
from serving.files import DamagedFileError, Place
from serving.heap import give_back_memory
from serving.version import VersionFolder


@dataclass(frozen=True)
class Translations:
    """What one version makes of the test sentences. Each field is by source."""

    served: dict[str, str]
    looked_up: dict[str, MemoryLookup] = field(default_factory=dict)
    confidences: dict[str, float] = field(default_factory=dict)  # Of the texts that were not cached.
    searched: dict[str, int] = field(default_factory=dict)  # As `CTranslate2Model` counts those texts' sentences.


class TestTranslator:
    """Translates the test sets with one version after another. They may be large, so it holds only one."""

    __test__ = False  # Not a test case, whatever its name says to pytest.

    def __init__(self, workspace: Workspace, sets: list[pa.Table]) -> None:
        self._workspace, self._sets = workspace, sets
        self._texts = list(dict.fromkeys(source for table in sets for source in strings(table["source"])))
        self._loaded: dict[VersionFolder, LoadedModel] = {}
        self.unproven = set[VersionFolder]()  # Loading one of these has every signature answer.
        self._done: dict[tuple[VersionFolder, bool], Translations] = {}

    def by(self, version: VersionFolder, by_graph: bool = False) -> Translations:
        """by_graph: as TF Serving would, whatever the version's engine is."""
        key = version, by_graph and version.manifest().decoding.engine != "graph"
        if key not in self._done:
            self._done[key] = self._by_graph(version) if key[1] else self._as_served(version)
        return self._done[key]

    def unload(self) -> None:
        self._loaded.clear()
        give_back_memory()

    def _load(self, version: VersionFolder) -> LoadedModel:
        for other in list(self._loaded):
            if has_graph_of(version, other) and version.weights_digest() == other.weights_digest():
                (model := self._loaded.pop(other)).take_memory_of(version)
                break
        else:
            self.unload()
            model = load_model(version.path, warm_up=version in self.unproven)
            self.unproven.discard(version)
        self._loaded[version] = model
        return self._hiding(model, version)

    def _hiding(self, model: LoadedModel, version: VersionFolder) -> LoadedModel:
        if len((hashes := MemoryHashes.of(version)).pairs):
            model.hide(hashes.entries_for(self._sets, version.manifest().served_pattern))
        return model

    def _as_served(self, version: VersionFolder) -> Translations:
        load, looked_up = functools.cache(lambda: self._load(version)), dict[str, MemoryLookup]()
        if version.manifest().memory_entries:
            looked_up = dict(zip(self._texts, look_up(load(), self._texts), strict=True))
        confidences, searched = dict[str, float](), dict[str, int]()

        def translated(texts: list[str]) -> Iterable[str]:
            if "detailed" not in (model := load()).signatures:
                return translate(model, texts)
            before = Counter(getattr(model, "searched", {}))
            rows = list(detailed(model, texts))
            confidences.update(zip(texts, (row.confidence for row in rows), strict=True))
            searched.update({who: count - before[who] for who, count in getattr(model, "searched", {}).items()})
            return (row.translation for row in rows)

        return Translations(self._cached(version, False, looked_up, translated), looked_up, confidences, searched)

    def _by_graph(self, version: VersionFolder) -> Translations:
        def translated(texts: list[str]) -> Iterable[str]:
            self.unload()
            return translate(self._hiding(LoadedModel(version.path, False, only="serving_default"), version), texts)

        return Translations(self._cached(version, True, self.by(version).looked_up, translated))

    def _cached(
        self,
        version: VersionFolder,
        by_graph: bool,
        looked_up: dict[str, MemoryLookup],
        translated: Callable[[list[str]], Iterable[str]],
    ) -> dict[str, str]:
        """The same weights and decoding translate a text only once, unless the memory gives it other help."""
        known = read_translations(cache := translations_path(self._workspace, version, by_graph))
        keys = {text: _key(text, looked_up.get(text)) for text in self._texts}
        if missing := [text for text in self._texts if keys[text] not in known]:
            known |= zip(map(keys.__getitem__, missing), translated(missing), strict=True)
        write_translations(cache, {key: known[key] for key in (*self._texts, *keys.values()) if key in known})
        return {text: known[keys[text]] for text in self._texts}


def _key(text: str, lookup: MemoryLookup | None) -> str:
    return f"{text}\0{lookup.digest}" if lookup and lookup.digest else text


def read_translations(cache: Place) -> dict[str, str]:
    try:
        return dict(zip(*read_table(cache).to_pydict().values(), strict=True))
    except DamagedFileError:
        return {}


def write_translations(cache: Place, translations: dict[str, str]) -> None:
    write_table(cache, pa.table({"source": list(translations), "translation": list(translations.values())}))
