"""Reads a file that must have one text on each line, as those that are scored must."""

import re

from components.corpus.readers import BY_LATER_SUFFIX, BY_SUFFIX
from components.corpus.streams import Stream
from model.errors import InputError

_OTHER_SUFFIXES = {*BY_SUFFIX, *BY_LATER_SUFFIX, ".html", ".htm", ".docx", ".srt", ".vtt"} - {".txt", ".tsv", ".tab"}
_LINES_JUDGED = 200
# What a file is, whatever it is called, if enough of its first lines begin so.
_KINDS = {
    "a PO file": (re.compile(r'msg(?:id|str) "'), 0),
    "XML": (re.compile(r"\s*<(?:\?xml|!DOCTYPE|tmx|xliff|(?:src|ref|tst)set|seg |resources)", re.IGNORECASE), 0),
    "subtitles": (re.compile(r"[\d:,.]+ --> \d"), 0),
    "JSON": (re.compile(r'\s*[\[{]*\s*"[^"]*"\s*:'), 0.5),
    "a table": (re.compile(r"[^\t]+\t."), 0.5),
}


def plain_lines(stream: Stream, encoding: str) -> list[str]:
    """Returns the file's lines. Raises `InputError` for any other format, whose syntax would be scored as words."""
    if (suffix := stream.plain_name.suffix.lower()) in _OTHER_SUFFIXES:
        raise _refusal(stream, f"a {suffix} file")
    lines = list(stream.lines(encoding))
    first = lines[:_LINES_JUDGED]
    for kind, (start, share) in _KINDS.items():
        if sum(bool(start.match(line)) for line in first) > share * len(first):
            raise _refusal(stream, kind)
    return lines


def _refusal(stream: Stream, kind: str) -> InputError:
    return InputError(
        f"{stream}: it is {kind}, and scoring needs plain text with one translation on each line. Save the "
        "translations so, or score a model on this file with `transloom evaluate MODEL --test FILE`."
    )
