"""Checks the segments that a user gives as JSON or in Python."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from model.errors import InputError
from serving.glossary import MAX_SEGMENT_TERMS, fault_in
from serving.segments import MOST_CONTEXT_BYTES, PLURAL_FORMS, Segment
from serving.settings import MAX_TEXT_BYTES

_EXAMPLE = '{"text": "Open", "context": "verb"}'
_MOST_BYTES = {"text": MAX_TEXT_BYTES, "context": MOST_CONTEXT_BYTES, "plural_form": MOST_CONTEXT_BYTES}


def segments_in(lines: Iterable[str], name: str) -> Iterator[Segment]:
    """Yields a segment for each line. A blank line is one without text, so that the output keeps in step."""
    for number, line in enumerate(lines, 1):
        try:
            fields = json.loads(line) if line.strip() else {"text": ""}
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too long or nested too deep")
            raise InputError(f"{name}:{number}: this is not JSON ({cause}). Put one object on a line.") from None
        yield segment_of(fields, f"{name}:{number}")


def segment_of(fields: Any, where: str) -> Segment:
    """Raises `InputError` unless these are the fields of a segment. An optional one may be null."""
    if not isinstance(fields, Mapping) or fields.get("text") is None:
        raise InputError(f"{where}: a segment is an object with a `text`, such as {_EXAMPLE}.")
    if unknown := [str(name)[:30] for name in fields if name not in Segment._fields]:
        raise InputError(f"{where}: {unknown[0]!r} is no field of a segment. These are: {', '.join(Segment._fields)}.")
    segment = Segment(*(_text(fields.get(name), name, where) for name in _MOST_BYTES))  # type: ignore[arg-type]
    if segment.plural_form not in ("", *PLURAL_FORMS):
        raise InputError(
            f"{where}: its plural_form is {segment.plural_form[:30]!r}. Give one of {', '.join(PLURAL_FORMS)}, or none."
        )
    return segment._replace(terms=_terms(fields.get("terms") or {}, where))


def _terms(terms: Any, where: str) -> dict[str, str]:
    if not isinstance(terms, Mapping) or not all(isinstance(side, str) for pair in terms.items() for side in pair):
        raise InputError(f'{where}: its terms are not an object of strings, such as {{"page": "Seite"}}.')
    if len(terms) > MAX_SEGMENT_TERMS:
        raise InputError(f"{where}: it has over {MAX_SEGMENT_TERMS} terms. List them in decoding.glossary instead.")
    for term, translation in terms.items():
        if fault := fault_in(term):
            raise InputError(f"{where}: the term {term[:30]!r} cannot be used, since {fault}. Correct or remove it.")
        if fault := fault_in(translation):
            raise InputError(f"{where}: the translation of {term[:30]!r} cannot be used, since {fault}. Correct it.")
    return dict(terms)


def _text(value: Any, name: str, where: str) -> str:
    if not isinstance(value, str | None):
        raise InputError(f"{where}: its {name} is not a string. Put it in quotation marks.")
    try:
        size = len((value or "").encode())
    except UnicodeError:
        raise InputError(f"{where}: its {name} has half a character. Correct or remove it.") from None
    if size > _MOST_BYTES[name]:
        raise InputError(f"{where}: its {name} is over {_MOST_BYTES[name]:,} bytes. Shorten it.")
    return value or ""
