"""Two files with a sentence on each line."""

import itertools
import re
from collections.abc import Iterator

from components.corpus.formats.reading import Reading, Row
from model.errors import InputError

# IWSLT's train.tags files describe each talk between its sentences.
_ABOUT_A_TALK = re.compile(r"\s*</?(?:doc|url|keywords|speaker|talkid|title|description|reviewer|translator)\b")


def read_aligned(reading: Reading) -> Iterator[Row]:
    counts, last_text = [0, 0], [0, 0]
    reading.layouts.append(f"{reading.streams[0]} is the source and {reading.streams[1]} the target, line by line.")
    has_tags = "train.tags." in reading.stream.plain_name.name
    sides = itertools.zip_longest(*(stream.lines(reading.encoding) for stream in reading.streams))
    for number, (source, target) in enumerate(sides, 1):
        if source == target == "":
            counts = [counts[0] + 1, counts[1] + 1]
            yield Row(number)
            continue
        for side, line in enumerate((source, target)):
            counts[side] += line is not None
            last_text[side] = number if line and not line.isspace() else last_text[side]
        if has_tags and _ABOUT_A_TALK.match(source or ""):
            yield Row(number, left_out="metadata")
        else:
            yield Row(number, source or "", target or "")
    if max(last_text) > min(counts):  # Blank lines at the end of one side misalign nothing.
        raise InputError(
            f"{reading.streams[0]} has {counts[0]:,} lines and {reading.streams[1]} has {counts[1]:,}. "
            "Aligned files need the same number: find the missing or extra line."
        )
