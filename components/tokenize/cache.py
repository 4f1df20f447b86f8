"""Where token ids are kept: by vocabulary, and then by input file."""

import hashlib

from components.workspace import Workspace
from serving.files import children, remove


def vocabulary_digest(vocabulary: bytes) -> str:
    return hashlib.sha256(vocabulary).hexdigest()[:16]


def forget_tokens(workspace: Workspace, digest: str) -> None:
    for folder in children(workspace.tokens):
        remove(folder / digest)
