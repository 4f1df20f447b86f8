"""The form in which a run is handed the approved pairs of a synced file: a list of JSON for each."""

import json
from collections.abc import Iterator

from components.corpus.formats.reading import Context, Reading, Row, in_context
from serving.segments import Sense

SUFFIX = ".synced-pairs"


def read_synced(reading: Reading) -> Iterator[Row]:
    for line, source, target, context, plural_form in map(json.loads, reading.stream.lines()):
        yield in_context(Row(line, source, target), Context(context, Sense(context, plural_form)))
