"""Streams a JSON file, of which only one item of a list is in memory at a time."""

from collections.abc import Iterable, Iterator
from typing import Any

import ijson

from components.corpus.formats.reading import Reading
from components.corpus.streams import MAX_LINE_CHARACTERS
from model.errors import InputError
from serving.files import printable
from serving.unpacking import MOST_NESTING, BlockReader

LONGEST_VALUE = 6 * MAX_LINE_CHARACTERS  # As it is written, with an escape for each character.
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def shallow_events(blocks: Iterable[str], name: str) -> Iterator[tuple[str, Any]]:
    """Yields the parser's events. It refuses deep nesting, and a long string before the parser has spent time on it."""
    depth = since_event = 0

    def counted() -> Iterator[bytes]:
        nonlocal since_event
        for block in blocks:
            if (since_event := since_event + len(block)) > LONGEST_VALUE + len(block):
                raise InputError(f"{name}: a string is over {MAX_LINE_CHARACTERS:,} characters. Split it.")
            yield block.encode()

    try:
        for event in ijson.basic_parse(BlockReader(counted()), multiple_values=True):
            depth, since_event = depth + _NESTING.get(event[0], 0), 0
            if depth > MOST_NESTING:
                raise InputError(f"{name}: it is nested over {MOST_NESTING} deep. Give a list of records.")
            yield event
    except (ijson.JSONError, UnicodeError) as error:
        cause = " ".join(str(error).split())[:160]
        raise InputError(f"{name}: this is not JSON ({cause}). Check that it is whole.") from None


def documents(reading: Reading) -> Iterator[Any]:
    events = _events(reading)
    return (_value(first, events) for first in events)


def list_items(reading: Reading) -> Iterator[tuple[str, Any]]:
    """Yields each item of each list that is inside no other, after a name that only this list has."""
    events, key, count = _events(reading), "", 0
    for kind, value in events:
        key = value if kind == "map_key" else key
        if kind == "start_array":
            name = f"{reading.stream}[list {(count := count + 1)}, {printable(key[:30])}]"
            while (first := next(events))[0] != "end_array":
                yield name, _value(first, events)


def _events(reading: Reading) -> Iterator[tuple[str, Any]]:
    return shallow_events(reading.stream.blocks(reading.encoding), str(reading.stream))


def _value(first: tuple[str, Any], events: Iterator[tuple[str, Any]]) -> Any:
    """Returns the value that begins with this event, and takes the rest of it from `events`."""
    builder, depth = ijson.ObjectBuilder(), _NESTING.get(first[0], 0)
    builder.event(*first)
    while depth:
        builder.event(*(event := next(events)))
        depth += _NESTING.get(event[0], 0)
    return builder.value
