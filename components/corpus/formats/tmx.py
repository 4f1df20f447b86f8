"""TMX 1.1 to 1.4."""

from collections.abc import Iterator

from components.corpus.formats.markup import children, text_of, units
from components.corpus.formats.reading import Reading, Row, translated

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read_tmx(reading: Reading) -> Iterator[Row]:
    matcher = reading.matcher()
    for unit in units(reading, {"tu"}):
        variants = children(unit, "tuv")
        if order := matcher.pick(tuple(each.get(_LANG) or each.get("lang") or "" for each in variants)):
            yield translated(unit.sourceline, *(text_of(variants[place].find("{*}seg")) for place in order))
        else:
            yield Row(unit.sourceline, left_out="other_languages")
    matcher.require_a_match()
