"""Wordfast's translation memories, which are tab-separated text."""

import re
from collections.abc import Iterator

from components.corpus.formats.reading import MACHINE_USER, Reading, Row, translated
from model.errors import InputError

HEADER = re.compile(r"%[^\t\n]*\t%[^\t\n]*\t%[^\t\n]*\t%[^\t\n]*\t%")
_FIELDS = 7  # Date, user, counter, and a language and a text for each side. Attributes may follow.
_CHARACTER = re.compile(r"&'([0-9A-Fa-f]{2});")  # By its code in Windows-1252.
_TAG = re.compile(r"&t([^;&\s]{1,3});")


def read_wordfast(reading: Reading) -> Iterator[Row]:
    matcher = reading.matcher()
    for number, line in enumerate(reading.stream.table_lines(reading.encoding), 1):
        if not line.strip() or HEADER.match(line):
            continue
        if len(fields := line.split("\t")) < _FIELDS:
            raise InputError(
                f"{reading.stream}:{number}: a Wordfast unit has {_FIELDS} fields, and this has {len(fields)}. "
                "Check that the file is whole."
            )
        if not (order := matcher.pick((fields[3], fields[5]))):
            yield Row(number, left_out="other_languages")
            continue
        tags: dict[str, int] = {}
        row = translated(number, *(_text(fields[4 + 2 * side], tags) for side in order))
        if not row.left_out and fields[0].startswith("x"):  # Wordfast marks a deleted unit in its date.
            row = row._replace(left_out="obsolete")
        yield row._replace(left_out=row.left_out or ("unapproved" if fields[1] == MACHINE_USER else None))
    matcher.require_a_match()


def _text(field: str, tags: dict[str, int]) -> str:
    """tags: the number of each of the unit's tags so far."""
    text = _TAG.sub(lambda tag: f"{{{tags.setdefault(tag[1], len(tags) + 1)}}}", field)
    return _CHARACTER.sub(lambda code: bytes.fromhex(code[1]).decode("cp1252", "replace"), text)
