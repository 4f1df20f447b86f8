"""What every format is given: a file, and a model to ask."""

import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from charset_normalizer.utils import identify_sig_or_bom

from model.errors import InputError
from serving import client
from serving.documents import long_texts
from serving.segments import DRAFT, MOST_CONTEXT_BYTES, Segment, Sense
from serving.settings import MAX_TEXT_BYTES, Languages, primary_language

log = logging.getLogger("transloom")

OUTCOMES = ("copied", "from_memory", "drafted", "translated", "skipped")
COPIED, FROM_MEMORY, DRAFTED, TRANSLATED, SKIPPED = OUTCOMES
DRAFT_NOTE = "Draft: the memory has this translation for another context, plural form or number, or has several."
UNSURE_SHARE, SURE_FROM = 0.1, 0.5  # Of the machine's translations, this share is marked, unless they are so sure.
_OF_ORIGIN = {"copy": COPIED, "memory": FROM_MEMORY, DRAFT: DRAFTED, "model": TRANSLATED, "failed": SKIPPED}

type Rows = Sequence[Sequence[str]]


class Answer(NamedTuple):
    """A text's translation. One that was skipped is the text itself."""

    text: str
    outcome: str
    confidence: float = 1.0  # Also where the model is too old to tell.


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
    """

    name: str
    content: bytes
    model: client.Predictor
    languages: Languages | None = None
    encoding: str = "utf-8"
    columns_of: ColumnFinder = first_two_columns
    counts: Counter[str] = field(default_factory=Counter)
    marked_unsure: int = 0
    untranslated: list[str] = field(default_factory=list)  # The texts for which the model's search failed.

    def decoded(self) -> str:
        """Returns the text without its byte order mark, and with its line ends as they are."""
        marked, mark = identify_sig_or_bom(self.content)
        try:
            return self.content.decode(marked or self.encoding).removeprefix("\ufeff")
        except UnicodeError as error:
            line = self.content.count(b"\n", len(mark), getattr(error, "start", 0)) + 1
            raise self.error(line, f"this is not {marked or self.encoding} text", "Give its --encoding") from None

    def encoded(self, text: str) -> bytes:
        """Returns the text in the file's own encoding, with a byte order mark if it had one."""
        marked, mark = identify_sig_or_bom(self.content)
        try:
            return mark * (marked == "utf_8") + text.encode(marked or self.encoding)
        except UnicodeError:
            raise InputError(f"{self.name}: {self.encoding} cannot hold its translation. Save it as UTF-8.") from None

    def error(self, line: int, cause: str, fix: str = "Mend that line") -> InputError:
        return InputError(f"{self.name}:{line}: {cause}. {fix}.")

    def require_target(self, tag: str | None) -> None:
        """Raises `InputError` if the file says that its translations are in another language than the model's."""
        stated = re.match("[a-z]{2,3}(?![a-z])", (tag or "").lower())
        try:
            ours, theirs = (
                (self.languages and primary_language(self.languages.target)),
                stated and primary_language(stated[0]),
            )
        except ValueError:
            return  # A template has a placeholder there.
        if ours and theirs and ours != theirs and {ours, theirs} != {"nb", "no"}:
            raise InputError(
                f"{self.name}: it is a translation into {tag}, and this model writes {ours}. Leave it out."
            )

    def translate(self, texts: Sequence[str], senses: Sequence[Sense] = ()) -> list[Answer]:
        """Returns each text's answer, and counts them. senses: one for each text, if the format has any."""
        answers = self.ask(texts, senses)
        self.counts.update(answer.outcome for answer in answers)
        return answers

    def unsure_notes(self, confidences: Sequence[float]) -> list[str | None]:
        """Returns a note for each of the least sure entries, and None for the others. It counts them."""
        most = math.ceil(UNSURE_SHARE * sum(confidence < 1 for confidence in confidences))
        lowest = sorted(range(len(confidences)), key=confidences.__getitem__)[:most]
        chosen = {entry for entry in lowest if confidences[entry] < SURE_FROM}
        self.marked_unsure += len(chosen)
        return [
            f"Check this first: the machine's confidence is {confidence:.0%}." if entry in chosen else None
            for entry, confidence in enumerate(confidences)
        ]

    def ask(self, texts: Sequence[str], senses: Sequence[Sense] = ()) -> list[Answer]:
        """Does `translate` without counting. A long text, or one with control characters, is asked for in parts."""
        cut = {text: long_texts.cut(text) for text in dict.fromkeys(texts)}
        uses = list(zip(texts, map(_sendable, senses) if senses else [Sense()] * len(texts), strict=True))
        wanted, answers = list(dict.fromkeys((part, sense) for text, sense in uses for part in cut[text][::2])), {}
        if too_long := next((part for part, _ in wanted if len(part.encode()) > MAX_TEXT_BYTES), None):
            raise InputError(
                f"{self.name}: the text that begins {too_long[:40]!r} has over {MAX_TEXT_BYTES:,} bytes without a "
                "space or a sentence's end. Split it, or mark it as not to be translated."
            )
        segments = [Segment(part, *sense) for part, sense in wanted]
        for done, (use, answer) in enumerate(zip(wanted, self._answers(segments), strict=True), 1):
            answers[use] = answer._replace(text=long_texts.CONTROL.sub("", answer.text))
            if done % client.ROWS_PER_REQUEST == 0 or done == len(wanted):
                log.debug(self.name, extra={"progress": (done, len(wanted), "Text")})
        self.untranslated += dict.fromkeys(part for (part, _), answer in answers.items() if answer.outcome == SKIPPED)
        return [_joined(cut[text], [answers[part, sense] for part in cut[text][::2]]) for text, sense in uses]

    def require_translated(self) -> None:
        """Raises `InputError` if a text is still in the source language because the model found nothing for it."""
        if self.untranslated:
            raise InputError(
                f"{self.name}: the model found no translation for {len(self.untranslated):,} text(s), of which the "
                f"first begins {self.untranslated[0][:40]!r}. Translate these by hand."
            )

    def _answers(self, segments: list[Segment]) -> Iterable[Answer]:
        try:
            for row in client.segments(self.model, segments):
                yield Answer(row.translation, _OF_ORIGIN[row.origin], row.confidence)
        except client.MissingSignatureError:  # It fails on the first request, if at all.
            texts = [segment.text for segment in segments]
            for text, translation in zip(texts, client.translate(self.model, texts), strict=True):
                yield Answer(translation, TRANSLATED if any(map(str.isalpha, text)) else COPIED)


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


def line_end_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def with_line_feeds(text: str) -> tuple[str, str]:
    """Returns the text with LF for every line end, and its own line end. It is for formats in which CR alone is one."""
    return re.sub("\r\n?", "\n", text), "\r" if "\r" in text and "\n" not in text else line_end_of(text)
