"""The pair features: the few bytes that the cleaning rules need for each pair. No setting changes them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.corpus.cleaning.garbled import is_garbled
from components.corpus.cleaning.language import identify_whole, identify_with_doubts, is_prose, lacks_script
from components.corpus.cleaning.matching import FEWEST_FOR_ARROW, matches
from components.corpus.cleaning.placeholders import placeholders_differ
from components.tables import strings
from model.data.stream import SIDES
from serving.settings import Languages

VERSION = 3  # Part of the name of the folder that caches the features. Raise it when they change.

type PairFeatures = dict[str, np.ndarray]  # Each is [pairs], or [pairs, 2] for the two sides.

SHORTEST_SENTENCE = 30  # In characters. Running text of this length does not stay the same in another language.


def measure(table: pa.Table, languages: Languages) -> pa.Table:
    """Returns the pair features of a table with the columns `source` and `target`."""
    source, target = table["source"], table["target"]
    is_copy = pc.equal(pc.utf8_lower(source), pc.utf8_lower(target)).to_numpy()
    columns = {
        "is_copy": is_copy,
        "may_stay": _may_stay(source, target, is_copy, languages.target),
        "placeholders_differ": placeholders_differ(source, target),
    }
    tags = (languages.source, languages.target)
    with ThreadPoolExecutor(len(SIDES)) as threads:  # Arrow and CLD2 release the GIL.
        mapped = threads.map if len(table) >= FEWEST_FOR_ARROW else map
        for side, found in zip(SIDES, mapped(measure_side, (source, target), tags, tags[::-1]), strict=True):
            columns |= {f"{side}.{name}": values for name, values in found.items()}
    return pa.table(columns)


def measure_side(texts: pa.ChunkedArray, own: str, other: str) -> dict[str, np.ndarray]:
    """Returns the features of one side. own, other: the languages of this side and of the other one."""
    characters = pc.utf8_length(texts).to_numpy().astype("int32")
    seems, is_doubtful = identify_with_doubts(texts, own, other)
    sample = strings(texts.take(np.arange(0, len(texts), len(texts) // 200 + 1)))
    return {
        "characters": characters,
        "length": _comparable_length(texts, characters),
        "seems": seems,
        "is_doubtful": is_doubtful,
        "part_seems": np.full(len(texts), identify_whole(sample, own, other), "uint8"),  # The same for all its rows.
        "is_garbled": is_garbled(texts),
        "is_prose": is_prose(texts),
        "is_question": matches(pc.utf8_slice_codeunits(texts, -3), "[?？؟]"),
        "has_digit": matches(texts, r"[0-9０-９]"),
    }


def as_arrays(table: pa.Table) -> PairFeatures:
    """Converts stored pair features to arrays, with the two sides of a feature stacked as [pairs, 2]."""
    arrays = {name: table[name].to_numpy() for name in table.column_names}
    of_sides = {name.removeprefix("source.") for name in arrays if name.startswith("source.")}
    stacked = {name: np.stack([arrays.pop(f"{side}.{name}") for side in SIDES], axis=1) for name in of_sides}
    return arrays | stacked


def _comparable_length(texts: pa.ChunkedArray, characters: np.ndarray) -> np.ndarray:
    """Returns each text's length in letters of an alphabet.

    A CJK character says about as much as three letters, which is also its size in UTF-8.
    """
    is_dense = matches(texts, r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
    return np.where(is_dense, pc.binary_length(texts).to_numpy(), characters).astype("int32")


def _may_stay(source: pa.ChunkedArray, target: pa.ChunkedArray, is_copy: np.ndarray, language: str) -> np.ndarray:
    """Returns whether each pair is a copy that can be right, as `OK`, `Times New Roman` and `April` to `april` are."""
    rows, may_stay = np.flatnonzero(is_copy), is_copy.copy()
    if not len(rows):
        return may_stay
    source, target = source.take(rows), target.take(rows)
    is_sentence = is_prose(target) & (pc.utf8_length(target).to_numpy() >= SHORTEST_SENTENCE)
    # German gives its nouns capitals, and many languages take them from a month, but none from a whole phrase.
    is_lowered_phrase = pc.not_equal(source, target).to_numpy() & matches(target, r"^\P{Lu}*\p{Ll} \p{Ll}\P{Lu}*$")
    may_stay[rows] = ~(is_sentence | is_lowered_phrase | lacks_script(target, language))
    return may_stay
