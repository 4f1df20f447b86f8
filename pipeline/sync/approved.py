"""The approved translations that a sync finds without a model: in the locale files and the stored corrections."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cached_property

from components.dataset.synced import lock
from components.dataset.synced.lock import Line
from components.dataset.synced.repository import Repository
from components.workspace.own_places import stored_files
from serving.documents.document import DRAFTED, FROM_MEMORY, Answer
from serving.segments import DRAFT_CONFIDENCE, Sense


class Approved:
    """They may be newer than the model's memory.

    staying, retiring: the lines that this sync writes and takes out. They are given before any text is looked up.
    """

    def __init__(self, repository: Repository) -> None:
        self._repository, self.staying, self.retiring = repository, list[Line](), list[Line]()
        paths = stored_files(repository.job) or ()
        self.contents = {str(path): path.read_bytes() if path.is_file() else b"" for path in paths}
        corrections, removals = map(_records, self.contents.values() or (b"", b""))
        self._removed = {record[:2] for record in removals}
        kept = (record for record in corrections if record[:2] not in self._removed)
        self._corrections = {(source, Sense(*sense)): target for source, target, *sense in kept}

    def correction_of(self, source: str, sense: Sense) -> str | None:
        found = self._corrections.get((source.strip(), sense))
        return found and source.replace(source.strip(), found, 1)

    def answer_for(self, source: str, sense: Sense) -> Answer | None:
        """As in the memory, a translation that was approved for another use, or one of several, is a draft."""
        if corrected := self.correction_of(source, sense):
            return Answer(corrected, FROM_MEMORY)
        lines = [line for line in self._by_source.get(source, ()) if line.sense.plural_form == sense.plural_form]
        own = [line for line in lines if line.sense == sense]
        own = [line for line in own if line.state == lock.EDITED] or own
        if not own and (corrected := self.correction_of(source, sense._replace(context=""))):
            return Answer(corrected, FROM_MEMORY)
        if not (counts := Counter(line.target for line in own or lines)):
            return None
        text = max(sorted(counts), key=counts.__getitem__)
        return Answer(text, FROM_MEMORY) if own and len(counts) == 1 else Answer(text, DRAFTED, DRAFT_CONFIDENCE)

    @cached_property
    def _by_source(self) -> dict[str, list[Line]]:
        """What has left the files counts only for a source that they no longer have."""
        earlier, current = defaultdict[str, list[Line]](list), defaultdict[str, list[Line]](list)
        surveys = self._repository.surveys.values()
        kept = [line for survey in surveys for key, line in survey.lines.items() if key not in survey.needs]
        for found, lines in ((earlier, self._repository.history + self.retiring), (current, kept + self.staying)):
            for line in lines:
                if line.state in lock.LEARNT and (line.source.strip(), line.target.strip()) not in self._removed:
                    found[line.source].append(line)
        return earlier | current


def _records(content: bytes) -> list[tuple[str, ...]]:
    """A run names the faulty lines."""
    records = list[tuple[str, ...]]()
    for line in content.splitlines():
        with suppress(ValueError, AttributeError, RecursionError):
            fields = json.loads(line)
            records.append(tuple((fields.get(name) or "").strip() for name in ("source", "target", *Sense._fields)))
    return records
