"""A project's stored corrections and removals as inputs of a run.

A server may append to them at any moment, so each is read once, and never waited for.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from components.corpus.entries import entries_in
from components.corpus.formats.reading import Columns
from components.corpus.readers import READER_VERSION, Corpus
from components.corpus.streams import Stream
from components.dataset.inputs import Input, Inputs, hashes_of
from components.tables import no_hashes
from components.workspace.correction_files import CorrectionFiles, Lines, as_line
from components.workspace.folders import Workspace
from model.errors import InputError
from serving.files import printable


def stored_removals(workspace: Workspace) -> list[Input]:
    """Returns the file of removals, if it has any. As in `data.exclude`, a fault in it is an error."""
    if not (files := CorrectionFiles.of(workspace)):
        return []
    if (lines := files.removals.read()).faulty:
        raise InputError(_fault(files.removals.path, lines))
    return _snapshot(workspace, files.removals.path, lines, None)


def stored_corrections(workspace: Workspace, excluded: np.ndarray, warnings: list[str]) -> list[Input]:
    """Returns the file of corrections, if it has any. A line that a kill has cut off costs only a warning."""
    if not (files := CorrectionFiles.of(workspace)):
        return []
    if (lines := files.corrections.read()).faulty:
        warnings.append(f"Skipped {_fault(files.corrections.path, lines)}")
    return _snapshot(workspace, files.corrections.path, lines, excluded)


def stored_hashes(workspace: Workspace, inputs: Inputs) -> np.ndarray:
    """Returns the pair hash of each stored correction that these inputs have."""
    for file in inputs.corrections[len(without_stored(workspace, inputs)) :]:
        return entries_in(file.folder_of_text(workspace, hashes_of(inputs.exclude, workspace)))["pair"].to_numpy()
    return no_hashes()


def without_stored(workspace: Workspace, inputs: Inputs) -> list[Input]:
    """Returns the other files of corrections. The stored ones come last."""
    files, last = CorrectionFiles.of(workspace), inputs.corrections[-1:]
    has_stored = files and last and Path(last[0].corpus.paths[0]).name == files.corrections.path.name
    return inputs.corrections[:-1] if has_stored else inputs.corrections


def _fault(path: Path, lines: Lines) -> str:
    example = '{"source": "Yes", "target": "Ja"}'
    more = f" and {len(lines.faulty) - 1:,} more" * bool(lines.faulty[1:])
    return f"{printable(path)}:{lines.faulty[0]}{more}: this is no line like {example}. Mend or delete it."


def _snapshot(workspace: Workspace, path: Path, lines: Lines, excluded: np.ndarray | None) -> list[Input]:
    """excluded: None if only the hashes of its pairs are needed."""
    if not lines.by_number:
        return []
    pairs = map(lines.by_number.get, range(1, max(lines.by_number) + 1))
    content = b"\n".join(as_line(pair) if pair else b"" for pair in pairs)
    return [input_of(workspace, path, content, path.suffix, ("source", "target"), excluded)]


def input_of(
    workspace: Workspace, path: Path, content: bytes, suffix: str, columns: Columns | None, excluded: np.ndarray | None
) -> Input:
    """Returns an input that has this content, in the suffix's format, and goes by the name of `path`."""
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, f"pairs{suffix}")).write_bytes(content)
        corpus = Corpus((Stream(str(copy)),), columns, "utf-8", workspace.job.languages)
        corpus = replace(corpus, reader_version=READER_VERSION)
        file = Input(corpus, corpus.digest(), 1.0)
        if not (file.has_file_hashes(workspace) if excluded is None else file.is_held(workspace, excluded)):
            file.take_snapshot(workspace)
    return replace(file, corpus=replace(corpus, streams=(Stream(str(path)),)))
