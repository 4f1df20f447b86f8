"""The pairs that wait for a reviewer, and are neither served nor trained on until then."""

from dataclasses import dataclass

from components.workspace.folders import Workspace
from serving.files import read_json


@dataclass(frozen=True)
class HeldPair:
    source: str
    target: str
    file: str
    line: int
    reason: str  # A sentence for the reviewer.
    context: str = ""
    plural_form: str = ""


def read_held(workspace: Workspace) -> list[HeldPair]:
    """Returns the corpus's pairs that the latest run held."""
    return read_json(workspace.held, list[HeldPair]) if workspace.held.exists() else []
