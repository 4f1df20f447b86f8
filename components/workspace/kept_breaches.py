"""The translations that a reviewer has kept although they break the glossary."""

import hashlib
import json
from collections.abc import Iterable
from typing import Self

from components.workspace.folders import Workspace
from serving.corrections import Correction
from serving.files import read_json_if_whole, write_json

type Broken = tuple[str, ...]  # A term, and what the glossary says about it.


class KeptBreaches:
    """Only digests are stored, so no text outlasts its removal. A pair is listed again when the glossary asks more."""

    def __init__(self, digests: Iterable[str]) -> None:
        self._digests = set(digests)

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        return cls(read_json_if_whole(workspace.kept_breaches, list[str]) or [])

    @classmethod
    def add(cls, workspace: Workspace, pair: Correction, breaches: Iterable[Broken]) -> None:
        with workspace.storing():
            digests = cls.read(workspace)._digests | {_digest(pair, breach) for breach in breaches}
            write_json(workspace.kept_breaches, sorted(digests))

    def others[T: Broken](self, pair: Correction, breaches: Iterable[T]) -> list[T]:
        """Returns those of a pair's breaches that have not been kept."""
        return [breach for breach in breaches if not self._digests or _digest(pair, breach) not in self._digests]


def _digest(pair: Correction, breach: Broken) -> str:
    return hashlib.sha256(json.dumps([pair.source.strip(), pair.target.strip(), *breach]).encode()).hexdigest()[:24]
