"""Runs a version's search in CTranslate2, between the SavedModel's own stages."""

import threading
from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from model.origin import Origin
from model.search.bounds import ABSENT
from serving.cores import usable_cores
from serving.engines.answering import Answerer, Question
from serving.engines.on_demand import OnDemand, OpenFiles
from serving.engines.searching import Ids
from serving.engines.session import GraphSession, LoadedModel
from serving.engines.sharing import Shared, digests_under
from serving.engines.translators import Translators
from serving.files import Place, files_under
from serving.heap import trim_heap
from serving.segments import Segment
from serving.stage_names import (
    ATTENTION,
    BEST,
    DETAILED,
    EVIDENCE,
    IN_MEMORY,
    PACKING_OFFSET,
    PREPARE,
    RESTORE,
    REVISE,
    SEARCH,
)
from serving.version import Manifest, VersionFolder

RECENT_TRANSLATIONS = 10_000  # Of sentences.
_LAST_STAGES = {
    **dict.fromkeys(("serving_default", "with_origin", "n_best", EVIDENCE), RESTORE),
    **dict.fromkeys(("detailed", "segments"), DETAILED),
    "attention": ATTENTION,
    "in_memory": IN_MEMORY,
}
_OF_THE_NETWORK = SEARCH, ATTENTION, "score"  # Only these read the graph's own copy of the weights.
_TRANSLATORS = Shared[Translators]()


class _Found(NamedTuple):
    """A sentence's translations, best first, as the stages take them."""

    tokens: list[bytes]
    scores: list[float]
    read: bytes


class CTranslate2Model(LoadedModel):
    """A version that answers the same signatures as its graph. It loads the graph's network only on demand.

    `searched` counts the sentences by who translated them: `engine`, `fallback`, or `guided` for the graph's search
    of those with a fuzzy match that the model cannot read, whose bonus only the graph can give.
    `recent` has the latest answers. Its keys hold the fuzzy match too, so no change of the memory outdates one.
    """

    def _prepare(self, folder: VersionFolder) -> None:
        assert self.manifest is not None
        manifest = self.manifest
        self.recent = LRUCache(RECENT_TRANSLATIONS, getsizeof=lambda found: len(found.tokens))
        self.searched, self._noting, cores = Counter[str](), threading.Lock(), usable_cores()
        files = digests_under(folder.ctranslate2, folder, manifest)
        self._translators = _TRANSLATORS.get(
            files and (files, manifest.decoding.quantization, cores, self._for_a_server),
            partial(Translators, folder, manifest, cores, self._for_a_server),
        )
        self._answerer = Answerer(self._translators, folder.tokenizer(), manifest, cores)
        self._is_guided = manifest.memory_use == "fuzzy" and not Origin(recipe=manifest.training).reads_matches
        self._on_demand = self._restorer.left_out & {*_OF_THE_NETWORK}
        if self._on_demand:
            kept = OpenFiles(
                folder.path, [folder.graph, folder.weights_index, *files_under(folder.variables_index.parent)]
            )
            self._network = OnDemand(partial(_network_in, kept, manifest, self._for_a_server), stays=self._is_guided)
        trim_heap()  # Reading them leaves as much again behind.

    def _unused(self, signatures: Collection[str]) -> Collection[str]:
        """Before format 4, `attention` has no stage, so the session keeps its network."""
        replaced = [name for name in signatures if _LAST_STAGES.get(name, "") in signatures]
        return [*replaced, *_OF_THE_NETWORK] if ATTENTION in signatures else replaced

    def _warm_up(self, requests: Place, left_out: Collection[str] = ()) -> None:
        """A server prepares only what every client needs. The other signatures would take 130 MB more."""
        super()._warm_up(requests, self.signatures.keys() - {"serving_default"} if self._for_a_server else ())
        if not self._for_a_server or (self._is_guided and self.manifest and self.manifest.memory_entries):
            prepared = self._prepared({"text": ["Warm up."]})
            self._stage(SEARCH, prepared | {"sentences": np.arange(len(prepared["marked"]))})

    def run(
        self, signature: str, inputs: Mapping[str, Any], timeout_ms: int = 0, in_background: bool = False
    ) -> dict[str, np.ndarray]:
        if (last := _LAST_STAGES.get(signature, "")) not in self._definitions:  # Before format 4, `attention` has none.
            return self._stage(signature, inputs, timeout_ms, in_background)
        prepared = self._prepared(inputs, *(how := (timeout_ms, in_background)))
        if last == IN_MEMORY:
            return self._stage(last, prepared, *how)
        found = self._found(prepared, *how)
        if prepared.get("has_terms"):
            while len((prepared := self._stage(REVISE, prepared | found, *how))["marked"]):
                found = self._found(prepared, *how)
            found = {name: prepared[BEST + name] for name in found}

        outputs = self._stage(last, prepared | found, *how)
        if last == RESTORE:
            outputs["translation"] = outputs["translations"][:, 0]
        return {name: outputs[name] for name in self._definitions[signature].outputs}

    def _found(self, prepared: dict[str, np.ndarray], timeout_ms: int, in_background: bool) -> dict[str, np.ndarray]:
        """Searches one round's sentences, in the graph where the engine cannot."""
        keys = {row: _key(prepared, row) for row in np.flatnonzero(~prepared["has_match"]).tolist()}
        with self._noting:
            known = {key: self.recent[key] for key in keys.values() if key in self.recent}
        new = {key: row for row, key in keys.items() if key not in known}
        answers = self._answerer.answers({row: _question(*key) for key, row in new.items()}, in_background)
        by_row = {
            row: _Found([_packed(one.tokens) for one in found], [one.score for one in found], _packed(read))
            for row, (found, read) in answers.items()
        }
        guided = np.flatnonzero(prepared["has_match"]).tolist()
        if left := sorted([*guided, *(row for row in new.values() if row not in answers)]):
            found = self._stage(SEARCH, prepared | {"sentences": left}, timeout_ms, in_background)
            matches = found.get("read", [b""] * len(left))  # An older version does not tell them.
            for row, tokens, scores, read in zip(left, found["tokens"], found["scores"], matches, strict=True):
                wanted = slice(_pools(prepared)[row])
                by_row[row] = _Found(tokens[wanted].tolist(), scores[wanted].tolist(), read)
        with self._noting:
            self.recent.update(fresh := {key: by_row[row] for key, row in new.items()})
            self.searched.update(engine=len(answers), guided=len(guided), fallback=len(left) - len(guided))
        known |= fresh
        return _as_tensors(by_row | {row: known[key] for row, key in keys.items()}, int(prepared["width"]))

    def _prepared(self, inputs: Mapping[str, Any], *how: Any) -> dict[str, np.ndarray]:
        rows = len(inputs["text"])
        defaults = {"beam_size": [0] * rows, "n_best": [0] * rows, **{name: [b""] * rows for name in Segment._fields}}
        return self._stage(PREPARE, {**defaults, **inputs}, *how)

    def _stage(self, name: str, inputs: Mapping[str, Any], *how: Any) -> dict[str, np.ndarray]:
        return (self._network.get() if name in self._on_demand else self._session).run(name, inputs, *how)


def _network_in(files: OpenFiles, manifest: Manifest, for_a_server: bool) -> GraphSession:
    with files.folder() as path:
        session = GraphSession(VersionFolder(path), manifest, for_a_server, lambda names: {*names} - {*_OF_THE_NETWORK})
    trim_heap()
    return session


def _pools(prepared: dict[str, np.ndarray]) -> np.ndarray:
    return prepared.get("pool", prepared["n_best"])  # An older version masks its terms, and has no pools.


def _key(prepared: dict[str, np.ndarray], row: int) -> tuple:
    """Returns the fields of a `Question`, with the tokens still packed."""
    texts = (prepared[name][row] if name in prepared else b"" for name in ("marked", "match_sources", "match_targets"))
    return *texts, *(int(values[row]) for values in (prepared["beam_size"], prepared["n_best"], _pools(prepared)))


def _question(marked: bytes, match_source: bytes, match_target: bytes, *numbers: int) -> Question:
    return Question(_unpacked(marked), _unpacked(match_source), _unpacked(match_target), *numbers)


def _as_tensors(by_row: dict[int, _Found], width: int) -> dict[str, np.ndarray]:
    shape = len(by_row), width
    tokens, scores, read = (
        np.full(shape, b"", object),
        np.full(shape, ABSENT, "float32"),
        np.full(shape[0], b"", object),
    )
    for row, found in by_row.items():
        tokens[row, : len(found.tokens)], scores[row, : len(found.scores)], read[row] = found
    return {"tokens": tokens, "scores": scores, "read": read}


def _packed(tokens: Ids) -> bytes:
    return "".join(chr(token + PACKING_OFFSET) for token in tokens).encode()


def _unpacked(packed: bytes) -> tuple[int, ...]:
    return tuple(ord(token) - PACKING_OFFSET for token in packed.decode())
