"""Finds the entries of a memory that break a glossary, a little at a time, so that no reviewer waits for all."""

import time
from collections.abc import Iterator

from pipeline.searched_memory import SearchedMemory
from serving.corrections import Correction
from serving.glossary import Glossary
from serving.settings import Languages
from serving.text.python_terms import Breach, Terminology

SECONDS_A_TURN = 0.5


class BreachSearch:
    """It remembers its verdicts, since each decision makes a new memory with nearly the same entries."""

    def __init__(self, glossary: Glossary, languages: Languages) -> None:
        self.glossary, self.terminology = glossary, Terminology(glossary, languages)
        self.found: dict[Correction, list[Breach]] = {}
        self.unchecked = 0
        self._memory: SearchedMemory | None = None
        self._waiting: Iterator[Correction] = iter(())
        self._verdicts: dict[int, list[Breach] | None] = {}  # By the hash of the two texts.

    def go_on(self, memory: SearchedMemory) -> None:
        if memory is not self._memory:
            self._memory, self._waiting, self.found, self.unchecked = memory, memory.pairs(), {}, len(memory)
        deadline = time.monotonic() + SECONDS_A_TURN
        for pair in self._waiting:
            if (key := hash(pair[:2])) not in self._verdicts:
                self._verdicts[key] = self.terminology.breaches(pair.source, pair.target) or None
            if breaches := self._verdicts[key]:
                self.found[pair] = breaches
            self.unchecked -= 1
            if time.monotonic() > deadline:
                break
