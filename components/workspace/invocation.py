"""How the latest run was asked for, so that a report can give commands that work when they are pasted."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from components.workspace.folders import Workspace
from serving.files import printable, read_json_if_whole, write_json

_NAMING = ("name", "languages", "languages.target")


@dataclass(frozen=True)
class Invocation:
    """A configuration's path, and the overrides that say which model is meant. Any other may hold a secret."""

    config: str = "CONFIG"
    overrides: tuple[str, ...] = ()

    @classmethod
    def of(cls, config: Path, overrides: Sequence[str], workspace: str) -> Self:
        keys = [override.partition("=")[0] for override in overrides]
        kept = [override for key, override in zip(keys, overrides, strict=True) if key in _NAMING]
        kept += [f"workspace={json.dumps(workspace, ensure_ascii=False)}"] * (
            "workspace" in keys
        )  # It may have been relative.
        return cls(printable(config.absolute()), tuple(kept))

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        return read_json_if_whole(workspace.invocation, cls) or cls()

    def write(self, workspace: Workspace) -> None:
        if self != self.read(workspace):
            write_json(workspace.invocation, self)

    def command(self, name: str, *arguments: object) -> str:
        sets = (f"--set={override}" for override in self.overrides)
        return shlex.join(["transloom", name, self.config, *sets, *map(str, arguments)])
