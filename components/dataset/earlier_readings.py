"""An unchanged file keeps the reading that an earlier release gave it, so that an upgrade starts no work."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from components.corpus.formats.reading import context_of
from components.corpus.hashing import distinct, is_among, pair_hash
from components.corpus.locate import Located
from components.corpus.readers import READER_VERSION, Corpus
from components.dataset.inputs import Input, hashes_of, latest_inputs
from components.settings import CorpusEntry
from components.workspace.folders import Workspace
from model.errors import InputError
from serving.files import place

HOW = "It stays as it was until it changes, or until `transloom run --reread`."


class EarlierReadings:
    """The readings of the workspace's latest run that today's readers did not make.

    outdated: as in `Inputs`, for the readings that have been kept so far.
    passed_over: the warning for each file that stays unread, since that release did not read it.
    """

    def __init__(self, workspace: Workspace, keeps_them: bool) -> None:
        self._workspace, self._inputs = workspace, latest_inputs(workspace) if keeps_them else None
        files = [*self._inputs.trainable, *self._inputs.evaluated, *self._inputs.exclude] if self._inputs else []
        self._files = {file.digest: file for file in files if file.corpus.reader_version < READER_VERSION}
        self._known = self._inputs.outdated if self._inputs else {}
        self.outdated: dict[str, str] = {}
        self.passed_over: dict[str, str] = {}

    def applied(
        self, located: Located, entry: CorpusEntry, is_held: Callable[[Input], bool]
    ) -> tuple[list[Input], Located]:
        """Returns the entry's files that keep their reading, and what is left for today's readers."""
        if not self._inputs or entry.unapproved or not (self._files or self._known):
            return [], located
        kept = [file for file in self._unchanged(located, entry) if is_held(file)]
        covered = {stream for file in kept for stream in file.corpus.streams}
        # A file that has been joined by its other language is no longer the same corpus.
        new = [corpus for corpus in located.corpora if not {*corpus.streams} <= covered]
        joined = {stream for corpus in new if not self._was_passed_over(corpus) for stream in corpus.streams}
        kept = [file for file in kept if joined.isdisjoint(file.corpus.streams)]
        for file in kept:
            today = [corpus for corpus in located.corpora if {*corpus.streams} & {*file.corpus.streams}]
            known = self._known.get(file.digest) if self._inputs.reader_version == READER_VERSION else None
            self.outdated[file.digest] = self._difference(file, today) if known is None else known
        paths = {path for file in kept for path in file.corpus.paths}
        troubles = [trouble for trouble in located.troubles if not {*trouble.paths} <= paths]
        return kept, replace(
            located, corpora=[corpus for corpus in new if not self._was_passed_over(corpus)], troubles=troubles
        )

    def _unchanged(self, located: Located, entry: CorpusEntry) -> Iterable[Input]:
        """Yields the earlier readings of the entry's files. A renamed file is known by its digest."""
        forms = {(file.corpus.reader_version, bool(file.corpus.languages)) for file in self._files.values()}
        earlier = (file.corpus.streams for file in self._files.values() if {*file.corpus.streams} <= located.streams)
        for streams in dict.fromkeys([*(corpus.streams for corpus in located.corpora), *earlier]):
            for version, has_languages in forms:
                languages = self._workspace.job.languages if has_languages else None
                columns = entry.columns if len(streams) == 1 else None
                corpus = Corpus(streams, columns, entry.encoding, languages, reader_version=version)
                try:
                    if (digest := corpus.digest()) in self._files:
                        yield Input(corpus, digest, entry.weight)
                        break
                except InputError:
                    break  # Today's reading reports it.

    def _was_passed_over(self, corpus: Corpus) -> bool:
        """Whether the earlier release skipped these very files, or could not read them."""
        assert self._inputs is not None
        name = f"passed over: {corpus}"
        is_known = any(key.startswith(name) for key in self._known) and f"{name} {corpus.digest()}" in self._known
        if not is_known:
            if self._inputs.reader_version == READER_VERSION:
                return False
            told = [warning for warning in self._inputs.warnings if warning.startswith(("Skipped", "Set aside"))]
            is_told = any(f" {stream}:" in warning for stream in corpus.streams for warning in told)
            since = self._workspace.current_inputs.stat().st_mtime
            if not is_told or any(place(path).stat().st_mtime > since for path in corpus.paths):
                return False
        self.passed_over[str(corpus)] = warning = f"{corpus} was not read before, and now can be. {HOW}"
        self.outdated[f"{name} {corpus.digest()}"] = warning
        return True

    def _difference(self, file: Input, today: list[Corpus]) -> str:
        before = distinct(hashes_of([file], self._workspace))
        try:
            hashes = (pair_hash(pair) for corpus in today for pair in corpus.pairs() if all(pair))
            now = distinct(np.fromiter(hashes, "uint64"))
        except InputError as error:
            return f"{file.corpus} would now be refused. {HOW} The cause is {error}"
        gone, new = np.count_nonzero(~is_among(before, now)), np.count_nonzero(~is_among(now, before))
        if not gone and not new:
            lacks_senses = self._is_in_the_memory(file) and any(map(_has_senses, today))
            return f"{file.corpus} has contexts or plural forms that the memory lacks. {HOW}" * lacks_senses
        return f"{file.corpus} would now be read differently: {gone:,} pair(s) would go, and {new:,} would come. {HOW}"

    def _is_in_the_memory(self, file: Input) -> bool:
        assert self._inputs is not None
        files = self._inputs.trainable if self._workspace.job.memory.kinds else self._inputs.corrections
        return file.digest in {other.digest for other in files}


def _has_senses(corpus: Corpus) -> bool:
    return any(any(context.sense) or context.written for context in map(context_of, corpus.rows()))
