"""From an entry of the configuration to the corpora that it names."""

import glob
import zipfile
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from components.corpus.download import download, is_url
from components.corpus.readers import Corpus
from components.corpus.streams import Stream
from components.settings import CorpusEntry
from model.errors import InputError
from serving.settings import Languages, primary_language

_TABLE_SUFFIXES = {".tsv", ".tab", ".txt"}
_NOTES = {"readme", "license", "licence", "copying", "notice", "_about"}


class Located(NamedTuple):
    corpora: list[Corpus]
    skipped: list[Stream]


def locate(entry: CorpusEntry, languages: Languages, downloads: Path) -> Located:
    if entry.source and entry.target:
        sources, targets = (_streams(side, downloads)[0] for side in (entry.source, entry.target))
        if len(sources) != len(targets):
            raise InputError(
                f"{entry.source} names {len(sources)} file(s) and {entry.target} names {len(targets)}. "
                "Each source file needs its target file."
            )
        return Located([Corpus(sides, None, entry.encoding) for sides in zip(sources, targets, strict=True)], [])
    streams, is_one_file = _streams(entry.path or "", downloads)
    if is_one_file:
        return Located([Corpus(tuple(streams), entry.columns, entry.encoding)], [])
    return _sort_out(streams, entry, languages)


def _streams(location: str, downloads: Path) -> tuple[list[Stream], bool]:
    """Also says whether the location names one plain file, which is then read whatever it is called."""
    named = download(location, downloads) if is_url(location) else Path(location)
    matches = [named] if named.exists() else sorted(map(Path, glob.glob(location, recursive=True)))
    if not matches:
        raise InputError(f"{location}: no such file or folder. Paths in a configuration start at its own folder.")
    files = {file for match in matches for file in (_files_under(match) if match.is_dir() else [match])}
    streams = [stream for file in sorted(files) for stream in _members(file)]
    return streams, streams == [Stream(named)]


def _files_under(folder: Path) -> list[Path]:
    return [path for name in glob.glob("**", root_dir=folder, recursive=True) if not (path := folder / name).is_dir()]


def _members(file: Path) -> list[Stream]:
    if file.suffix.lower() != ".zip":
        return [Stream(file)]
    try:
        with zipfile.ZipFile(file) as archive:
            return [Stream(file, name) for name in sorted(archive.namelist()) if not name.endswith("/")]
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{file}: cannot be read ({error}). Check that it is whole and readable.") from error


def _side(name: PurePosixPath, languages: Languages) -> tuple[str, int] | None:
    """For `news.de` or `news.deu.txt`: the name without the language, and 0 for the source or 1 for the target."""
    name = name.with_suffix("") if name.suffix.lower() == ".txt" else name
    tag, wanted = name.suffix.removeprefix("."), [languages.source, languages.target]
    if tag not in wanted:
        try:
            tag, wanted = primary_language(tag), list(map(primary_language, wanted))
        except ValueError:
            return None
    names_both = set(name.suffix[1:].split("-")) == {languages.source, languages.target}  # As in `news.en-de.txt`.
    return (str(name.with_suffix("")), wanted.index(tag)) if tag in wanted and not names_both else None


def _sort_out(streams: list[Stream], entry: CorpusEntry, languages: Languages) -> Located:
    found = Located([], [])
    aligned: defaultdict[str, tuple[list[Stream], list[Stream]]] = defaultdict(lambda: ([], []))
    for stream in streams:
        name = stream.plain_name
        if name.name.startswith((".", "~$")) or name.name.split(".")[0].lower() in _NOTES:
            found.skipped.append(stream)
        elif side := _side(name, languages):
            aligned[side[0]][side[1]].append(stream)
        elif name.suffix.lower() in _TABLE_SUFFIXES:
            found.corpora.append(Corpus((stream,), entry.columns, entry.encoding))
        else:
            found.skipped.append(stream)
    for stem, (sources, targets) in aligned.items():
        if len(sources) != 1 or len(targets) != 1:
            raise InputError(
                f"{stem}: found {len(sources)} {languages.source} and {len(targets)} {languages.target} file(s) "
                "of this name. Aligned text needs one of each."
            )
        found.corpora.append(Corpus((sources[0], targets[0]), None, entry.encoding))
    found.corpora.sort(key=str)
    return found
