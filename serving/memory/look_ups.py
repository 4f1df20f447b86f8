"""The look-ups of one version's memory, built alike for a trace and for a replacement."""

from typing import NamedTuple

import tensorflow as tf

from model.tokenizer import Tokenizer
from serving.memory.entries import TranslationMemory
from serving.memory.exact import GraphMemory, exact_memory
from serving.memory.fuzzy import FuzzyMatches
from serving.text.unknown import with_unknown_text
from serving.version import Manifest


class LookUps(NamedTuple):
    exact: GraphMemory | None = None
    fuzzy: FuzzyMatches | None = None

    @property
    def variables(self) -> list[tf.Variable]:
        return [*(self.exact.tables if self.exact else ()), *(self.fuzzy.variables if self.fuzzy else ())]


def look_ups(memory: TranslationMemory | None, manifest: Manifest, tokenizer: Tokenizer) -> LookUps:
    if memory is None:
        return LookUps()
    exact = exact_memory(memory, manifest)
    if not memory.is_fuzzy:
        return LookUps(exact)
    return LookUps(exact, FuzzyMatches(memory, exact, manifest.languages, with_unknown_text(exact.pattern, tokenizer)))
