"""Keeps the latest traced graphs, so that a pretrained model's next weights need no trace.

All that a training changes of such a model is in variables, and so is all of the team's text.
"""

import functools
import hashlib
from dataclasses import replace
from pathlib import Path

import tensorflow as tf

from model.bundle import ModelBundle
from serving.files import Place, children, copy_file, file_digest, link_file, remove
from serving.memory.entries import TranslationMemory, use_of
from serving.text.typography_rules import typography_of
from serving.version import Manifest


class KeptGraph:
    """The place for one export's graph. The folder holds one for trained weights, and one for those that are not."""

    def __init__(self, folder: Place, model: ModelBundle, manifest: Manifest, memory: TranslationMemory | None) -> None:
        self._folder = folder / ("trained" if model.origin.recipe else "untrained")
        legs = [(leg.architecture, leg.tokenizer.digest) for leg in (model, model.first_leg) if leg]
        settings = manifest.languages, manifest.max_length, replace(manifest.decoding, glossary=None), use_of(memory)
        habits = model.origin.reads_matches, typography_of(model, manifest.languages.target)
        self._key = hashlib.sha256(repr((legs, settings, habits, _digest_of_the_code())).encode()).hexdigest()[:16]

    def copy_to(self, path: Place) -> bool:
        """Returns whether there is a whole one."""
        for kept in children(self._folder):
            if kept.name.startswith(self._key) and kept.name == self._name_for(kept):
                copy_file(kept, path)
                return True
        return False

    def keep(self, graph: Place) -> None:
        remove(self._folder)
        if not link_file(graph, kept := self._folder / self._name_for(graph)):
            copy_file(graph, kept)

    def _name_for(self, graph: Place) -> str:
        return f"{self._key}-{file_digest(graph)[:32]}.pb"


@functools.cache
def _digest_of_the_code() -> str:
    root = Path(__file__).parents[2]
    files = sorted(file for package in ("serving", "model") for file in (root / package).rglob("*.py"))
    return hashlib.sha256(b"".join([tf.__version__.encode(), *map(Path.read_bytes, files)])).hexdigest()
