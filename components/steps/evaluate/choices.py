"""The version folder of each choice of parts. One is written only when the rules ask for it."""

from collections.abc import Callable
from functools import cached_property

import pyarrow as pa

from components.dataset.lineage import Lineage
from components.dataset.selection import Selection
from components.models.pretrained import StoredPretrained, is_untrained
from components.release.assembly import keeps_graph, needs_calibration, write_version, write_with_weights_of
from components.release.judging import SERVED, Choice
from components.release.manifests import candidate_choice, manifest_of
from components.release.memory import MemoryHashes, VersionMemory, kinds_of, memory_of_versions
from components.release.plan import Plan
from serving.files import Place
from serving.version import TEXT_RULES, Manifest, VersionFolder, versions_in


class Choices:
    """candidate: has all that the run has built. folder: for the other versions.

    make_room: is called before a graph is traced or calibrated, which takes as much memory as a loaded model.
    """

    def __init__(
        self, plan: Plan, selection: Selection, candidate: VersionFolder, folder: Place, make_room: Callable[[], None]
    ) -> None:
        self._plan, self._selection, self._candidate, self._folder = plan, selection, candidate, folder
        self.of_the_candidate = candidate_choice(plan, selection.summary)
        self._written, self._make_room = {self.of_the_candidate: candidate}, make_room

    @cached_property
    def memory_is_new(self) -> bool:
        base = self._plan.base
        is_used_alike = kinds_of(self._candidate.manifest()) == (kinds_of(base.manifest()) if base else [])
        return not (is_used_alike and MemoryHashes.of(self._candidate).has_pairs_of(MemoryHashes.of(base)))

    def version(self, choice: Choice) -> VersionFolder:
        """Returns a version to score. It may be one that only translates alike."""
        base = self._plan.base
        if choice.weights == "pretrained" and self._plan.serves_pretrained:
            choice = choice._replace(weights="served")
        if base and choice == SERVED and not self.memory_is_new and base.manifest().text_rules == TEXT_RULES:
            return self._written.get(choice, base)
        if choice not in self._written:
            self._written[choice] = self.write(choice, self._folder / str(choice))
        return self._written[choice]

    def write(self, choice: Choice, path: Place, dev: pa.Table | None = None) -> VersionFolder:
        plan, manifest = self._plan, manifest_of(self._plan, self._selection.summary, choice)
        sources = {"new": self._candidate, "served": plan.base}
        source = self._written.get(choice) or sources.get(choice.weights) or self._kept_pretrained(manifest)
        memory = self._memory(manifest)
        if not source or not keeps_graph(source, manifest, memory) or needs_calibration(source, dev):
            self._make_room()
        if source:
            return write_with_weights_of(source, manifest, memory, path, dev=dev, graphs=plan.workspace.graphs)
        assert plan.pretrained is not None
        model = StoredPretrained(plan.workspace, plan.pretrained).model()
        return write_version(model, Lineage(), manifest, memory, path, dev=dev, graphs=plan.workspace.graphs)

    def _memory(self, manifest: Manifest) -> VersionMemory | None:
        return memory_of_versions([self._candidate], manifest) if self._plan.job.has_memory else None

    def _kept_pretrained(self, wanted: Manifest) -> VersionFolder | None:
        """Returns a kept version that is the pretrained model as it came, whose graph may save a trace."""
        versions = map(VersionFolder, reversed(versions_in(self._plan.workspace.serving).values()))
        for version in filter(VersionFolder.is_whole, versions):
            kept = version.manifest()
            is_alike = (kept.languages, kept.max_length) == (wanted.languages, wanted.max_length)
            if is_alike and is_untrained(kept, self._plan.pretrained):
                return version
        return None
