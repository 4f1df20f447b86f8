"""From an entry of the configuration to the corpora that it names."""

import glob
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from components.corpus.download import download, is_url
from components.corpus.readers import Corpus
from components.corpus.streams import Stream
from components.settings import CorpusEntry
from components.workspace import Workspace
from model.errors import InputError
from serving.files import Place, files_under, matching, place
from serving.settings import Languages, primary_language

_TABLE_SUFFIXES = {".tsv", ".tab", ".txt"}
_TEMPORARY_SUFFIXES = {".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".swp"}
_NOTES = {"readme", "license", "licence", "copying", "notice", "_about"}


@dataclass(frozen=True)
class Trouble:
    """Why some files cannot be used now. A file that is `unfinished` may just need more time."""

    paths: list[str]
    message: str
    unfinished: bool = False


@dataclass(frozen=True)
class Located:
    corpora: list[Corpus] = field(default_factory=list)
    troubles: list[Trouble] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def locate(entry: CorpusEntry, workspace: Workspace) -> Located:
    found = Located()
    if entry.source and entry.target:
        sources, targets = (_streams(side, workspace, found)[0] for side in (entry.source, entry.target))
        _align(sources, targets, entry, found)
        return found
    streams, is_one_file = _streams(entry.path or "", workspace, found)
    if is_one_file:
        found.corpora.append(Corpus(tuple(streams), entry.columns, entry.encoding))
    else:
        _sort_out(streams, entry, workspace.job.languages, found)
    return found


def _streams(location: str, workspace: Workspace, found: Located) -> tuple[list[Stream], bool]:
    """Also says whether the location names one plain file, which is then read whatever it is called."""
    named = download(location, workspace.downloads) if is_url(location) else place(location)
    matches = [named] if named.exists() else matching(location)
    if not matches and glob.has_magic(named.name) and named.parent.is_dir():
        found.notes.append(f"{location} matches no file.")
    elif not matches:
        raise InputError(f"{location}: no such file or folder. Paths in a configuration start at its own folder.")
    files = {str(file): file for match in matches for file in (files_under(match) if match.is_dir() else [match])}
    streams = []
    our_own = tuple(f"{folder}/" for folder in (workspace.root / "state", workspace.root / "serving"))
    for name, file in sorted(files.items()):
        if name != str(named) and name.startswith(our_own):  # The workspace may lie inside the corpus's folder.
            continue
        if name != str(named) and file.suffix.lower() in _TEMPORARY_SUFFIXES:
            found.notes.append(f"Deferred {name}: it has a temporary name.")
        else:
            streams += _members(file, found)
    return streams, streams == [Stream(str(named))]


def _members(file: Place, found: Located) -> list[Stream]:
    if file.suffix.lower() != ".zip":
        return [Stream(str(file))]
    try:
        with file.open("rb") as content, zipfile.ZipFile(content) as archive:
            return [Stream(str(file), name) for name in sorted(archive.namelist()) if not name.endswith("/")]
    except (OSError, zipfile.BadZipFile) as error:
        found.troubles.append(Trouble([str(file)], f"{file}: cannot be read ({error}). Check that it is whole."))
        return []


def _align(sources: list[Stream], targets: list[Stream], entry: CorpusEntry, found: Located) -> None:
    """Pairs two globs' files by what their wildcards match, so that one late file shifts no other."""
    patterns = (entry.source or "", entry.target or "")
    if len(sources) == len(targets) == 1 and not all(map(glob.has_magic, patterns)):
        found.corpora.append(Corpus((sources[0], targets[0]), None, entry.encoding))
        return
    sides: defaultdict[str, tuple[list[Stream], list[Stream]]] = defaultdict(lambda: ([], []))
    for side, (pattern, streams) in enumerate(zip(patterns, (sources, targets), strict=True)):
        before, *rest = re.split(r"[][*?]", pattern.removeprefix("file://"))
        for stream in streams:
            name = str(stream).removeprefix(before)
            sides[name.removesuffix(rest[-1]) if rest else name.partition(".")[0]][side].append(stream)
    _pair_up(sides, entry, found)


def _side(name: PurePosixPath, languages: Languages) -> tuple[str, int] | None:
    """For `news.de` or `news.deu.txt`: the name without the language, and 0 for the source or 1 for the target."""
    name = name.with_suffix("") if name.suffix.lower() == ".txt" else name
    tag, wanted = name.suffix.removeprefix("."), [languages.source, languages.target]
    if set(tag.split("-")) == set(wanted):  # As in `news.en-de.txt`, which holds both.
        return None
    if tag not in wanted:
        try:
            tag, wanted = primary_language(tag), list(map(primary_language, wanted))
        except ValueError:
            return None
    return (str(name.with_suffix("")), wanted.index(tag)) if tag in wanted else None


def _sort_out(streams: list[Stream], entry: CorpusEntry, languages: Languages, found: Located) -> None:
    aligned: defaultdict[str, tuple[list[Stream], list[Stream]]] = defaultdict(lambda: ([], []))
    for stream in streams:
        name = stream.plain_name
        is_note = name.name.startswith((".", "~$")) or name.name.split(".")[0].lower() in _NOTES
        if not is_note and (side := _side(name, languages)):
            aligned[side[0]][side[1]].append(stream)
        elif not is_note and name.suffix.lower() in _TABLE_SUFFIXES:
            found.corpora.append(Corpus((stream,), entry.columns, entry.encoding))
        else:
            found.notes.append(f"Skipped {stream}: by its name it is not a corpus.")
    _pair_up(aligned, entry, found)
    found.corpora.sort(key=str)


def _pair_up(sides: dict[str, tuple[list[Stream], list[Stream]]], entry: CorpusEntry, found: Located) -> None:
    for sources, targets in sides.values():
        streams = (*sources, *targets)
        if len(sources) == len(targets) == 1:
            found.corpora.append(Corpus(streams, None, entry.encoding))
            continue
        unfinished = len(streams) == 1
        cause = "its other side is missing" if unfinished else "aligned text needs one file for each language"
        message = f"{' and '.join(map(str, streams))}: {cause}."
        found.troubles.append(Trouble([stream.path for stream in streams], message, unfinished))
