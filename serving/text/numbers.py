"""Writes each quantity as the target language does, for the model's translations and for the memory's alike.

A number that is well-formed in the source's language is a quantity, unless its shape or the words around it make it a
version, an address or a list. A unit or a currency settles that it is one.
"""

from collections.abc import Sequence

import tensorflow as tf

from serving.settings import Languages
from serving.text import markup, strings
from serving.text.number_formats import CURRENCY_CODE, NumberFormat, format_of
from serving.text.patterns import any_of
from serving.text.strings import Parts

_match, _replace = tf.strings.regex_full_match, tf.strings.regex_replace
_GROUP, _LAST_GROUP, _DECIMAL = "\x01", "\x02", "\x03"
_MOST_GROUPS = 8
_PARTS_BEFORE, _PARTS_AFTER = 9, 3  # Enough for a word, three numbers of its list and a tag.


def _words(listed: str) -> str:
    return f"(?i:{'|'.join(listed.split())})"


_CURRENCY = rf"(?:\p{{Sc}}|{CURRENCY_CODE})"
_UNIT = any_of(
    r"[%‰°℃℉×]|x\b|in\.|[元円원克米倍万亿億]|千克|毫[克升米]|公[斤里]|[美欧]元",
    _CURRENCY,
    any_of(
        "[kmcdµμn]?[gmlL]|[mµμn]?s|[kMG]?(?:Hz|Wh?|Pa|bps)|[kKMGT]i?B|mAh?|[km]?V|[hKt]|min|mol|dB|dpi|p[tx]|r?em",
        "lbs?|oz|ft|mi|mph|k?cal|IU|kr|zł|Kč|Ft|руб|[кмс]?[гмл]",
        _words(
            "euros? dollars? dólares pounds? francs? franken cents? pesos? yen yuan percent prozent times degrees? "
            "(?:kilo|milli|centi|micro|mega|giga)?(?:gram(?:me?)?|met(?:er|re)|lit(?:er|re)|byte|second|watt)s? "
            "inch(?:es)? feet miles? tons? tonnes? minutes? hours? days? weeks? months? years? pixels people "
            "thousand [mb]illions?"
        ),
    )
    + r"(?:\PL|$)",
)
_VERSION = _words(
    r"versions? versionen versión versão versione versie wersj\pL+ верси\pL+ sürüm v\.? ver\. releases? builds? "
    r"revisions? rev\. firmware upgraded? updated? patch kernel ip address "
    "python node java php ubuntu debian android windows linux ios macos"
)
_SECTION = _words(
    r"(?:sub)?sections? (?:sub)?chapters? paragraphs? clauses? articles? figures? fig\. tables? steps? "
    r"appendix rules? no\. nr\. doi abschnitt kapitel abbildung tabelle chapitre sección capítulo"
)
_PORTS = _words("ports? puertos? portas? porte poorten порт\\pL* ids rgba? colou?r farbe couleur")
_COUNTABLE = _words("pages lines rows columns items codes seiten zeilen spalten")  # With a colon, a count follows.
_POINT = _words("point position coordinates? pixel punkt koordinaten")
# These have a capital at the start of a sentence or label, and are no product's name.
_ORDINARY = _words(
    "a about above add after all amount and apply approx approximately are around at average balance below between buy "
    "by cost costs default dose drink each enter every for from give height in is just length max maximum min minimum "
    "mix multiply nearly of only or over pay plus price range rate rated rating save scale score send set size speed "
    "subtotal subtract sum take than the to total try under use value wait weight width with"
)
_LINKS = r"""(?:\s*[:#=("'\[,]|\s+(?i:e\.g\.|is|are|was|to|from|of|number|numbers|ist|sind|auf|est|sont))*"""
_EARLIER_ITEMS = r"\s*(?:\d[\d.,]*,?\s*(?:,|[-–/]|and|or|to|und|oder|bis|et|ou|y|e)\s*)*"
_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d)"
_WITH_POINTS, _WITH_COMMAS = r"[\d-]*\.[\d.-]*", r"\d+(?:,\d+)+"
_POINT_PAIR = r"[1-9]\d\d?(?:,[1-9]\d\d){1,2}"


def _following(words: str) -> str:
    return rf"(?:^|\PL){words}{_EARLIER_ITEMS}"


# A number without a unit stays as it is if it fits a row: the end of the text before it, itself, and what comes next.
_NOT_QUANTITIES = [
    (rf"(?:^|\PL)(?:{_VERSION}{_LINKS}|{_SECTION}){_EARLIER_ITEMS}|(?:版本|バージョン|버전|§)\s*", _WITH_POINTS, ""),
    (_following(f"(?:{_PORTS}{_LINKS}|{_COUNTABLE})"), _WITH_COMMAS, ""),
    (_following(_POINT + _LINKS), _POINT_PAIR, ""),
    (r"[(\[]", r"[1-9]\d\d(?:,[1-9]\d\d)+", r"[)\]]"),
    ("", rf"{_BYTE}(?:,{_BYTE}){{2,3}}|[1-9]00(?:,[1-9]00){{2,}}", ""),  # A colour, or a plain list.
    ("", rf"(?:{_BYTE}|\d\d?)(?:\.{_BYTE}){{3}}", ""),  # An IP address.
    ("", ".*/.*", ""),
    ("", _WITH_POINTS, r"\.[x*]|\s?(?i:[ap]\.?m|series|release|lts)\b"),  # 1.5.x, and a time.
    (r"(?:^|\n)[#\s]*", r"[1-9]\d?\.\d\d?", r"\.?\s+\p{Lu}"),  # A heading's number.
    (r"\w=|\pL-|[<>=~]=\s?", ".*", ""),  # Code, and `pre-1.5`.
]
_IN_CODE = rf"<(?:(?:{'|'.join(markup.CODE_ELEMENTS)})\b|\w+\s[^<>]*(?:translate\s*=\s*.?no|notranslate))[^<>]*>[^<]*"


def converted(parts: Parts, languages: Languages, own: Sequence[str] = ()) -> tf.Tensor:
    """Returns each part's text, string [parts], with the target's separators in the spans that are quantities.

    parts: rows that are cut at their spans. own: the user's patterns, whose matches always stay as they are.
    """
    source, target = format_of(languages.source), format_of(languages.target)
    if not source or not target or source == target:
        return parts.text
    is_number = (parts.rank % 2 == 1) & _match(parts.text, f"{source.number}(?:[-/]{source.number})?")
    if own:
        is_number &= ~_match(parts.text, any_of(*(f"(?:{pattern})" for pattern in own)))
    indices = strings.indices_where(is_number)
    spans = tf.gather(parts.text, indices)
    before = _neighbours(parts, indices, range(-_PARTS_BEFORE, 0))
    after = _neighbours(parts, indices, range(1, _PARTS_AFTER + 1))
    spans = tf.where(_is_quantity(before, spans, after), _rewritten(spans, source, target), spans)
    return tf.tensor_scatter_nd_update(parts.text, indices[:, None], spans)


def are_the_same(spans: tf.Tensor, translated: tf.Tensor) -> tf.Tensor:
    """Whether each span was at most converted, and not translated as a term is. Both are string [spans]."""
    return tf.equal(*(_replace(side, r"[.,'’\p{Z}]", "") for side in (spans, translated)))


def _neighbours(parts: Parts, indices: tf.Tensor, offsets: range) -> tf.Tensor:
    """Joins the parts of the same row at these offsets from each index, int32 [count]. Returns string [count]."""
    wanted = indices[:, None] + list(offsets)
    places = tf.clip_by_value(wanted, 0, tf.size(parts.text) - 1)
    is_in_row = (places == wanted) & (tf.gather(parts.owner, places) == tf.gather(parts.owner, indices)[:, None])
    return tf.strings.reduce_join(tf.where(is_in_row, tf.gather(parts.text, places), ""), 1)


def _is_quantity(before: tf.Tensor, spans: tf.Tensor, after: tf.Tensor) -> tf.Tensor:
    """All three are string [count]. Returns bool [count]."""
    is_code = _match(before, f"(?s).*{_IN_CODE}")
    before, after = (_replace(_replace(side, "<[^<>]*>", ""), r"\p{Z}|&nbsp;", " ") for side in (before, after))

    def fits(ending: str, shape: str, beginning: str = "") -> tf.Tensor:
        found = _match(spans, shape)
        found = found & _match(before, f"(?s).*(?:{ending})") if ending else found
        return found & _match(after, f"(?s)(?:{beginning}).*") if beginning else found

    stays = tf.reduce_any([fits(*row) for row in _NOT_QUANTITIES], 0)
    # After a name, `2.10` is a version. With three places it would be read as thousands, so that is never left.
    follows_a_name = fits(_following(r"[\pL\d.]*\p{Lu}(?:[\pL\d.]*[\pL\d+])?"), r"(?:\d+\.(?:\d\d?|\d{4,})-?)+")
    stays |= follows_a_name & ~fits(_following(_ORDINARY), ".*")
    has_unit = fits("", ".*", f"[ -]?{_UNIT}") | fits(f"{_CURRENCY} ?", ".*")
    is_after_a_stop = fits(r"[^\s(]", "[.,].*")  # As in `wait...5 s`.
    return (has_unit | ~stays) & ~is_code & ~is_after_a_stop


def _rewritten(spans: tf.Tensor, source: NumberFormat, target: NumberFormat) -> tf.Tensor:
    text = _replace(_replace(spans, f"[{source.groups}]", _GROUP), f"[{source.decimal}]", _DECIMAL)
    text = _replace(text, f"^{_DECIMAL}", f"0{_DECIMAL}")
    if source.group_size != target.group_size:
        text = _replace(_replace(text, rf"{_GROUP}(\d{{3}})([^\d{_GROUP}]|$)", rf"{_LAST_GROUP}\1\2"), _GROUP, "")
        for _ in range(_MOST_GROUPS):
            text = _replace(text, rf"(\d)(\d{{{target.group_size}}}{_LAST_GROUP})", rf"\1{_LAST_GROUP}\2")
    return _replace(_replace(text, f"[{_GROUP}{_LAST_GROUP}]", target.group), _DECIMAL, target.decimal)
