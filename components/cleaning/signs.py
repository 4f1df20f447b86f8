"""What the rules need to know of each pair, as a few bytes. No setting changes them, so they are kept."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.cleaning.language import identify, is_prose
from model.stream import SIDES
from serving.settings import Languages

VERSION = 1  # Part of their folder's name. Raise it when they change.

type Signs = dict[str, np.ndarray]  # Each is [pairs], or [pairs, 2] for the two sides.

# Narrower than the protected spans: a translator rightly adapts a URL, a code or the words in angle brackets.
_PLACEHOLDER = re.compile(
    r"(?<!\d)%(?:\d+\$|(\([\w.]+\)))?[-+0#]*\d*(?:\.\d+)?l{0,2}([diufgxsr@])(?![a-z]{2})"
    r"|\{\{? *([\w.]*) *(?:[:!|][^{}]*)?\}\}?|<(/)[A-Za-z][\w:.-]*>",
    re.ASCII,
)
_MAY_HOLD_ONE = r"%[^\s.,;]|\{|</"


def measure(table: pa.Table, languages: Languages) -> pa.Table:
    """table: `source` and `target`."""
    source, target = table["source"], table["target"]
    columns = {
        "is_copy": pc.equal(pc.utf8_lower(source), pc.utf8_lower(target)),
        "placeholders_differ": _placeholders_differ(source, target),
    }
    tags = (languages.source, languages.target)
    with ThreadPoolExecutor(len(SIDES)) as threads:  # Arrow and CLD2 need no interpreter.
        for side, found in zip(SIDES, threads.map(_of_side, (source, target), tags, tags[::-1]), strict=True):
            columns |= {f"{side}.{name}": values for name, values in found.items()}
    return pa.table(columns)


def _of_side(texts: pa.ChunkedArray, own: str, other: str) -> dict[str, np.ndarray]:
    characters = pc.utf8_length(texts).to_numpy().astype("int32")
    return {
        "characters": characters,
        "length": _comparable_length(texts, characters),
        "seems": identify(texts, own, other),
        "is_prose": is_prose(texts),
        "is_question": pc.match_substring_regex(pc.utf8_slice_codeunits(texts, -3), "[?？؟]").to_numpy(),
        "has_digit": pc.match_substring_regex(texts, r"[0-9０-９]").to_numpy(),
    }


def as_arrays(table: pa.Table) -> Signs:
    arrays = {name: table[name].to_numpy() for name in table.column_names}
    of_sides = {name.removeprefix("source.") for name in arrays if name.startswith("source.")}
    stacked = {name: np.stack([arrays.pop(f"{side}.{name}") for side in SIDES], axis=1) for name in of_sides}
    return arrays | stacked


def _comparable_length(texts: pa.ChunkedArray, characters: np.ndarray) -> np.ndarray:
    """In letters of an alphabet: a CJK character says about as much as three, which is also its size in UTF-8."""
    is_dense = pc.match_substring_regex(texts, r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]").to_numpy()
    return np.where(is_dense, pc.binary_length(texts).to_numpy(), characters).astype("int32")


def _placeholders_differ(source: pa.ChunkedArray, target: pa.ChunkedArray) -> np.ndarray:
    differ = pc.or_(*(pc.match_substring_regex(side, _MAY_HOLD_ONE) for side in (source, target))).to_numpy().copy()
    rows = np.flatnonzero(differ)
    found = ([sorted(_PLACEHOLDER.findall(text)) for text in side.take(rows).to_pylist()] for side in (source, target))
    differ[rows] = [ours != theirs for ours, theirs in zip(*found, strict=True)]
    return differ
