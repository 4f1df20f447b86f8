"""JSON, JSON Lines and Parquet: records that are flat or have a nested `translation`."""

import functools
import io
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from components.corpus.formats.columns import Choice, named_columns, positions, refuse_another_header, unclear
from components.corpus.formats.contents import ROWS_JUDGED, columns_of
from components.corpus.formats.header import Cells, header_choice
from components.corpus.formats.json_lists import documents, list_items, shallow_events
from components.corpus.formats.keyed import JOIN_THEM
from components.corpus.formats.layout import BY_LANGUAGE, Layout, by_language, checked, tables_to_read
from components.corpus.formats.reading import Context, Details, Reading, Row, in_context
from components.corpus.formats.table import table_rows
from components.corpus.streams import MAX_LINE_CHARACTERS
from model.errors import InputError
from serving.segments import PLURAL_FORMS, Sense
from serving.unpacking import MOST_NESTING, check_growth

type Numbered = Iterable[tuple[int, Any]]


def read_json(reading: Reading) -> Iterator[Row]:
    start = reading.stream.head(reading.encoding, MAX_LINE_CHARACTERS).lstrip()
    first, _, rest = start.partition("\n")
    try:
        is_one_a_line = bool(rest.strip()) and json.loads(first) is not None
    except (ValueError, RecursionError):
        is_one_a_line = False
    if is_one_a_line or not start:
        return _rows(reading, _lines(reading))
    return _document_rows(reading, start.startswith("["))


def read_parquet(reading: Reading) -> Iterator[Row]:
    with reading.stream.seekable() as opened:
        try:
            file = pq.ParquetFile(opened)
            size = opened.seek(0, io.SEEK_END)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_growth(str(reading.stream), size, sum(group.total_byte_size + group.num_rows for group in groups))
            yield from _rows(reading, enumerate(_parquet_records(str(reading.stream), file, size), 1))
        except pa.ArrowException as error:
            raise InputError(
                f"{reading.stream}: this is no readable Parquet ({error}). Check that it is whole."
            ) from None


def _parquet_records(name: str, file: pq.ParquetFile, size: int) -> Iterator[dict]:
    unpacked = 0
    for batch in file.iter_batches(256, use_threads=False):
        check_growth(name, size, unpacked := unpacked + batch.nbytes)  # One value may stand for millions.
        yield from batch.to_pylist()


def _lines(reading: Reading) -> Numbered:
    for number, line in enumerate(reading.stream.lines(reading.encoding), 1):
        try:
            if line.count("[") + line.count("{") > MOST_NESTING:
                list(shallow_events([line], f"{reading.stream}:{number}"))
            if line.strip():
                yield number, json.loads(line)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(
                f"{reading.stream}:{number}: this is not JSON ({error}). Put one record on a line."
            ) from None


def _document_rows(reading: Reading, is_one_list: bool) -> Iterator[Row]:
    """Reads the records of every list, and those lists of cells that are tables of the pair. It counts the rest."""
    if is_one_list:
        yield from _rows(reading, enumerate((item for _, item in list_items(reading) if item != []), 1))
        return
    openings, keys, has_records = dict[str, list[Cells]](), set[tuple[str, ...]](), False
    for name, item in list_items(reading):
        has_records |= isinstance(item, dict)
        if isinstance(item, dict) and len(keys) < ROWS_JUDGED:
            keys.add(tuple(_flattened(item)))
        elif isinstance(item, list) and len(first := openings.setdefault(name, [])) < ROWS_JUDGED:
            first.append((len(first) + 1, [cell if isinstance(cell, str) else str(cell) for cell in item]))
    names_sides = any(named_columns(reading, names, str(reading.stream)) for names in keys)
    tables = tables_to_read(reading, openings, needs_one=not has_records)
    if not tables and not has_records:
        yield from _rows(reading, enumerate(documents(reading), 1))
        return
    if has_records and (names_sides or not tables):
        yield from _rows(reading, enumerate((item for _, item in list_items(reading) if isinstance(item, dict)), 1))
    for name, items in itertools.groupby(list_items(reading), lambda named: named[0]):
        numbered = enumerate((item for _, item in items), 1)
        if name in tables:
            yield from _table_rows(reading, name, numbered)
        elif unread := [n for n, item in numbered if not (isinstance(item, dict) and (names_sides or not tables))]:
            reading.layouts.append(f"{name}: not read, since it shows no source and target.")
            yield from (Row(number, left_out="other_lists") for number in unread)


def _table_rows(reading: Reading, name: str, numbered: Numbered) -> Iterator[Row]:
    lists = ((number, _as(list, record, f"{name}:{number}")) for number, record in numbered)
    return table_rows(reading, name, ((number, [_text(cell, name, number) for cell in row]) for number, row in lists))


def _rows(reading: Reading, numbered: Numbered) -> Iterator[Row]:
    name, records = str(reading.stream), iter(numbered)
    first = list(itertools.islice(records, ROWS_JUDGED))
    if first and isinstance(first[0][1], list):
        yield from _table_rows(reading, name, itertools.chain(first, records))
        return

    samples, split = dict[tuple[str, ...], list[list[str]]](), _sense_splitter(reading)
    for fields, _ in (split(record) for _, record in first if isinstance(record, dict)):
        cells = ["" if value is None or isinstance(value, dict | list) else str(value) for value in fields.values()]
        samples.setdefault(tuple(fields), []).append(cells)
    matcher, choices = reading.matcher(), dict[tuple[str, ...], Choice | None]()
    for number, record in itertools.chain(first, records):
        fields, said = split(_as(dict, record, f"{name}:{number}"))
        if (keys := tuple(fields)) not in choices:
            choices[keys] = _choice(reading, keys, samples.get(keys, []), f"{name}:{number}")
        if (choice := choices[keys]) and max(choice.source, choice.target) < len(keys):
            read = (choice.source, choice.target, *(choice.tags or ()))
            cells = [_text(value, name, number) if index in read else "" for index, value in enumerate(fields.values())]
            row = choice.row(number, cells, matcher)
            if reading.holds_terms:
                details = Details(keys, list(map(_detail, fields.values())), (choice.source, choice.target))
                yield in_context(row, _context(said, name, number)._replace(details=details))
            else:
                yield in_context(row, _context(said, name, number)) if said else row
        else:
            yield Row(number, left_out="other_languages")
    if choices and not any(choices.values()):
        keys = tuple(dict.fromkeys(key for known_keys in choices for key in known_keys))
        if len(first) > 1 or len(keys) < 3:
            refuse_another_header(reading, keys, name)
        error = unclear(name, "no two keys name the source and the target", keys)
        raise (
            InputError(f"{error} Or does it hold one language's texts by key? {JOIN_THEM}")
            if len(first) == 1
            else error
        )
    matcher.require_a_match()


def _sense_splitter(reading: Reading) -> Callable[[dict], tuple[dict[str, Any], dict[str, Any]]]:
    """Returns what divides a record into the fields that may be its sides, and those that give its sense."""

    @functools.cache
    def name_the_sides(keys: tuple[str, ...]) -> bool:
        if any(isinstance(column, int) for column in reading.columns or ()):
            return False
        try:
            return bool(named_columns(reading, keys, ""))
        except InputError:  # Several fit, and their contents will tell.
            return True

    def split(record: dict) -> tuple[dict[str, Any], dict[str, Any]]:
        fields = _flattened(record)
        if said := {key: record[key] for key in Sense._fields if key in record}:
            others = {key: value for key, value in fields.items() if key not in said}
            if name_the_sides(tuple(others)):
                return others, said
        return fields, {}

    return split


def _context(said: dict[str, Any], name: str, number: int) -> Context:
    """Some data sets list the sentences around a pair as its `context`, and those are no name for its use."""
    context, form = said.get("context"), said.get("plural_form") or ""
    if form and form not in PLURAL_FORMS:
        raise InputError(
            f"{name}:{number}: its plural_form is {str(form)[:30]!r}. Give one of {', '.join(PLURAL_FORMS)}, or none."
        )
    context = "" if isinstance(context, dict | list) else _text(context, name, number)
    return Context(context, Sense(context, form))


def _choice(reading: Reading, keys: tuple[str, ...], sample: list[list[str]], where: str) -> Choice | None:
    """Returns the fields to read of the records that have these keys."""
    is_by_position = reading.columns and all(type(column) is int and column <= len(keys) for column in reading.columns)
    if choice := positions(reading) if is_by_position else header_choice(reading, keys, sample, where):
        layout = checked(reading, choice, keys, sample, where)
    else:
        choice = None if reading.columns else by_language(columns := columns_of(sample, len(keys), reading.languages))
        if not choice or len(sample) < 2 or not (layout := Layout(choice, BY_LANGUAGE, columns, keys)).is_confirmed:
            return None
    reading.layouts.extend([f"{where}: {layout}"] * bool(sample))
    return layout.choice


def _flattened(record: dict) -> dict[str, Any]:
    """Returns a record's nested translation if it has one, or else the record itself.

    A `source` beside a nested translation says where the text came from, and is not a side.
    """
    nested = record.get("translation") or record.get("translations")
    if isinstance(nested, list) and all(isinstance(entry, tuple) for entry in nested):  # A Parquet map.
        nested = dict(nested)
    if not isinstance(nested, dict):
        return record
    if all(isinstance(nested.get(key), list) for key in ("language", "translation")):
        return dict(zip(map(str, nested["language"]), nested["translation"], strict=False))
    return nested


def _detail(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def _as[T](kind: type[T], record: Any, where: str) -> T:
    if not isinstance(record, kind):
        raise InputError(f'{where}: expected a record like the others, such as {{"en": "Yes.", "de": "Ja."}}.')
    return record


def _text(value: Any, name: str, number: int) -> str:
    try:
        if isinstance(value, dict | list):
            raise ValueError("it is a list or a mapping")
        text = "" if value is None or value != value else value.decode() if isinstance(value, bytes) else str(value)
        text.encode()  # JSON can spell half a character.
    except ValueError as error:
        raise InputError(
            f"{name}:{number}: a side of this record is not text ({error}). Correct or remove it."
        ) from None
    return text
