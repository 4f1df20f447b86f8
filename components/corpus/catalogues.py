"""Sorts a project's translation files by their usual names into those of the wanted pair and the rest."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from components.corpus.cleaning.language import LanguageGuess
from components.corpus.formats.contents import Column
from components.corpus.formats.keyed import ONE_LANGUAGE, ONE_OR_TWO_LANGUAGES, texts_reader
from components.corpus.naming import language_in_name
from components.corpus.readers import root_of
from components.corpus.streams import Stream
from serving.language_tags import closest
from serving.settings import Languages

_HEAD_BYTES = 2**16
_SOURCE_TEXT = re.compile(r'(?m)^msgid\s*"(.+)"|<source\b[^>]*>([^<]+)')
_RECORDS = re.compile(r"\A\s*\[|:\s*\[\s*[{[]|\}\s*\n\s*\{")  # A list, a list of records in a mapping, or JSON Lines.


@dataclass
class Grouped:
    """What is to be done with the files."""

    corpora: list[tuple[Stream, ...]] = field(default_factory=list)  # One file with both languages, or two to join.
    skipped: dict[Stream, str] = field(default_factory=dict)  # With the cause.
    without_source: list[Stream] = field(default_factory=list)


class Catalogues:
    """Collects the files that may be one language's part of a set, such as `de.json` and `locale/fr/app.po`."""

    def __init__(self, languages: Languages, encoding: str) -> None:
        self._languages, self._encoding = languages, encoding
        self._sets: defaultdict[str, list[tuple[str, Stream]]] = defaultdict(list)

    def takes(self, stream: Stream) -> bool:
        suffix = stream.plain_name.suffix.lower()
        if not (texts_reader(stream, self._encoding) or (suffix == ".ts" and root_of(stream, self._encoding) == "ts")):
            return False
        if suffix == ".json" and _RECORDS.search(stream.head(self._encoding, _HEAD_BYTES)):
            return False
        shared, tag = language_in_name(stream.plain_name, self._languages)
        self._sets[shared].append((tag, stream))
        return True

    def grouped(self) -> Grouped:
        grouped = Grouped()
        for shared, members in self._sets.items():
            beside = {stream.plain_name for _, stream in self._sets.get(shared.removesuffix(".mo") + ".po", ())}
            for tag, stream in list(members):
                if stream.plain_name.suffix == ".mo" and stream.plain_name.with_suffix(".po") in beside:
                    grouped.skipped[stream] = "its PO file is beside it"
                    members.remove((tag, stream))
            if members:
                self._sort_out(members, grouped)
        return grouped

    def _sort_out(self, members: list[tuple[str, Stream]], grouped: Grouped) -> None:
        tags, streams = zip(*members, strict=True)
        sources, targets = ([streams[index] for index in closest(tags, tag)] for tag in vars(self._languages).values())
        unnamed = [stream for tag, stream in members if not tag]
        suffix = streams[0].plain_name.suffix.lower()
        if suffix in ONE_LANGUAGE or suffix == ".xml":
            # The file without a language has the one that the program was written in.
            sources, targets = (
                sources or (targets and unnamed),
                targets or (sources and len(tags) == 2 and unnamed) or [],
            )
            used = self._one_language_each(sources, targets, unnamed, grouped)
        else:
            used = self._bilingual(sources, targets, unnamed, streams, grouped)
        for tag, stream in members:
            is_other = bool(tag) and stream not in sources + targets
            if stream not in used:
                grouped.skipped[stream] = (
                    "by its name it is in another language" if is_other else "it has no translations of its own"
                )

    def _one_language_each(
        self, sources: list[Stream], targets: list[Stream], unnamed: list[Stream], grouped: Grouped
    ) -> list[Stream]:
        if sources and targets:
            grouped.corpora += [(sources[0], target) for target in targets]
            return [sources[0], *targets]
        # A JSON file on its own may still be a record, and its reader says what it is.
        alone = [stream for stream in unnamed if stream.plain_name.suffix.lower() == ".json" and not sources]
        grouped.corpora += [(stream,) for stream in alone]
        grouped.without_source += targets
        return [*alone, *targets]

    def _bilingual(
        self,
        sources: list[Stream],
        targets: list[Stream],
        unnamed: list[Stream],
        streams: tuple[Stream, ...],
        grouped: Grouped,
    ) -> list[Stream]:
        """Each of these files has its sources too, unless those are keys or in a third language."""
        if targets and (partners := sources or unnamed) and self._lacks_sources(targets[0], bool(sources)):
            grouped.corpora += [(partners[0], target) for target in targets]
            return [partners[0], *targets]
        is_template = [stream.plain_name.suffix.lower() == ".pot" for stream in streams]
        wanted = [*sources, *targets, *unnamed] if sources or targets else streams
        if sources and targets:  # The catalogue of the language that the program is written in translates nothing.
            reads = self._sample(targets[0]).as_sides
            wanted = [*(sources if reads[1] == LanguageGuess.RIGHT != reads[0] else targets), *unnamed]
        used = [stream for stream, skip in zip(streams, is_template, strict=True) if stream in wanted and not skip]
        grouped.corpora += [(stream,) for stream in used]
        return used

    def _lacks_sources(self, stream: Stream, may_be_foreign: bool) -> bool:
        sample = self._sample(stream)
        is_foreign = may_be_foreign and sample.as_sides == (LanguageGuess.FOREIGN,) * 2
        return stream.plain_name.suffix.lower() in ONE_OR_TWO_LANGUAGES and (sample.holds_no_words or is_foreign)

    def _sample(self, stream: Stream) -> Column:
        found = _SOURCE_TEXT.findall(stream.head(self._encoding, _HEAD_BYTES))
        return Column(map("".join, found), self._languages)
