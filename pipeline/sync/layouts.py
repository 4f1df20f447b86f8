"""Finds a repository's locale files by their usual names, for `transloom init`."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from components.corpus.locale_files.formats import kind_of
from components.dataset.synced.patterns import spellings
from components.settings import LANGUAGE
from serving.language_tags import distance, is_common, language_of

_NOT_OURS = {"node_modules", "vendor", "build", "dist", "target", "site-packages", "Pods", "bin", "obj", "__pycache__"}
_OF_THE_PROJECT = {"workspace", "corpus", "corrections"}
_OF_LOCALES = re.compile(
    r"(?i)(?:^|/)_?(?:locales?|i18n|l10n|langs?|languages|translations?|messages|strings)[/._]|\.lproj/"
)
_OF_PROGRAMS = (".po", ".xlf", ".xliff", ".ts", ".json", ".arb", ".yaml", ".yml", ".properties", ".strings")
_OF_PROGRAMS += (".stringsdict", ".resx", ".resw", ".ftl")  # type: ignore[assignment]
_TAG = r"[a-z]{2}(?:[-_](?:[A-Z][a-z]{3}|[A-Za-z]{2}|\d{3})){0,2}"
# These may overlap, as in `ui_en.arb`.
_IN_A_PATH = re.compile(rf"(?:^|(?<=/))(?=({_TAG})(?:/|\.lproj/))|(?:^|(?<=[/._-]))(?=({_TAG})\.\w+$)")
_WITHOUT_A_LANGUAGE = {".properties": "_", ".resx": ".", ".xlf": ".", ".xliff": "."}  # What stands before a language.
_MOST_FILES = 200_000


def layouts_in(folder: Path, source: str) -> list[tuple[str, str]]:
    """Returns the source and the target of each entry for `sync.files`."""
    names, languages = list(itertools.islice(_names(folder), _MOST_FILES)), dict[str, set[str]]()
    for name in names:
        for tag, pattern in _readings(name):
            languages.setdefault(pattern, set()).add(tag)
    found = dict[str, str]()  # By target, so that a template goes before the source language's catalogue.
    for name in sorted(names, key=lambda name: (not name.endswith(".pot"), name)):
        if target := _target_of(folder, name, source, languages):
            found.setdefault(target, name)
    folders = dict[PurePosixPath, set[PurePosixPath]]()  # Of the sources, by their targets' folder.
    for target, name in found.items():
        folders.setdefault(PurePosixPath(target).parent, set()).add(PurePosixPath(name).parent)
    return list(dict.fromkeys(_widened(name, target, folders) for target, name in found.items()))


def _names(folder: Path) -> Iterator[str]:
    for root, folders, files in os.walk(folder):
        own = _OF_THE_PROJECT if Path(root) == folder else set()
        folders[:] = sorted(name for name in {*folders} - _NOT_OURS - own if not name.startswith("."))
        names = ((Path(root) / file).relative_to(folder).as_posix() for file in files if kind_of(file))
        if "pyvenv.cfg" in files:
            folders.clear()
        yield from (name for name in names if name.isprintable() and not re.search(r"[*{]", name))


def _readings(name: str) -> Iterator[tuple[str, str]]:
    """Yields each language that the path may name, with the path's pattern, the last first."""
    for found in reversed(list(_IN_A_PATH.finditer(name))):
        if (language := language_of(tag := found[1] or found[2])) and is_common(language):
            yield tag, name[: found.start()] + LANGUAGE + name[found.start() + len(tag) :]


def _target_of(folder: Path, name: str, source: str, languages: Mapping[str, set[str]]) -> str | None:
    path = PurePosixPath(name)
    suffix, above = path.suffix.lower(), name.removesuffix(path.name)
    if suffix == ".xcstrings":
        return name
    if suffix == ".xml":
        is_android = path.parent.name == "values" and re.search(
            rb"<(?:string|plurals)[ -]", (folder / name).read_bytes()
        )
        return f"{above[:-1]}-{LANGUAGE}/{path.name}" if is_android else None
    if suffix == ".ts" and not (folder / name).read_bytes().lstrip(b"\xef\xbb\xbf").startswith(b"<?xml"):
        return None
    if suffix == ".pot":
        base = above.removesuffix("templates/LC_MESSAGES/")
        usual = [f"{base}{LANGUAGE}/LC_MESSAGES/{path.stem}.po", f"{base}{LANGUAGE}/{path.stem}.po"]
        usual += [f"{base}{path.stem}{mark}{LANGUAGE}.po" for mark in "-_."] + [f"{base}{LANGUAGE}.po"]
        return next((one for one in usual if one in languages), usual[-1 if path.parent.name == "po" else 0])
    if "Base.lproj/" in name and suffix in _OF_PROGRAMS:
        return name.replace("Base.lproj/", f"{LANGUAGE}.lproj/")
    readings = list(_readings(name))
    for tag, pattern in readings:
        is_closest = min(languages[pattern], key=lambda one: (_far(one, source), one)) == tag
        is_likely = len(languages[pattern]) > 1 or (suffix in _OF_PROGRAMS and _OF_LOCALES.search(name))
        if distance(tag, source) is not None and is_closest and (is_likely or suffix in (".po", ".arb", ".ftl")):
            return pattern
    if suffix in _WITHOUT_A_LANGUAGE and not any(pattern in languages for _, pattern in readings):
        pattern = f"{above}{path.stem}{_WITHOUT_A_LANGUAGE[suffix]}{LANGUAGE}{path.suffix}"
        return pattern if pattern in languages or path.stem.lower() in ("messages", "resources", "strings") else None
    return None


def _far(tag: str, source: str) -> float:
    return float("inf") if (far := distance(tag, source)) is None else far * (tag not in spellings(source, ""))


def _widened(source: str, target: str, folders: Mapping[PurePosixPath, set[PurePosixPath]]) -> tuple[str, str]:
    """In a folder of one language, a wildcard takes the files that are added later too."""
    ours, theirs = PurePosixPath(source), PurePosixPath(target)
    is_own_folder = LANGUAGE in str(theirs.parent) and ours.name == theirs.name and ours.suffix != ".xml"
    if not is_own_folder or len(folders[theirs.parent]) > 1:
        return source, target
    return f"{ours.parent}/*{ours.suffix}", f"{theirs.parent}/*{theirs.suffix}"
