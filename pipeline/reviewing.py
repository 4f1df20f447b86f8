"""What the reviewer's page shows of a project: its held pairs, its drafts, its memory and what breaks its glossary."""

from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from components.corpus.cleaning.placeholders import breaks_placeholders
from components.corpus.hashing import is_among
from components.corpus.readers import tidied
from components.dataset.held import HeldPair, read_held
from components.dataset.held_corrections import held_corrections
from components.dataset.inputs import latest_inputs
from components.dataset.synced import lock
from components.dataset.synced.patterns import file_pairs
from components.dataset.synced.repository import Repository
from components.release.memory import MemoryHashes
from components.workspace.correction_files import is_held
from components.workspace.kept_breaches import KeptBreaches
from pipeline.breach_search import BreachSearch
from pipeline.correcting import StoredCorrections
from pipeline.searched_memory import SCHEMA, SearchedMemory
from serving.corrections import Contents, Correction
from serving.files import Place
from serving.savedmodel.replacing import entries_of, senses_of
from serving.server.review import Breaching, Held
from serving.text import patterns
from serving.version import VersionFolder

MOST_NAMED = 12  # Placeholders of one side, in a message.


class ProjectReview:
    """The `Reviewed` of a configuration. Each part is read when it is first asked for, and again once it changes."""

    def __init__(self, stored: StoredCorrections) -> None:
        workspace = stored.files.workspace
        self.languages, self.suggestions = workspace.job.languages, workspace.suggestions
        self._workspace, self._stored = workspace, stored
        self._published = lru_cache(1)(self._read_version)
        self._corrected = lru_cache(1)(self._correct)
        self._found = lru_cache(1)(self._read_held)
        self._undecided = lru_cache(1)(self._leave_out_decided)
        self._drafted = lru_cache(1)(self._read_drafts)
        self._search_of = lru_cache(1)(self._prepare_search)
        self._search: BreachSearch | None = None

    def memory(self) -> SearchedMemory:
        if not (version := self._workspace.served_version()):
            return SearchedMemory(SCHEMA.empty_table())
        return self._corrected(version, self._stored.stamp())

    def held(self) -> dict[Correction, Held]:
        run = _stamp(self._workspace.held), _stamp(self._workspace.current_inputs)
        return self._undecided(run, self._stored.stamp())

    def drafts(self) -> dict[Correction, Held]:
        """They are read again once a sync has changed the lock, or their files have changed."""
        if not (sync := self._workspace.job.sync).files:
            return {}
        names = [lock.NAME, *(name for pair in file_pairs(self._workspace.job) for name in pair[:2])]
        decided = {pair._replace(target="") for pair in self._stored.files.corrections.read().by_number.values()}
        found = self._drafted(tuple(_stamp(Path(sync.folder, name)) for name in names))
        return {pair: about for pair, about in found.items() if pair._replace(target="") not in decided}

    def breaching(self) -> Breaching:
        """It goes by the served version's glossary."""
        if not (version := self._workspace.served_version()) or not (search := self._search_of(version)):
            return Breaching({}, 0)
        search.go_on(self.memory())
        kept = KeptBreaches.read(self._workspace)
        left = ((pair, kept.others(pair, breaches)) for pair, breaches in search.found.items())
        reasons = {pair: Held("", f"{'; '.join(map(str, breaches))}.") for pair, breaches in left if breaches}
        return Breaching(reasons, search.unchecked)

    def keep(self, pair: Correction) -> None:
        if self._search:
            KeptBreaches.add(self._workspace, pair, self._search.terminology.breaches(pair.source, pair.target))

    def _prepare_search(self, number: int) -> BreachSearch | None:
        if not (glossary := self._workspace.version(number).manifest().glossary):
            self._search = None
        elif not self._search or self._search.glossary != glossary:
            self._search = BreachSearch(glossary, self.languages)
        return self._search

    def _read_drafts(self, stamps: Hashable) -> dict[Correction, Held]:
        found = dict[Correction, Held]()
        for survey in Repository(self._workspace.job).surveys.values():
            for line in (line for line in survey.waiting() if line.state == lock.DRAFT):
                was = "“{}” was translated as “{}”.".format(*line.notes["was"]) if "was" in line.notes else ""
                found.setdefault(
                    Correction(tidied(line.source), tidied(line.target), *line.sense), Held(line.file, was)
                )
        return found

    def _read_version(self, number: int) -> tuple[SearchedMemory, Contents, str]:
        version = self._workspace.version(number)
        return SearchedMemory(_entries(version)), self._stored.contents_of(version), version.manifest().served_pattern

    def _correct(self, number: int, stored: Hashable) -> SearchedMemory:
        memory, contents, pattern = self._published(number)
        return memory.after(self._stored.lacking_in(contents), pattern)

    def _read_held(self, run: Hashable) -> tuple[list[HeldPair], list[HeldPair]]:
        """Returns the corrections and the corpus's pairs that the latest run held."""
        inputs = latest_inputs(self._workspace)
        corrections = held_corrections(self._workspace, inputs) if inputs else []
        own = self._stored.files.corrections.path.name  # That file may have changed since.
        return [pair for pair in corrections if not pair.file.endswith(own)], read_held(self._workspace)

    def _leave_out_decided(self, run: Hashable, stored: Hashable) -> dict[Correction, Held]:
        files, (corrections, pairs) = self._stored.files, self._found(run)
        refused = {pair[:2] for pair in files.removals.read().by_number.values()}
        lines = {line: pair for line, pair in files.corrections.read().by_number.items() if pair[:2] not in refused}
        # A held correction waits only until its source is corrected again.
        latest = {pair._replace(target=""): (pair, f"{files.corrections.path.name}:{n}") for n, pair in lines.items()}
        listed = [(pair, place, "") for pair, place in latest.values() if is_held(pair)]
        listed += [row for row in map(_row, corrections) if row[0]._replace(target="") not in latest]
        listed = [(pair, place, placeholder_fault(pair)) for pair, place, _ in listed]
        approved, waiting = set(lines.values()), dict[Correction, Held]()
        for pair, place, reason in [*listed, *(row for row in map(_row, pairs) if row[0] not in approved)]:
            if pair[:2] not in refused:
                waiting.setdefault(pair, Held(place, reason))
        return waiting


def _row(held: HeldPair) -> tuple[Correction, str, str]:
    """Returns a held pair, its place and its reason. The folders above its file are no reviewer's concern."""
    pair = Correction(held.source, held.target, held.context, held.plural_form)
    return pair, f"{held.file.rpartition('/')[2]}:{held.line}", held.reason


def placeholder_fault(pair: Correction) -> str:
    """Returns why a correction would be held, or else ""."""
    if not pair.target.strip() or not breaks_placeholders(pair.source, pair.target, pair.plural_form):
        return ""
    spans = map(patterns.compiled(patterns.any_of(patterns.PLACEHOLDER, patterns.TAG)).findall, pair[:2])
    ours, theirs = (" ".join(side[:MOST_NAMED] + ["…"] * (len(side) > MOST_NAMED)) or "none" for side in spans)
    return f"A translation must keep its source's placeholders and tags. The source has {ours}, and this has {theirs}."


def _entries(version: VersionFolder) -> pa.Table:
    sides = [pa.array(side, pa.large_string()) for side in entries_of(version)]
    senses, hashes = senses_of(version), MemoryHashes.of(version)
    contexts, forms = [sense.context for sense in senses], [sense.plural_form for sense in senses]
    is_correction = is_among(hashes.entries, hashes.corrections) if len(hashes.pairs) else np.zeros(len(senses), bool)
    times = hashes.counts if len(hashes.counts) else np.ones(len(senses))
    return pa.table([*sides, contexts, forms, times.astype("int64"), is_correction], schema=SCHEMA)


def _stamp(path: Place) -> Hashable:
    return ((found := path.stat()).st_mtime, found.st_size) if path.exists() else None
