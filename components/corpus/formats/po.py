"""gettext PO files."""

import re
import tempfile
from collections.abc import Iterator

import polib

from components.corpus.formats.reading import Reading, Row, translated
from model.errors import InputError

_DECLARED = re.compile(r'(?s).*?Content-Type:[^"]*charset=([\w.-]+)')


def read_po(reading: Reading) -> Iterator[Row]:
    catalogue, matcher = _parsed(reading), reading.matcher()
    order = matcher.pick(tuple(catalogue.metadata.get(key, "").strip() for key in ("X-Source-Language", "Language")))
    matcher.require_a_match()
    for entry in catalogue:
        for form, text in sorted(entry.msgstr_plural.items()) or [(0, entry.msgstr)]:
            row = translated(entry.linenum or 1, entry.msgid_plural if form else entry.msgid, text)
            if entry.obsolete or entry.fuzzy:
                yield Row(row.line, left_out="obsolete" if entry.obsolete else "fuzzy")
            else:
                yield row if order == (0, 1) else row._replace(source=row.target, target=row.source)


def _parsed(reading: Reading) -> polib.POFile:
    stream = reading.stream
    # Given text, polib would split it at U+2028 too.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as copy:
        copy.write(stream.whole(stream.declared_encoding(reading.encoding, _DECLARED)))
        copy.flush()
        try:
            return polib.pofile(copy.name, encoding="utf-8")
        except (OSError, ValueError) as error:
            line = found[1] if (found := re.search(r"\(line (\d+)\)", str(error))) else 1
            raise InputError(f"{stream}:{line}: this is not PO syntax. `msgfmt --check` explains the fault.") from None
