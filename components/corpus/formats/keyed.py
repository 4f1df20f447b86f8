"""Joins two files that each have one language's texts, by their keys."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from components.corpus.cleaning.language import LanguageGuess
from components.corpus.formats import po, resources, xliff
from components.corpus.formats.contents import FEWEST_ROWS_TO_REFUSE, ROWS_JUDGED, Column, Kind, is_key
from components.corpus.formats.markup import root_name
from components.corpus.formats.reading import Context, Reading, Row, in_context, translated
from components.corpus.formats.resources import Text, Texts
from components.corpus.streams import Stream
from model.errors import InputError

JOIN_THEM = "Give it with the other language's file, as {source: FILE, target: FILE} or in one folder."
_PLURALS = ("zero", "two", "few", "many")  # Where the source has only `one` and `other`, these translate `other`.


def _gettext_texts(reading: Reading) -> Iterator[Text]:
    is_compiled = reading.stream.plain_name.suffix.lower() == ".mo"
    catalogue = (po.mo_catalogue if is_compiled else po.po_catalogue)(reading)
    # A template, or the catalogue of the language that the program is written in, has its texts as msgids.
    is_template = not any(text for message in catalogue.messages for text in message.translations)
    for message in catalogue.messages:
        for is_plural, row, sense in catalogue.forms(message):
            key = f"{message.context or ''}\4{message.msgid}{'\4' * is_plural}"
            if is_template and not is_key(row.source):
                yield Text(key, row.source, row.line, sense=sense)
            else:
                yield Text(key, row.target, row.line, None if row.left_out == "no_translation" else row.left_out, sense)


def _xliff_texts(reading: Reading) -> Iterator[Text]:
    segments, seen = list(xliff.segments(reading)), Counter[str]()
    is_monolingual = not any(segment.row.target for segment in segments)
    by_source = Column((segment.row.source for segment in segments[:ROWS_JUDGED]), None).holds_no_words
    for row, _, (unit, sense, *_) in segments:
        key = row.source if by_source else unit
        seen[key] += 1
        if is_monolingual:
            yield Text(f"{key} {seen[key]}", "" if by_source else row.source.strip(), row.line, sense=sense)
        else:
            yield Text(f"{key} {seen[key]}", row.target.strip(), row.line, row.left_out, sense)


ONE_LANGUAGE: dict[str, Texts] = {
    **dict.fromkeys((".json", ".arb"), resources.json_texts),
    **dict.fromkeys((".yaml", ".yml"), resources.yaml_texts),
    **dict.fromkeys((".resx", ".resw"), resources.resx_texts),
    ".strings": resources.apple_texts,
    ".properties": resources.properties_texts,
}
ONE_OR_TWO_LANGUAGES: dict[str, Texts] = {
    **dict.fromkeys((".po", ".pot", ".mo"), _gettext_texts),
    **dict.fromkeys((".xlf", ".xliff"), _xliff_texts),
}


def texts_reader(stream: Stream, encoding: str) -> Texts | None:
    """Returns what reads the keys and texts of this file, if it is of a format that has them."""
    if (suffix := stream.plain_name.suffix.lower()) == ".xml":
        return resources.android_texts if root_name(stream.head(encoding, 2**16)) == "resources" else None
    return (ONE_LANGUAGE | ONE_OR_TWO_LANGUAGES).get(suffix)


def read_keyed(reading: Reading) -> Iterator[Row]:
    """Yields a row for each text of the target's file, and for each of the source's that has no translation."""
    sources, targets = (_texts(replace(reading, streams=(stream,))) for stream in reading.streams)
    by_key = {text.key: text for text in sources}  # As for the program itself, the last of a key counts.
    name, unused = " and ".join(map(str, reading.streams)), dict.fromkeys(by_key)
    if by_key and targets and not any(text.key in by_key for text in targets):
        raise InputError(f"{name} share no key. Give the same file of two languages.")
    reading.layouts.append(f"{name}: the first is the source and the second the target, joined by key.")
    last = {text.key: text for text in targets}
    for target in targets:
        source = by_key.get(target.key) or by_key.get(_as_other(target.key))
        unused.pop(target.key, None)
        if not source:
            yield Row(target.line, left_out="no_source")
        elif last[target.key] is not target and not target.key.endswith("\4"):
            yield Row(target.line, left_out="repeated_key")
        else:
            row = translated(target.line, source.text, target.text)
            row = row._replace(left_out=target.left_out or source.left_out or row.left_out)
            yield in_context(row, Context(target.key, target.sense))
    yield from (Row(by_key[key].line, left_out=by_key[key].left_out or "no_translation") for key in unused)


def _texts(reading: Reading) -> list[Text]:
    reader = texts_reader(reading.stream, reading.encoding)
    assert reader is not None
    texts = list(reader(reading))
    for text in texts:
        if not text.text.isascii() and any("\ud800" <= character <= "\udfff" for character in text.text):
            raise InputError(f"{reading.stream}: the text of {text.key!r} has half a character. Correct or remove it.")
    return texts


def _as_other(key: str) -> str:
    plural = next((plural for plural in _PLURALS if key.endswith(plural) and key[: -len(plural)][-1:] in " ._"), None)
    return key.removesuffix(plural) + "other" if plural else key


def refuse_one_language(reading: Reading) -> Iterator[Row]:
    raise InputError(f"{reading.stream}: it holds keys and the texts of one language. {JOIN_THEM}")


def checked_sides(reading: Reading, rows: Iterator[Row]) -> Iterator[Row]:
    """Yields the rows of a catalogue, once their first ones show that each side is text in its language."""
    first = list(itertools.islice(rows, 5 * ROWS_JUDGED))
    pairs = [row for row in first if not row.left_out][:ROWS_JUDGED]
    sides = [Column((row[side] for row in pairs), reading.languages) for side in (1, 2)]  # type: ignore[misc]
    name, kinds = " and ".join(map(str, reading.streams)), {side.kind for side in sides}
    if Kind.TEXT in kinds and kinds & {Kind.KEYS, Kind.NUMBERS} and len(pairs) >= FEWEST_ROWS_TO_REFUSE - 1:
        example = next(side.filled[0] for side in sides if side.holds_no_words)
        raise InputError(f"{name}:{pairs[0].line}: its sources are keys, such as {example[:60]!r}. {JOIN_THEM}")
    for side, column in enumerate(sides):
        if reading.languages and column.as_sides[side] == LanguageGuess.FOREIGN:
            wanted = (reading.languages.source, reading.languages.target)[side]
            advice = JOIN_THEM if len(reading.streams) == 1 else "Check the languages that you gave."
            raise InputError(f"{name}: texts such as {column.filled[0][:60]!r} are not in {wanted}. {advice}")
    yield from itertools.chain(first, rows)
