"""JSON, JSON Lines and Parquet: records that are flat or have a nested `translation`."""

import io
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

import ijson
import pyarrow as pa
import pyarrow.parquet as pq

from components.corpus.formats.columns import Choice, named_columns, positions, refuse_another_header, unclear
from components.corpus.formats.reading import Reading, Row
from components.corpus.formats.table import table_rows
from components.corpus.streams import MAX_LINE_CHARACTERS
from components.corpus.unpacking import MOST_NESTING, BlockReader, check_growth
from model.errors import InputError

type Numbered = Iterable[tuple[int, Any]]


def read_json(reading: Reading) -> Iterator[Row]:
    start = reading.stream.head(reading.encoding, MAX_LINE_CHARACTERS).lstrip()
    first, _, rest = start.partition("\n")
    try:
        is_one_a_line = bool(rest.strip()) and json.loads(first) is not None
    except (ValueError, RecursionError):
        is_one_a_line = False
    return _rows(reading, _lines(reading) if is_one_a_line else _items(reading)) if start else iter(())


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
            if line.strip():
                yield number, json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{reading.stream}:{number}: this is not JSON ({error}). Put one record on a line."
            ) from None


def _items(reading: Reading) -> Numbered:
    """The items of the outermost list, wherever that is, or else the documents themselves."""

    def shallow_events() -> Iterator[tuple[str, Any]]:
        """Checked before ijson gives each its path: a block of brackets would have gigabytes of them."""
        depth, file = 0, BlockReader(block.encode() for block in reading.stream.blocks(reading.encoding))
        for event in ijson.basic_parse(file, multiple_values=True):
            depth += event[0].startswith("start_") - event[0].startswith("end_")
            if depth > MOST_NESTING:
                raise InputError(f"{reading.stream}: it is nested over {MOST_NESTING} deep. Give a list of records.")
            yield event

    try:
        first = itertools.islice(ijson.parse(shallow_events()), 1_000)
        lists = (prefix for prefix, kind, _ in first if kind in ("start_map", "start_array"))
        prefix = next((each for each in lists if each.rpartition(".")[2] == "item"), "")
        items = ijson.items(ijson.parse(shallow_events()), prefix)
        yield from ((number, item) for number, item in enumerate(items, 1) if item != [])
    except (ijson.JSONError, UnicodeError) as error:
        cause = " ".join(str(error).split())[:160]
        raise InputError(f"{reading.stream}: this is not JSON ({cause}). Check that it is whole.") from None


def _rows(reading: Reading, numbered: Numbered) -> Iterator[Row]:
    name, records = str(reading.stream), iter(numbered)
    first = list(itertools.islice(records, 1))
    if first and isinstance(first[0][1], list):
        lists = ((n, _as(list, each, f"{name}:{n}")) for n, each in itertools.chain(first, records))
        yield from table_rows(reading, name, ((n, [_text(each, name, n) for each in cells]) for n, cells in lists))
        return

    matcher, choices = reading.matcher(), dict[tuple[str, ...], Choice | None]()
    for number, record in itertools.chain(first, records):
        fields = _flattened(_as(dict, record, f"{name}:{number}"))
        if (keys := tuple(fields)) not in choices:
            by_position = reading.columns and all(type(each) is int and each <= len(keys) for each in reading.columns)
            choices[keys] = positions(reading) if by_position else named_columns(reading, keys, f"{name}:{number}")
        if (choice := choices[keys]) and max(choice.source, choice.target) < len(keys):
            read = (choice.source, choice.target, *(choice.tags or ()))
            cells = [_text(value, name, number) if place in read else "" for place, value in enumerate(fields.values())]
            yield choice.row(number, cells, matcher)
        else:
            yield Row(number, left_out="other_languages")
    if choices and not any(choices.values()):
        keys = tuple(dict.fromkeys(key for each in choices for key in each))
        refuse_another_header(reading, keys, name)
        raise unclear(name, "no two keys name the source and the target", keys)
    matcher.require_a_match()


def _flattened(record: dict) -> dict[str, Any]:
    """The nested translation alone, if there is one: a `source` beside it is where the text came from."""
    nested = record.get("translation") or record.get("translations")
    if isinstance(nested, list) and all(isinstance(each, tuple) for each in nested):  # A Parquet map.
        nested = dict(nested)
    if not isinstance(nested, dict):
        return record
    if all(isinstance(nested.get(key), list) for key in ("language", "translation")):
        return dict(zip(map(str, nested["language"]), nested["translation"], strict=False))
    return nested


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
