"""The files that `sync.files` names, and how each ecosystem spells a language in a name."""

import glob
import os
import posixpath
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import langcodes

from components.corpus.locale_files.formats import KINDS, kind_of
from components.settings import LANGUAGE, WILDCARD, Job, SyncedFiles
from model.errors import InputError
from serving.documents.xcstrings import AS_XCODE_NAMES
from serving.files import printable

_WITH_UNDERSCORES = (".po", ".pot", ".properties", ".arb", ".ts")
_OF_APPLE = (".strings", ".stringsdict")
_IN_ANDROID = {"he": "iw", "id": "in", "yi": "ji"}
_IN_GETTEXT = {"sr-Latn": "sr@latin"}
_OTHER_NAMES = {"zh-Hans": "zh-CN", "zh-Hant": "zh-TW", "zh-CN": "zh-Hans", "zh-TW": "zh-Hant", "nb": "no", "no": "nb"}


class FilePair(NamedTuple):
    """A source and its translation, relative to the lock."""

    source: str
    target: str
    encoding: str


def spellings(tag: str, pattern: str) -> list[str]:
    """Returns the usual spelling of a language in this kind of name, and then others that a project may have."""
    language = langcodes.Language.get(tag, normalize=False)
    tag, suffix = str(language), PurePosixPath(pattern).suffix.lower()
    names = list(filter(None, [tag, _OTHER_NAMES.get(tag), AS_XCODE_NAMES.get(tag)]))
    if f"values-{LANGUAGE}" in pattern:
        short = [re.sub("-(?=[A-Z]{2}$)", "-r", name) for name in names if re.fullmatch(r"\w+(-[A-Z]{2})?", name)]
        own = re.sub(r"^\w+", lambda code: _IN_ANDROID.get(code[0], code[0]), short[0]) if short else ""
        whole = "b+" + tag.replace("-", "+")
        is_short = not language.script and not (language.territory or "").isdecimal()
        return list(filter(None, [own if is_short else whole, *short, whole]))
    usual = AS_XCODE_NAMES.get(tag, tag) if suffix in _OF_APPLE else tag
    if suffix in _WITH_UNDERSCORES or "_locales/" in pattern:
        usual = (_IN_GETTEXT.get(tag, tag) if suffix == ".po" else tag).replace("-", "_")
    written = [spelt for name in names for spelt in (name, name.replace("-", "_"))]
    return list(dict.fromkeys([usual, *written, *map(str.lower, written)]))


def file_pairs(job: Job) -> list[FilePair]:
    """Raises `InputError` if an entry matches no file, or two sources would share a target."""
    folder, pairs = Path(job.sync.folder), dict[str, FilePair]()
    tags = (job.languages.target, *job.data.other_targets)
    targets = [_matches(entry, entry.target, tag, folder)[1] for entry in job.sync.files for tag in tags]
    translations = {name for found in targets for name in found}
    for entry in job.sync.files:
        is_own_source = entry.source == entry.target
        sources = _matches(
            entry, entry.source, job.languages.target if is_own_source else job.languages.source, folder
        )[1]
        sources = {name: parts for name, parts in sources.items() if is_own_source or name not in translations}
        if not (sources := {name: parts for name, parts in sources.items() if kind_of(name)}):
            known = "" if kind_of(entry.source) else f" Its formats are {' '.join(KINDS)}."
            raise InputError(f"sync.files: {entry.source} matches no file in {printable(folder)}.{known}")
        literals = WILDCARD.split(_matches(entry, entry.target, job.languages.target, folder)[0])[::2]
        for source, parts in sources.items():
            target = "".join(literal + part for literal, part in zip(literals, (*parts, ""), strict=True))
            pair = FilePair(source, posixpath.normpath(target), entry.encoding)
            _require_sound(pair, pairs.setdefault(pair.target, pair), is_own_source)
    return list(pairs.values())


def _require_sound(pair: FilePair, first: FilePair, is_own_source: bool) -> None:
    kind, name = kind_of(pair.source), printable(pair.target)
    if first.source != pair.source:
        raise InputError(f"sync.files: {name} is the target of both {first.source} and {pair.source}. Keep one.")
    if kind is not kind_of(pair.target) or pair.target.lower().endswith(".pot"):
        raise InputError(f"sync.files: {name} is not of the format of {printable(pair.source)}. Mend its suffix.")
    if pair.source == pair.target and not (is_own_source and kind and kind.has_sources):
        raise InputError(f"sync.files: {name} would be its own target. Put {LANGUAGE} into the target's name.")
    if pair.source != pair.target and pair.source.lower().endswith(".xcstrings"):
        raise InputError(f"sync.files: {printable(pair.source)} holds every language. Give it as the target too.")


def _matches(entry: SyncedFiles, pattern: str, tag: str, folder: Path) -> tuple[str, dict[str, tuple[str, ...]]]:
    """Returns the pattern with the spelling that the project uses, and what its wildcards stand for in each file."""
    spelt = [posixpath.normpath(pattern.replace(LANGUAGE, name)) for name in spellings(tag, entry.target)]
    for one in dict.fromkeys(spelt):
        parts = list(enumerate(WILDCARD.split(one)))
        shape = re.compile(
            "".join({"*": "([^/]*)", "**/": "(.*/|)"}[part] if n % 2 else re.escape(part) for n, part in parts)
        )
        wanted = "".join(part if n % 2 else glob.escape(part) for n, part in parts)
        names = sorted(name.replace(os.sep, "/") for name in glob.glob(wanted, root_dir=folder, recursive=True))
        if found := {
            name: match.groups() for name in names if (match := shape.fullmatch(name)) and (folder / name).is_file()
        }:
            return one, found
    return spelt[0], {}
