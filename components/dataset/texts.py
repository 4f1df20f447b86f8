"""The monolingual files of `synthetic`, as a run knows them: by their digests, with their lines in the workspace."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from components.corpus import parts
from components.corpus.hashing import distinct
from components.corpus.locate import locate_text
from components.corpus.split import left_out_of
from components.corpus.streams import Stream
from components.corpus.texts import write_parts
from components.settings import Synthesis
from components.tables import no_hashes, read_hashes, read_table, write_hashes
from components.workspace.folders import Workspace
from model.errors import InputError
from serving.files import DamagedFileError, Place, remove

_HASHES = "hashes.npz"


@dataclass(frozen=True)
class TextFile:
    name: str
    digest: str

    def folder(self, workspace: Workspace) -> Place:
        return workspace.texts / self.digest


type Texts = dict[Synthesis, list[TextFile]]


def read_texts(workspace: Workspace, warnings: list[str]) -> Texts:
    """Finds the monolingual files, and reads the new ones. Any fault in them is an error."""
    found: Texts = {}
    for kind, settings in workspace.job.synthetic.kinds.items():
        streams = [stream for location in settings.text for stream in locate_text(location, workspace, warnings)]
        found[kind] = [_read(stream, kind, workspace) for stream in dict.fromkeys(streams)]
        if settings.text and not len(hashes_of_texts({kind: found[kind]}, workspace)):
            raise InputError(f"synthetic.{kind}.text: there is no text in {', '.join(settings.text)}. Add some.")
    return found


def _read(stream: Stream, kind: Synthesis, workspace: Workspace) -> TextFile:
    job, content = workspace.job, stream.digest()
    encoding, languages = job.synthetic.kinds[kind].encoding, job.languages_for(kind)
    how = [content, encoding, languages.source, languages.target]
    file = TextFile(str(stream), hashlib.sha256(repr(how).encode()).hexdigest()[:32])
    if not _is_whole(folder := file.folder(workspace)):
        remove(folder)
        write_parts(stream, encoding, languages.source, languages.target, folder)
        if stream.digest() != content:
            remove(folder)
            raise InputError(f"{stream}: it is still being written. Run again when it is whole.")
        write_hashes(folder / _HASHES, distinct(parts.read_rows([folder], ["hash"])["hash"].to_numpy()))
    return file


def _is_whole(folder: Place) -> bool:
    try:
        return (folder / _HASHES).exists() and read_hashes(folder / _HASHES) is not None
    except DamagedFileError:
        return False


def discard_damaged_texts(workspace: Workspace, texts: Texts) -> bool:
    """Removes the cache of each file that can no longer be read in full. Returns whether there was one."""

    def is_damaged(folder: Place) -> bool:
        try:
            left_out_of(folder)
            read = [table["hash"].to_numpy() for table in map(read_table, parts.parts_of(folder))]
        except DamagedFileError:
            return True
        return not np.array_equal(distinct(no_hashes(), *read), read_hashes(folder / _HASHES))

    damaged = list(filter(is_damaged, (file.folder(workspace) for file in all_files(texts))))
    for folder in damaged:
        remove(folder)
    return bool(damaged)


def all_files(texts: Texts) -> Iterable[TextFile]:
    return (file for files in texts.values() for file in files)


def hashes_of_texts(texts: Texts, workspace: Workspace) -> np.ndarray:
    """Returns the distinct hashes of all the lines of these files."""
    return distinct(no_hashes(), *(read_hashes(file.folder(workspace) / _HASHES) for file in all_files(texts)))
