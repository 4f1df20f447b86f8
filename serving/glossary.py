"""What a glossary says about each of its terms. Imports no TensorFlow."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Literal

MAX_TERMS = 10_000
MAX_TERM_CHARACTERS = 200
MAX_SEGMENT_TERMS = 500  # Of those that come with one segment.
CONTROL_CHARACTERS = r"\x00-\x1f\x7f-\x9f" + "\u2028\u2029"  # The inside of a pattern's class.

type PartOfSpeech = Literal["", "noun", "verb", "other"]


@dataclass(frozen=True)
class Entry:
    """How a term is translated. One that must not be translated has itself as its target."""

    target: str = ""  # Empty if the glossary only forbids translations.
    part_of_speech: PartOfSpeech = ""
    exact_case: bool = False  # The term is found only in its own case, and its target keeps its own.
    admitted: tuple[str, ...] = ()  # Other translations that will do.
    forbidden: tuple[str, ...] = ()


# By term, its entries or, if there is no more to say, its translation. A segment's terms are of the second kind.
type Glossary = Mapping[str, str | tuple[Entry, ...]]


def entries_of(glossary: Glossary) -> Iterator[tuple[str, Entry]]:
    """Yields each term with each of its entries."""
    for term, entries in glossary.items():
        for entry in (Entry(entries),) if isinstance(entries, str) else entries:
            yield term, entry


def as_json(glossary: Glossary) -> dict[str, str | list[dict]]:
    """Returns the glossary as plain values, of which stored digests are made."""
    return {
        term: entries if isinstance(entries, str) else list(map(asdict, entries)) for term, entries in glossary.items()
    }


def fault_in(term: str) -> str | None:
    """Returns why this text can be neither a term nor a term's translation, if there is a reason."""
    if not term.strip():
        return "it is empty"
    if len(term) > MAX_TERM_CHARACTERS:
        return f"it is over {MAX_TERM_CHARACTERS} characters long"
    if re.search(f"[{CONTROL_CHARACTERS}]", term):
        return "it has a line break, a tab or another control character"
    return "it has half a character" if re.search("[\ud800-\udfff]", term) else None
