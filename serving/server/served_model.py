"""A loaded version as requests see it: with the corrections that it lacks, and with a memory that can be replaced."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from serving.corrections import Contents, Lacking, ProjectCorrections
from serving.engines.loading import load_model
from serving.files import Place
from serving.server.overlay import Overlay
from serving.version import Manifest, VersionFolder


class ServedModel:
    """Safe to call from several threads. project: where its corrections are stored, if the server knows."""

    def __init__(self, path: Place, project: ProjectCorrections | None = None) -> None:
        self._project, self._contents = project, _contents_of(project, VersionFolder(path))
        self._model, self._turns, self._changing = load_model(path, for_a_server=True), _Turns(), threading.RLock()
        self.signatures, self.with_origin = self._model.signatures, self._model.with_origin
        self.lacking, self._overlay = Lacking(), Overlay()

    @property
    def manifest(self) -> Manifest | None:
        return self._model.manifest

    def run(
        self, signature: str, inputs: Mapping[str, Any], timeout_ms: int = 0, in_background: bool = False
    ) -> dict[str, np.ndarray]:
        with self._turns.running(in_background):
            return self._overlay.answer(
                signature, inputs, lambda rest: self._model.run(signature, rest, timeout_ms, in_background)
            )

    def follow_project(self, follows: bool = True) -> None:
        """Answers as the project's files say now, or else as the version alone does."""
        with self._changing:
            self._lay_over(self._lacking_in(self._contents if follows else None), self.lacking)

    def can_become(self, version: VersionFolder) -> bool:
        """Whether that version differs only in its memory."""
        if not self.manifest or not version.manifest_path.exists():
            return False
        ours, theirs = (_apart_from_memory(manifest, version) for manifest in (self.manifest, version.manifest()))
        return ours is not None and ours == theirs

    def become(self, version: VersionFolder) -> None:
        """Takes the version's memory between two batches, which is far quicker than a load."""
        version.check()
        contents = _contents_of(self._project, version)
        # A correction must not wait for a long slice, so it is locked out only once that has ended.
        with self._turns.alone(), self._changing:
            lacking = self._lacking_in(contents)
            self._model.take_memory_of(version)
            self._contents = contents
            self._lay_over(lacking, Lacking())

    def _lacking_in(self, contents: Contents | None) -> Lacking:
        return self._project.lacking_in(contents) if self._project and contents else Lacking()

    def _lay_over(self, lacking: Lacking, before: Lacking) -> None:
        if self._contents and lacking.removed != before.removed and (lacking.removed or before.removed):
            self._model.hide(np.isin(np.arange(len(self._contents.entries)), lacking.removed))
        self.lacking, self._overlay = (
            lacking,
            Overlay(lacking.corrections, self.manifest.languages if self.manifest else None),
        )


def _contents_of(project: ProjectCorrections | None, version: VersionFolder) -> Contents | None:
    return project.contents_of(version) if project else None


def _apart_from_memory(manifest: Manifest, layout: VersionFolder) -> tuple | None:
    """Returns all that a loaded model has read besides its memory, or None if the manifest does not tell."""
    graph, weights, engine = (
        "/".join(path.parts[len(layout.path.parts) :])
        for path in (layout.graph, layout.weights_shard, layout.ctranslate2)
    )
    files = {name: digest for name, digest in manifest.files.items() if name.startswith((graph, weights, engine))}
    is_told = graph in files and weights in files and manifest.weights_digest
    return (files, manifest.weights_digest, manifest.decoding, manifest.max_length) if is_told else None


class _Turns:
    """Lets any number of batches run at once, or else one change.

    A slice in the background takes long, so the quick requests go on until the last slice has ended.
    """

    def __init__(self) -> None:
        self._changed, self._running, self._stopped = threading.Condition(), Counter[bool](), set[bool]()

    @contextmanager
    def running(self, in_background: bool) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: in_background not in self._stopped)
            self._running[in_background] += 1
        try:
            yield
        finally:
            with self._changed:
                self._running[in_background] -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Only one thread at a time may ask for this."""
        try:
            with self._changed:
                for in_background in (True, False):
                    self._stopped.add(in_background)
                    while self._running[in_background]:
                        self._changed.wait()
            yield
        finally:
            with self._changed:
                self._stopped.clear()
                self._changed.notify_all()
