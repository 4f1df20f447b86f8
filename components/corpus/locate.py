"""From an entry of the configuration to the corpora that it names."""

import glob
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from components.corpus.download import download, is_url
from components.corpus.formats.wmt import SIDE_ROOTS
from components.corpus.languages import closest, is_common, language_of, missing_languages
from components.corpus.readers import BY_ROOT, BY_SUFFIX, Corpus, root_of
from components.corpus.streams import Stream
from components.corpus.unpacking import check_archive
from components.settings import CorpusEntry
from components.workspace import Workspace
from model.errors import InputError
from serving.files import Place, files_under, matching, place
from serving.settings import Languages

_SIDE_SUFFIXES = {".txt", ".sgm", ".sgml", ".xml"}
_ROLE = re.compile(r"[-_.](?:src|ref)$")
_TEMPORARY_SUFFIXES = {".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".swp"}
_NOTES = {
    "readme",
    "license",
    "licence",
    "copying",
    "notice",
    "_about",
    "package-lock",
    "dataset_info",
    "dataset_infos",
}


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
    found, languages = Located(), workspace.job.languages
    if entry.source and entry.target:
        sources, targets = (_streams(side, workspace, found)[0] for side in (entry.source, entry.target))
        _align(sources, targets, entry, found)
    else:
        streams, is_one_file = _streams(entry.path or "", workspace, found)
        if is_one_file:
            found.corpora.append(Corpus(tuple(streams), entry.columns, entry.encoding))
        else:
            _sort_out(streams, entry, languages, found)
    return replace(found, corpora=[replace(corpus, languages=languages) for corpus in found.corpora])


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
            check_archive(str(file), archive.infolist())
            return [Stream(str(file), name) for name in sorted(archive.namelist()) if not name.endswith("/")]
    except (OSError, zipfile.BadZipFile) as error:
        found.troubles.append(Trouble([str(file)], f"{file}: cannot be read ({error}). Check that it is whole."))
    except InputError as error:
        found.troubles.append(Trouble([str(file)], str(error)))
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


def _side(name: PurePosixPath, languages: Languages) -> tuple[str, str] | None:
    """For `news.de` or `news-ref.deu.txt`: the name that the sides share, and the language."""
    name = name.with_suffix("") if name.suffix.lower() in _SIDE_SUFFIXES else name
    tag, wanted = name.suffix.removeprefix("."), (languages.source, languages.target)
    if name.suffix.lower() in BY_SUFFIX or set(tag.split("-")) == set(wanted):  # `news.en-de.txt` holds both.
        return None
    if (language := language_of(tag)) and (is_common(language) or any(closest([tag], each) for each in wanted)):
        return _ROLE.sub("", str(name.with_suffix(""))), tag
    return None


def _sort_out(streams: list[Stream], entry: CorpusEntry, languages: Languages, found: Located) -> None:
    sets: defaultdict[str, list[tuple[str, Stream]]] = defaultdict(list)
    for stream in streams:
        name = stream.plain_name
        is_note = name.name.startswith((".", "~$")) or name.name.split(".")[0].lower() in _NOTES
        try:
            root = root_of(stream, entry.encoding) if name.suffix.lower() == ".xml" else "mteval"
        except InputError as error:
            found.troubles.append(Trouble([stream.path], str(error)))
            continue
        if is_note or root not in {*BY_ROOT, *SIDE_ROOTS}:
            found.notes.append(f"Skipped {stream}: it is not a corpus.")
        elif root in SIDE_ROOTS and (side := _side(name, languages)):
            sets[side[0]].append((side[1], stream))
        else:
            _take_alone(stream, entry, found)
    for members in sets.values():
        _take_sides(members, entry, languages, found)
    found.corpora.sort(key=str)


def _take_alone(stream: Stream, entry: CorpusEntry, found: Located) -> None:
    if stream.plain_name.suffix.lower() in BY_SUFFIX:
        found.corpora.append(Corpus((stream,), entry.columns, entry.encoding))
    else:
        found.notes.append(f"Skipped {stream}: by its name it is not a corpus.")


def _take_sides(members: list[tuple[str, Stream]], entry: CorpusEntry, languages: Languages, found: Located) -> None:
    """members: the files of one name, each with its language."""
    tags, streams = zip(*members, strict=True)
    sources, targets = (
        [streams[place] for place in closest(tags, tag)] for tag in (languages.source, languages.target)
    )
    others = [stream for stream in streams if stream not in sources + targets]
    if streams == tuple(others[:1]):
        _take_alone(others[0], entry, found)
    elif others and bool(sources) != bool(targets):
        name = " and ".join(map(str, streams))
        found.troubles.append(
            Trouble([each.path for each in streams], str(missing_languages(name, languages, tags)), True)
        )
    else:
        found.notes.extend(f"Skipped {stream}: by its name it is in another language." for stream in others)
        _pair_up({"": (sources, targets)} if sources or targets else {}, entry, found)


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
