"""The test sets of WMT and IWSLT: one XML file, or an SGML or XML file for each side."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from html.parser import HTMLParser

from components.corpus.formats.inline import texts_of
from components.corpus.formats.markup import units
from components.corpus.formats.reading import Reading, Row, translated
from components.corpus.streams import Stream
from model.errors import InputError
from serving.documents.xml_trees import name_of
from serving.language_tags import language_of

SIDE_ROOTS = {"mteval", "srcset", "refset", "tstset"}


def read_wmt_xml(reading: Reading) -> Iterator[Row]:
    """Takes the first reference of each document, and no system's output."""
    matcher = reading.matcher()
    for document in units(reading, {"doc"}):
        sides = [child for child in document if name_of(child) in ("src", "ref")]
        order = matcher.pick(tuple(side.get("lang", "") for side in sides)) or ()
        chosen = [{seg.get("id"): seg for seg in sides[index].iter("{*}seg")} for index in order]
        for number, segment in chosen[0].items() if chosen else ():
            yield translated(segment.sourceline, *texts_of(segment, chosen[1].get(number)))
        for index, side in enumerate(sides):
            reason = "other_references" if order else "no_translation" if len(sides) == 1 else "other_languages"
            if index not in order:
                yield from (Row(segment.sourceline, left_out=reason) for segment in side.iter("{*}seg"))
    matcher.require_a_match()


class _Side(HTMLParser):
    """Parses one side of a test set. These files are not XML even when they say so: `&` and `<` are not escaped."""

    CDATA_CONTENT_ELEMENTS = ("seg",)  # type: ignore[misc]
    RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def __init__(self, stream: Stream, encoding: str) -> None:
        super().__init__()
        self.language = ""
        self.segments: dict[tuple[str, str, int], tuple[int, list[str]]] = {}  # By document, id and reference.
        self._document, self._seen = "", Counter[tuple[str, str]]()
        self._open: list[str] | None = None
        self.feed(stream.whole(encoding))
        if self._open is not None:
            raise InputError(f"{stream}:{self.getpos()[0]}: this <seg> never ends. Check that the file is whole.")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {key: value or "" for key, value in attrs}
        if tag in SIDE_ROOTS:
            label = values.get("srclang" if tag == "srcset" else "trglang", "")
            self.language = label if label != "any" and language_of(label) else ""
        elif tag == "doc":
            self._document = values.get("docid", "")
        elif tag == "seg":
            key, self._open = (self._document, values.get("id", "")), []
            self.segments[*key, self._seen[key]] = (self.getpos()[0], self._open)
            self._seen[key] += 1

    def handle_endtag(self, tag: str) -> None:
        self._open = None

    def handle_data(self, data: str) -> None:
        if self._open is not None:
            self._open.append(data)


def read_sides(reading: Reading) -> Iterator[Row]:
    """Pairs segments by document and id."""
    sides, matcher = [_Side(stream, reading.encoding) for stream in reading.streams], reading.matcher()
    order = matcher.pick(tuple(side.language for side in sides))
    matcher.require_a_match()
    sources, targets = (sides[index].segments for index in order or (0, 1))
    if sources and not sources.keys() & targets.keys():
        raise InputError(f"{' and '.join(map(str, reading.streams))} share no document. Give two sides of one set.")
    for key, (line, pieces) in sources.items():
        yield translated(line, _text(pieces), _text(targets.pop(key, (0, []))[1]))
    yield from (Row(line, left_out="other_references") for line, _ in targets.values())


def _text(pieces: list[str]) -> str:
    return re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), re.sub(r"\s*\n\s*", " ", "".join(pieces)))
