"""A project's locale files in one target language, with their lock and their history."""

import fnmatch
import re
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path

from components.corpus.formats.columns import named_columns
from components.corpus.formats.reading import Reading
from components.corpus.locale_files.base import LocaleFile
from components.corpus.locale_files.formats import opened
from components.dataset.synced import lock
from components.dataset.synced.lock import Line, Lock, by_key
from components.dataset.synced.patterns import FilePair, file_pairs
from components.dataset.synced.standing import Survey
from components.settings import Job
from components.workspace.own_places import sync_folders
from model.errors import InputError
from serving.documents.document import Columns, Document, Rows
from serving.documents.formats import MARKDOWN, MOST_BYTES
from serving.files import printable
from serving.settings import Languages

COPY = "lock.copy"  # In this machine's own folder.
# The formats' messages name the options of `translate`.
_INSTEAD = {"its --encoding": "its `encoding` in sync.files", "--columns SOURCE,TARGET": "it a row with the languages"}
_FEWEST_TO_REFUSE = 5
_OPTION = re.compile("|".join(_INSTEAD))


class _NoModel:
    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]:
        raise AssertionError("Reading a file translates nothing.")


def is_blank(content: bytes) -> bool:
    """Such a target counts as missing."""
    return not content.strip(b" \r\n\xef\xbb\xbf")


def read_lock(job: Job) -> Lock:
    return Lock.read(Path(job.sync.folder, lock.NAME))


class Repository:
    """surveys: the files that could be read. faults: why each other one could not.

    sources: the source files that have been read for another language.
    """

    def __init__(self, job: Job, known: Lock | None = None, sources: dict[str, LocaleFile] | None = None) -> None:
        self.job, self.folder, self.locale = job, Path(job.sync.folder), job.languages.target
        self.lock, self._sources = known or read_lock(job), {} if sources is None else sources
        self.surveys, self.faults = dict[str, Survey](), dict[str, str]()
        self._remembered = dict[str, dict[str, list[Line]]]()
        for pair in file_pairs(job):
            try:
                self.surveys[pair.target] = self._survey(pair)
            except (InputError, OSError) as error:
                self.faults[pair.target] = _OPTION.sub(lambda option: _INSTEAD[option[0]], str(error))
        is_copied = re.compile("|".join(map(fnmatch.translate, job.sync.copy))).match if job.sync.copy else None
        for survey in self.surveys.values():
            survey.classify(self, is_copied)

    def _survey(self, pair: FilePair) -> Survey:
        target: LocaleFile | None
        if pair.source == pair.target:
            source = target = self._opened(pair.source, pair.encoding)
        else:
            source = self._sources[pair.source] = self._sources.get(pair.source) or self._opened(
                pair.source, pair.encoding
            )
            source.document.languages, source.document.named_language = self.job.languages, self.job.languages.source
            path = self.folder / pair.target
            is_there = path.exists() and (path.stat().st_size > 8 or not is_blank(path.read_bytes()))
            target = self._opened(pair.target, pair.encoding) if is_there else None
        survey = Survey(pair.target, self.locale, source, target, self.lock.lines_of(pair.target, self.locale))
        if (
            not survey.recorded
            and len(survey.texts) >= _FEWEST_TO_REFUSE
            and survey.texts.keys().isdisjoint(survey.wanted)
        ):
            names = printable(f"{pair.source} and {pair.target}")
            raise InputError(f"{names} share no key, so every text would go. Mend sync.files, or delete the second.")
        return survey

    def _opened(self, name: str, encoding: str) -> LocaleFile:
        if (path := self.folder / name).stat().st_size > MOST_BYTES:
            raise InputError(f"{printable(name)}: a file may have up to {MOST_BYTES:,} bytes. Split it.")
        if conflict := re.search(rb"\n<{7} ", b"\n" + (content := path.read_bytes())):
            line = content.count(b"\n", 0, conflict.start()) + 1
            if not name.endswith(MARKDOWN) or not content[: conflict.start()].count(b"```") % 2:
                raise InputError(f"{printable(name)}:{line}: a merge has left a conflict here. Resolve it.")
        if (
            b"\r" in content
            and b"\n" not in content
            and name.lower().endswith((".po", ".pot", ".yml", ".yaml", ".ftl"))
        ):
            raise InputError(f"{printable(name)}: its lines end in CR alone. Save it with LF or CRLF.")
        languages = self.job.languages
        return opened(Document(printable(name), content, _NoModel(), languages, encoding, partial(_columns, languages)))

    @cached_property
    def unsurveyed(self) -> dict[str, list[Line]]:
        """The lines of the files that could not be read, or that `sync.files` no longer names."""
        files = [file for file in self.lock.files_of(self.locale) if file not in self.surveys]
        return {file: lines for file in files if (lines := self.lock.lines_of(file, self.locale))}

    @cached_property
    def history(self) -> list[Line]:
        """People's texts that have left the files, the oldest first."""
        files = sorted((self.folder / lock.HISTORY).glob(f"*.{self.locale}.*.jsonl"))
        return list({line.encoded(): line for file in files for line in Lock.read(file).lines_in(self.locale)}.values())

    @cached_property
    def copy(self) -> Lock:
        return Lock.read(*(folder / COPY for folder in sync_folders(self.job)))

    def remembered(self, file: str) -> dict[str, list[Line]]:
        if file not in self._remembered:
            self._remembered[file] = by_key(self.copy.lines_of(file, self.locale))
        return self._remembered[file]

    def lines_with(self, target: str) -> list[tuple[Line, bool]]:
        return self._by_target.get(target, [])

    @cached_property
    def _by_target(self) -> dict[str, list[tuple[Line, bool]]]:
        lines = [(line, line.key not in one.texts) for one in self.surveys.values() for line in one.recorded]
        lines += [(line, file not in self.faults) for file, own in self.unsurveyed.items() for line in own]
        found = dict[str, list[tuple[Line, bool]]]()
        for line, is_gone in lines:
            found.setdefault(line.target, []).append((line, is_gone))
        return found

    def lines(self) -> list[Line]:
        """Returns all that is known of the files, as they stand or as they were last seen."""
        surveyed = (line for survey in self.surveys.values() for line in survey.all_lines().values())
        return [*(line for lines in self.unsurveyed.values() for line in lines), *surveyed]

    def learnt(self) -> dict[str, list[Line]]:
        """Returns people's approved pairs, by file.

        One whose key has gone stays until its use has another, or every release would be a removal.
        """
        current = [line for line in self.lines() if line.state in lock.LEARNT and line.source]
        earlier = {(line.source, line.sense): line for line in self.history if line.state in lock.LEARNT}
        uses = {(line.source, line.sense) for line in current}
        found = {lock.HISTORY: [line for use, line in earlier.items() if line.source and use not in uses]}
        for line in current:
            found.setdefault(line.file, []).append(line)
        return found


def _columns(languages: Languages, name: str, rows: Rows) -> Columns | None:
    if rows and (choice := named_columns(Reading((), None, "utf-8", languages), rows[0], name)):
        return Columns(choice.source, choice.target, 1)
    from components.corpus.formats.open_tables import column_finder  # The small install cannot judge a column's texts.

    return column_finder(languages)(name, rows)
