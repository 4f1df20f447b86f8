"""Finds the corpora that an entry of the configuration names."""

import glob
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Protocol

from components.corpus.catalogues import Catalogues
from components.corpus.download import download
from components.corpus.formats.keyed import JOIN_THEM
from components.corpus.formats.wmt import SIDE_ROOTS
from components.corpus.languages import missing_languages
from components.corpus.readers import BY_ROOT, BY_SUFFIX, Corpus, root_of
from components.corpus.streams import Stream
from components.settings import CorpusEntry, Job
from model.errors import InputError
from serving.files import Place, files_under, matching, place, printable, split_pattern
from serving.language_tags import closest, is_common, language_of
from serving.settings import Languages
from serving.unpacking import check_archive
from serving.urls import is_url

_SIDE_SUFFIXES = {".txt", ".sgm", ".sgml", ".xml"}
_ROLE = re.compile(r"[-_.](?:src|ref)$")
_STORED = re.compile(r"\.?transloom-(?:corrections|removals)\.")
_TEMPORARY_SUFFIXES = {".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".swp"}
_MAY_HOLD_TRANSLATIONS = {".txt", ".xls", ".xlsb", ".ods", ".numbers", ".doc", ".docx", ".odt", ".rtf", ".pdf", ".tbx"}
_MAY_HOLD_TRANSLATIONS |= {".sdltm", ".sdlppx", ".sdlrpx", ".mqxlz", ".ttx", ".tar", ".tgz", ".rar", ".7z", ".zst"}
_NOTES = re.compile(
    r"(?:readme|liesmich|licen[cs]e|copying|notice|_about)(?:[-_][\w-]+|\.[a-z]{2}(?=\.))?(?:\.txt|\.md)?"
    r"|(?:package(?:-lock)?|dataset_infos?|metadata|manifest)\.json",
    re.IGNORECASE,
)


class Workspace(Protocol):
    """What finding the corpora needs to know of a workspace."""

    job: Job
    root: Place
    downloads: Place


@dataclass(frozen=True)
class InputProblem:
    """Why some files cannot be used now. A file that is `unfinished` may just need more time."""

    paths: list[str]
    message: str
    unfinished: bool = False


@dataclass(frozen=True)
class Located:
    """The corpora of an entry, the problems with its files, and notes on the files that were skipped."""

    corpora: list[Corpus] = field(default_factory=list)
    troubles: list[InputProblem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    streams: set[Stream] = field(default_factory=set)  # All the files that it names, whether they are read or not.
    unread: dict[str, str] = field(default_factory=dict)  # The notes on skipped files that may hold translations.


def locate(entry: CorpusEntry, workspace: Workspace) -> Located:
    """Returns the corpora that an entry names, with the two sides of aligned text paired up."""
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
    settings = {"languages": languages, "unapproved": entry.unapproved}
    return replace(found, corpora=[replace(corpus, **settings) for corpus in found.corpora])  # type: ignore[arg-type]


def locate_text(location: str, workspace: Workspace, notes: list[str]) -> list[Stream]:
    """Returns the files of monolingual text at a location, and adds to `notes` on those that it skips."""
    streams, is_one_file = _streams(location, workspace, found := Located())
    if found.troubles:
        raise InputError(found.troubles[0].message)
    skipped = [] if is_one_file else [stream for stream in streams if _is_note(stream.plain_name)]
    notes += [*found.notes, *(f"Skipped {stream}: by its name it is no text to translate." for stream in skipped)]
    return [stream for stream in streams if stream not in skipped]


def _is_note(name: PurePosixPath) -> bool:
    return name.name.startswith((".", "~$")) or bool(_NOTES.fullmatch(name.name))


def _streams(location: str, workspace: Workspace, found: Located) -> tuple[list[Stream], bool]:
    """Returns the files at a location, and whether it names one plain file, which is read whatever it is called."""
    named = download(location, workspace.downloads) if is_url(location) else place(location)
    matches = [named] if named.exists() else matching(location)
    if not matches and str(workspace.root / "suggestions") in (str(named), str(named.parent)):
        found.notes.append(f"{location} has no suggestions yet.")
    elif not matches and glob.has_magic(named.name) and named.parent.is_dir():
        found.notes.append(f"{location} matches no file.")
    elif not matches:
        raise InputError(f"{location}: no such file or folder. Paths in a configuration start at its own folder.")
    files = {str(file): file for match in matches for file in (files_under(match) if match.is_dir() else [match])}
    streams = []
    our_own = tuple(f"{workspace.root / folder}/" for folder in ("state", "serving", "suggestions"))
    if str(named).startswith(str(workspace.root / "suggestions")):  # They are read only when they are asked for.
        our_own = our_own[:2]
    for name, file in sorted(files.items()):
        if name != str(named) and name.startswith(our_own):  # The workspace may lie inside the corpus's folder.
            continue
        if name != str(named) and _STORED.match(file.name):  # Intake reads those of its own languages.
            continue
        if name != str(named) and file.name == ".gitkeep":
            continue
        if name != str(named) and file.suffix.lower() in _TEMPORARY_SUFFIXES:
            found.notes.append(f"Deferred {printable(name)}: it has a temporary name.")
        else:
            streams += _members(file, found)
    found.streams.update(streams)
    return streams, streams == [Stream(str(named))]


def _members(file: Place, found: Located) -> list[Stream]:
    if file.suffix.lower() != ".zip":
        return [Stream(str(file))]
    try:
        with file.open("rb") as content, zipfile.ZipFile(content) as archive:
            check_archive(printable(file), archive.infolist())
            return [Stream(str(file), name) for name in sorted(archive.namelist()) if not name.endswith("/")]
    except (OSError, zipfile.BadZipFile) as error:
        found.troubles.append(
            InputProblem([str(file)], f"{printable(file)}: cannot be read ({error}). Check that it is whole.")
        )
    except InputError as error:
        found.troubles.append(InputProblem([str(file)], str(error)))
    return []


def _align(sources: list[Stream], targets: list[Stream], entry: CorpusEntry, found: Located) -> None:
    """Pairs two globs' files by what their wildcards match, so that one late file shifts no other."""
    patterns = (entry.source or "", entry.target or "")
    if len(sources) == len(targets) == 1 and not all(_around_wildcards(pattern)[1:] for pattern in patterns):
        found.corpora.append(Corpus((sources[0], targets[0]), None, entry.encoding))
        return
    sides: defaultdict[str, tuple[list[Stream], list[Stream]]] = defaultdict(lambda: ([], []))
    for side, (pattern, streams) in enumerate(zip(patterns, (sources, targets), strict=True)):
        before, *rest = _around_wildcards(pattern)
        for stream in streams:
            name = str(stream).removeprefix(before)
            sides[name.removesuffix(rest[-1]) if rest else name.partition(".")[0]][side].append(stream)
    _pair_up(sides, entry, found)


def _around_wildcards(pattern: str) -> list[str]:
    """Returns the literal parts of a glob. A path that exists as it is written has only one."""
    if is_url(pattern) or place(pattern).exists():
        return [printable(pattern.removeprefix("file://"))]
    folder, rest = split_pattern(pattern)
    first, *others = re.split(r"[][*?]", rest)
    return [printable(f"{str(folder).rstrip('/')}/{first}"), *others]


def _side(name: PurePosixPath, languages: Languages) -> tuple[str, str] | None:
    """Returns the name that two sides share, and this side's language, for a name such as `news-ref.deu.txt`."""
    name = name.with_suffix("") if name.suffix.lower() in _SIDE_SUFFIXES else name
    tag, wanted = name.suffix.removeprefix("."), (languages.source, languages.target)
    if name.suffix.lower() in BY_SUFFIX or set(tag.split("-")) == set(wanted):  # `news.en-de.txt` holds both.
        return None
    if (language := language_of(tag)) and (
        is_common(language) or any(closest([tag], wanted_tag) for wanted_tag in wanted)
    ):
        return _ROLE.sub("", str(name.with_suffix(""))), tag
    return None


def _sort_out(streams: list[Stream], entry: CorpusEntry, languages: Languages, found: Located) -> None:
    """Sorts the files of a folder, glob or archive into whole corpora, sides of aligned text, and files to skip."""
    sets: defaultdict[str, list[tuple[str, Stream]]] = defaultdict(list)
    catalogues = Catalogues(languages, entry.encoding)
    for stream in streams:
        name = stream.plain_name
        is_note = _is_note(name)
        try:
            if not is_note and catalogues.takes(stream):
                continue
            root = root_of(stream, entry.encoding) if name.suffix.lower() in (".xml", ".ts") else "mteval"
        except InputError as error:
            found.troubles.append(InputProblem([stream.path], str(error)))
            continue
        if is_note or root not in {*BY_ROOT, *SIDE_ROOTS}:
            found.notes.append(f"Skipped {stream}: it is not a corpus.")
        elif root in SIDE_ROOTS and (side := _side(name, languages)):
            sets[side[0]].append((side[1], stream))
        else:
            _take_alone(stream, entry, found)
    grouped = catalogues.grouped()
    found.corpora.extend(
        Corpus(files, None if files[1:] else entry.columns, entry.encoding) for files in grouped.corpora
    )
    found.notes.extend(f"Skipped {stream}: {cause}." for stream, cause in grouped.skipped.items())
    for stream in grouped.without_source:
        found.troubles.append(
            InputProblem([stream.path], f"{stream}: it holds keys and the texts of one language. {JOIN_THEM}", True)
        )
    for members in sets.values():
        _take_sides(members, entry, languages, found)
    found.corpora.sort(key=str)


def _take_alone(stream: Stream, entry: CorpusEntry, found: Located) -> None:
    suffix = stream.plain_name.suffix.lower()
    if suffix == ".txt" and not _may_be_a_table(stream, entry.encoding):
        note = f"Skipped {stream}: it has no tab, so it is not a table."
    elif suffix in BY_SUFFIX or suffix == ".ts":
        found.corpora.append(Corpus((stream,), entry.columns, entry.encoding))
        return
    else:
        note = f"Skipped {stream}: by its name it is not a corpus."
    found.notes.append(note)
    if suffix in _MAY_HOLD_TRANSLATIONS:
        found.unread[str(stream)] = note


def _may_be_a_table(stream: Stream, encoding: str) -> bool:
    try:
        return "\t" in (head := stream.head(encoding, 2**16)) or not head.strip()
    except InputError:
        return True  # Reading it reports the fault.


def _take_sides(members: list[tuple[str, Stream]], entry: CorpusEntry, languages: Languages, found: Located) -> None:
    """Pairs up the sides of aligned text. `members` are the files of one name, each with its language."""
    tags, streams = zip(*members, strict=True)
    sources, targets = (
        [streams[index] for index in closest(tags, tag)] for tag in (languages.source, languages.target)
    )
    others = [stream for stream in streams if stream not in sources + targets]
    if streams == tuple(others[:1]):
        _take_alone(others[0], entry, found)
    elif others and bool(sources) != bool(targets):
        name = " and ".join(map(str, streams))
        found.troubles.append(
            InputProblem([stream.path for stream in streams], str(missing_languages(name, languages, tags)), True)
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
        found.troubles.append(InputProblem([stream.path for stream in streams], message, unfinished))
