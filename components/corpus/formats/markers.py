"""The markers that tools write in the place of a translation, or before one that nobody has approved."""

import re

from components.corpus.formats.reading import Row, context_of, in_context

_MISSING = (
    r"not[ _-]?(?:yet[ _-])?translated|untranslated|no[ _-]translation|(?:needs?|missing)[ _-]translation|missing"
    r"|translation[ _-](?:missing|needed|pending)|translate(?:[ _-]me)?|to[ _-]?(?:be[ _-]translated|translate)"
    r"|todo|tbd|tbt|fixme"
)
_DRAFT = r"review|needs[ _-]review|suggestion|draft|fuzzy|mt|machine[ _-]translat(?:ed|ion)"
_TOOL = r"(?:\w+: ?|string_)?"
_MARKER = re.compile(
    rf"(?i:(?:\[+|<<|__|!!+|\*\*\*|##+|@@)\s?{_TOOL}(?:(?P<missing>{_MISSING})|(?P<draft>{_DRAFT}))\s?"
    r"(?:\]+|>>|__|!!+|\*\*\*|##+|@@))\s*"
    r"|(?i:translation missing: [\w.-]+$|\[missing .* translation\]$)"  # Rails, and i18n-js.
    r"|(?P<bare>TODO|TBD|FIXME|UNTRANSLATED|NOT[ _]TRANSLATED|MISSING[ _]TRANSLATION)(?:$|: )"
)
_FEWEST_FOR_A_BARE_MARKER = 13  # `TODO` may be the translation of a shorter source.


def without_marker(row: Row) -> Row:
    """Returns the row as left out if its target has a marker. A draft keeps its text, without the marker."""
    if row.left_out or not (marker := _MARKER.match(target := row.target.lstrip())):
        return row
    source, word = row.source.strip(), marker["bare"] or marker["missing"] or marker["draft"] or marker[0]
    if marker["bare"]:
        is_translation = len(source) < _FEWEST_FOR_A_BARE_MARKER and not source.isascii()
    else:  # `[Entwurf]` is a source whose translation is `[Draft]`.
        is_translation = not source[:1].isalnum() and ":" not in marker[0] and source[:1] not in "%{$<&\"'"
    if is_translation or word.casefold() in source.casefold():
        return row
    if marker["draft"] and (rest := target[marker.end() :]):
        return in_context(Row(row.line, row.source, rest, "unapproved"), context_of(row)._replace(written=None))
    return Row(row.line, left_out="no_translation")
