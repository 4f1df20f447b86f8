"""What every format is given: a file, and a model to ask."""

import bisect
import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from charset_normalizer.utils import identify_sig_or_bom

from model.errors import InputError
from serving import client
from serving.documents import long_texts
from serving.glossary import Entry, Glossary
from serving.segments import DRAFT, MOST_CONTEXT_BYTES, Segment, Sense
from serving.settings import MAX_TEXT_BYTES, Languages, primary_language

if TYPE_CHECKING:
    from serving.documents.messages.translating import Steering
    from serving.text.python_terms import Breach, Terminology

log = logging.getLogger("transloom")

OUTCOMES = ("copied", "from_memory", "drafted", "translated", "skipped")
COPIED, FROM_MEMORY, DRAFTED, TRANSLATED, SKIPPED = OUTCOMES
DRAFT_NOTE = "Draft: the memory has this translation for another context, plural form or number, or has several."
CHECK_NOTE = "Check this first: "
UNSURE_SHARE, SURE_FROM = 0.1, 0.5  # Of the machine's translations, this share is marked, unless they are so sure.
_OF_ORIGIN = {"copy": COPIED, "memory": FROM_MEMORY, DRAFT: DRAFTED, "model": TRANSLATED, "failed": SKIPPED}

_QUOTED, _MOST_NAMED = 60, 20
_MOST_GLOSSARIES = 8  # That are kept ready.

type Place = int | str  # A line, a key or a paragraph. 0 if the format cannot tell.
type Rows = Sequence[Sequence[str]]


class Answer(NamedTuple):
    """A text's translation. One that was skipped is the text itself."""

    text: str
    outcome: str
    confidence: float = 1.0  # Also where the model is too old to tell.
    flags: tuple[str, ...] = ()  # What looks wrong in it.


class Remark(NamedTuple):
    """Something that a person should know about one text of a file."""

    file: str
    place: Place
    text: str
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{f':{self.place}' * bool(self.place)}: {self.text[:_QUOTED]!r}: {self.cause}."


class NotADocumentError(InputError):
    """A file has a format's suffix, and is something else."""


class Columns(NamedTuple):
    """Where a table has its sides, counted from 0, and how many rows come before its pairs."""

    source: int
    target: int
    first_row: int


type ColumnFinder = Callable[[str, Rows], Columns | None]


def first_two_columns(name: str, rows: Rows) -> Columns | None:
    return Columns(0, 1, 0)


@dataclass
class Document:
    """One file that is being translated, with the count of each outcome so far.

    columns_of: finds the sides of a table from its name and its first rows, if it has any.
    terms: the model's glossary. named_language: the one that the file's name or folder gives.
    linked: the fragments that other files' links end in. most_bytes: of the text that a model may be asked for.
    steering: gets the messages first, where only some are to be translated.
    """

    name: str
    content: bytes
    model: client.Predictor
    languages: Languages | None = None
    encoding: str = "utf-8"
    columns_of: ColumnFinder = first_two_columns
    terms: Glossary = field(default_factory=dict)
    named_language: str = ""
    linked: Collection[str] = ()
    most_bytes: float = math.inf
    steering: "Steering | None" = None
    counts: Counter[str] = field(default_factory=Counter)
    marked_unsure: int = 0
    untranslated: list[Remark] = field(default_factory=list)  # The texts that had to stay as they are.
    flagged: list[Remark] = field(default_factory=list)

    @property
    def language_tags(self) -> tuple[str, str]:
        """The source's primary language and the target's tag, or "" for each if they are not known."""
        return (primary_language(self.languages.source), self.languages.target) if self.languages else ("", "")

    def breaches(self, source: str, translation: str) -> "list[Breach]":
        """Returns the terms that the translation does not give as the glossary wants them."""
        return self._terminology.breaches(source, translation) if self.terms and self.languages else []

    @cached_property
    def _terminology(self) -> "Terminology":
        return _terminology_of(tuple(self.terms.items()), self.languages)

    def like(self, content: bytes, encoding: str) -> "Document":
        """Returns a document of the same name and languages, with nothing counted yet."""
        return replace(self, content=content, encoding=encoding, counts=Counter(), untranslated=[], flagged=[])

    def decoded(self) -> str:
        """Returns the text without its byte order mark, and with its line ends as they are."""
        marked, mark = identify_sig_or_bom(self.content)
        try:
            return self.content.decode(marked or self.encoding).removeprefix("\ufeff")
        except UnicodeError as error:
            line = self.content.count(b"\n", len(mark), getattr(error, "start", 0)) + 1
            raise self.error(line, f"this is not {marked or self.encoding} text", "Give its --encoding") from None

    def encoded(self, text: str, errors: str = "strict") -> bytes:
        """Returns the text in the file's own encoding, with a byte order mark if it had one."""
        marked, mark = identify_sig_or_bom(self.content)
        try:
            return mark * (marked == "utf_8") + text.encode(marked or self.encoding, errors)
        except UnicodeError:
            raise InputError(f"{self.name}: {self.encoding} cannot hold its translation. Save it as UTF-8.") from None

    def error(self, line: int, cause: str, fix: str = "Mend that line") -> InputError:
        return InputError(f"{self.name}:{line}: {cause}. {fix}.")

    def record(self, place: Place, text: str, answer: Answer) -> None:
        """Counts an answer that the format is going to write, and notes what a person should look at."""
        self.counts[answer.outcome] += 1
        if answer.outcome == SKIPPED:
            self.untranslated.append(Remark(self.name, place, text, "the model gave no translation that fits here"))
        self.flagged += [Remark(self.name, place, text, "; ".join(answer.flags))] * bool(answer.flags)

    def leave(self, place: Place, text: str, cause: str) -> None:
        """Notes a text that cannot be translated where it stands."""
        self.counts[SKIPPED] += 1
        self.untranslated.append(Remark(self.name, place, text, cause))

    def review_notes(self, entries: Sequence[Sequence[Answer]]) -> list[str | None]:
        """Returns a note for each entry that is flagged or among the least sure, and None for the others.

        entries: the answers for each entry's forms.
        """
        confidences = [min(answer.confidence for answer in entry) for entry in entries]
        most = math.ceil(UNSURE_SHARE * sum(confidence < 1 for confidence in confidences))
        lowest = sorted(range(len(confidences)), key=confidences.__getitem__)[:most]
        unsure = {index: f"the machine's confidence is {confidences[index]:.0%}" for index in lowest}
        unsure = {index: reason for index, reason in unsure.items() if confidences[index] < SURE_FROM}
        self.marked_unsure += len(unsure)
        reasons = (
            dict.fromkeys(filter(None, [*(flag for answer in entry for flag in answer.flags), unsure.get(index)]))
            for index, entry in enumerate(entries)
        )
        return [f"{CHECK_NOTE}{'; '.join(found)}." if found else None for found in reasons]

    def ask(self, texts: Sequence[str], senses: Sequence[Sense] = ()) -> list[Answer]:
        """Returns each text's answer, unchecked. A long text, or one with control characters, is asked for in parts."""
        cut = {text: long_texts.cut(text) for text in dict.fromkeys(texts)}
        uses = list(zip(texts, map(_sendable, senses) if senses else [Sense()] * len(texts), strict=True))
        wanted, answers = list(dict.fromkeys((part, sense) for text, sense in uses for part in cut[text][::2])), {}
        if too_long := next((part for part, _ in wanted if len(part.encode()) > MAX_TEXT_BYTES), None):
            raise InputError(
                f"{self.name}: the text that begins {too_long[:40]!r} has over {MAX_TEXT_BYTES:,} bytes without a "
                "space or a sentence's end. Split it, or mark it as not to be translated."
            )
        if (size := sum(len(part.encode()) for part, _ in wanted)) > self.most_bytes:
            raise InputError(
                f"{self.name}: it has {size:,} bytes of text, and the limit is {self.most_bytes:,}. "
                "Use `transloom translate --file`."
            )
        segments = [Segment(part, *sense) for part, sense in wanted]
        for done, (use, answer) in enumerate(zip(wanted, self._answers(segments), strict=True), 1):
            answers[use] = answer._replace(text=long_texts.CONTROL.sub("", answer.text))
            if done % client.ROWS_PER_REQUEST == 0 or done == len(wanted):
                log.debug(self.name, extra={"progress": (done, len(wanted), "Text")})
        return [_joined(cut[text], [answers[part, sense] for part in cut[text][::2]]) for text, sense in uses]

    def hypotheses(self, texts: Sequence[str], count: int) -> list[list[str]]:
        """Returns the best translations of each short text, best first."""
        wanted = [text for text in dict.fromkeys(texts) if not long_texts.CONTROL.search(text)]
        try:
            found = dict(zip(wanted, client.alternatives(self.model, wanted, 0, count), strict=True))
        except client.MissingSignatureError:
            found = {}
        return [[long_texts.CONTROL.sub("", one.translation) for one in found.get(text, ())] for text in texts]

    def require_translated(self) -> None:
        """Raises `InputError` if a text is still in the source language, and names the places."""
        if self.untranslated:
            summary = f"{self.name}: {len(self.untranslated):,} text(s) are not translated. Translate these by hand:"
            raise InputError("\n  ".join([summary, *listed(self.untranslated)]))

    def _answers(self, segments: list[Segment]) -> Iterable[Answer]:
        try:
            for row in client.segments(self.model, segments):
                yield Answer(row.translation, _OF_ORIGIN[row.origin], row.confidence)
        except client.MissingSignatureError:  # It fails on the first request, if at all.
            texts = [segment.text for segment in segments]
            for text, translation in zip(texts, client.translate(self.model, texts), strict=True):
                yield Answer(translation, TRANSLATED if any(map(str.isalpha, text)) else COPIED)


def listed(remarks: Sequence[Remark]) -> list[str]:
    """Returns a line for each of the first remarks, and one for the rest."""
    rest = [f"And {len(remarks) - _MOST_NAMED:,} more, which --json lists."] * (len(remarks) > _MOST_NAMED)
    return [*map(str, remarks[:_MOST_NAMED]), *rest]


def _sendable(sense: Sense) -> Sense:
    """A context that no server would take is cut. It then finds no entry of its own, which is safe."""
    return sense._replace(context=sense.context.encode(errors="replace")[:MOST_CONTEXT_BYTES].decode(errors="ignore"))


def _joined(parts: list[str], found: list[Answer]) -> Answer:
    """Returns a text's answer from those of its parts, as `long_texts.cut` gives them."""
    outcome = min((answer.outcome for answer in found), key=(SKIPPED, TRANSLATED, DRAFTED, FROM_MEMORY, COPIED).index)
    texts = parts if outcome == SKIPPED else (part if n % 2 else found[n // 2].text for n, part in enumerate(parts))
    return Answer("".join(texts), outcome, min(answer.confidence for answer in found))


def spliced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Returns the text with each stretch, from its start to its end, replaced. The stretches do not overlap."""
    parts, position = [], 0
    for start, end, replacement in sorted(changes):
        parts += [text[position:start], replacement]
        position = end
    return "".join([*parts, text[position:]])


def line_finder(text: str) -> Callable[[int], int]:
    """Returns what gives the line of an offset in the text."""
    starts = [0, *(line_end.end() for line_end in re.finditer("\n", text))]
    return partial(bisect.bisect, starts)


def line_end_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def with_line_feeds(text: str) -> tuple[str, str]:
    """Returns the text with LF for every line end, and its own line end. It is for formats in which CR alone is one."""
    return re.sub("\r\n?", "\n", text), "\r" if "\r" in text and "\n" not in text else line_end_of(text)


@lru_cache(_MOST_GLOSSARIES)
def _terminology_of(entries: tuple[tuple[str, str | tuple[Entry, ...]], ...], languages: Languages) -> "Terminology":
    """The files of a folder share one. The small install has no lemmatiser, and so never has a glossary."""
    from serving.text.python_terms import Terminology

    return Terminology(dict(entries), languages)
