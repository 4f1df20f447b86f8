"""gettext catalogues: PO files, and the MO files that they are compiled to."""

import re
import struct
from collections.abc import Iterable, Iterator

import polib

from components.corpus.cleaning.placeholders import differ_in_pair
from components.corpus.formats.reading import ONLY_FOR_THE_MEMORY, Context, Reading, Row, in_context, translated
from components.corpus.streams import MAX_WHOLE_CHARACTERS
from model.errors import InputError
from serving.documents.plural_forms import PluralForms
from serving.documents.po_syntax import Message, Parser, header_fields
from serving.segments import Sense

_DECLARED = re.compile(r'(?m)(?:.*+\n)*?(?!#)[^\n]*?Content-Type:[^"\n]*charset=([\w.-]+)')
_HEADER_WITHIN_BYTES = 2**20
_NO_LANGUAGE = {"c", "posix", "language", "ll", "ll_cc"}  # Tools and templates write these.


class Catalogue:
    """The messages of one file, with what its header says about them."""

    def __init__(self, messages: Iterable[Message], reading: Reading) -> None:
        messages = list(messages)
        self.messages, fields = [message for message in messages if not message.is_header], header_fields(messages)
        labels = (fields.get(name, "") for name in ("x-source-language", "language"))
        self.languages = tuple("" if label.lower().partition(".")[0] in _NO_LANGUAGE else label for label in labels)
        wanted = reading.languages.target if reading.languages else ""
        self._forms = PluralForms(fields.get("plural-forms", ""), self.languages[1], wanted)

    def forms(self, message: Message) -> Iterator[tuple[bool, Row, Sense]]:
        """Yields whether each of a message's translations is one of the plural, with its row and its sense."""
        categories = [""] if message.plural is None else self._forms.categories(len(message.translations))
        for form, text in enumerate(message.translations):
            is_plural = message.plural is not None and self._forms.translates_plural(form)
            source = message.plural or "" if is_plural else message.msgid
            row = translated(message.line, source, text)._replace(source=source)
            if message.is_obsolete:
                row = row._replace(left_out="obsolete")
            elif message.is_fuzzy:
                row = row._replace(left_out="fuzzy")
            elif not message.translations[0]:  # gettext then uses none of the forms.
                row = row._replace(left_out="no_translation")
            elif message.plural is not None and not row.left_out and _fits_no_source(row, self._forms.numbers(form)):
                row = row._replace(left_out=ONLY_FOR_THE_MEMORY)
            yield is_plural, row, Sense(message.context or "", categories[form])


def _fits_no_source(row: Row, numbers: list[int]) -> bool:
    """Whether no number has this form, or it is for so few that it may spell them out, as Arabic does for two."""
    return not numbers or ((len(numbers) <= 2 or 1 in numbers) and differ_in_pair(row.source, row.target))


def read_po(reading: Reading) -> Iterator[Row]:
    return _rows(reading, po_catalogue(reading))


def read_mo(reading: Reading) -> Iterator[Row]:
    return _rows(reading, mo_catalogue(reading))


def _rows(reading: Reading, catalogue: Catalogue) -> Iterator[Row]:
    matcher = reading.matcher()
    order = matcher.pick(catalogue.languages)
    matcher.require_a_match()
    for message in catalogue.messages:
        for _, row, sense in catalogue.forms(message):
            if order != (0, 1):  # The forms are then those of the source's language.
                row, sense = row._replace(source=row.target, target=row.source), Sense(sense.context)
            yield in_context(row, Context(sense.context, sense, details=reading.flags(",".join(message.flags))))


def po_catalogue(reading: Reading) -> Catalogue:
    stream = reading.stream
    encoding = stream.declared_encoding(reading.encoding, _DECLARED, _HEADER_WITHIN_BYTES)
    of_escapes = "utf-8" if encoding.lower().startswith("utf") or stream.has_byte_order_mark() else encoding
    return Catalogue(Parser(str(stream), stream.whole(encoding), of_escapes).messages(), reading)


def mo_catalogue(reading: Reading) -> Catalogue:
    with reading.stream.seekable() as file:
        content = file.read(MAX_WHOLE_CHARACTERS)
    try:
        if not content.endswith(b"\0"):
            raise ValueError("it is cut short")
        compiled = polib.mofile(content)
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise InputError(f"{reading.stream}: this is no readable MO file ({error}). Give its PO file.") from None
    header = "\n".join(f"{name}: {value}" for name, value in compiled.metadata.items())
    messages = [Message(0, None, "", None, [header])]
    for number, entry in enumerate(compiled, 1):
        forms = [text for _, text in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
        messages.append(Message(number, entry.msgctxt, entry.msgid, entry.msgid_plural or None, forms))
    return Catalogue(messages, reading)
