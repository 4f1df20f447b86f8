"""Reads word vectors in the text format of word2vec, fastText and GloVe: a word and its numbers on each line."""

import itertools
from collections.abc import Container, Iterator

import numpy as np

from components.corpus.streams import Stream
from model.errors import InputError

type Line = tuple[int, str]


def check_width(path: str, width: int) -> None:
    """Raises `InputError` unless the file's first vector has this width. It reads no further, so it is quick."""
    first = next(_vector_lines(path), None)
    if first is None:
        raise InputError(f"{path} holds no vectors. Give a word2vec or fastText file in their text format.")
    _vector(path, first, width)


def read_vectors(path: str, width: int, wanted: Container[str]) -> dict[str, np.ndarray]:
    """Returns the vectors of the wanted words only, so the file may be of any size. A word's first vector counts."""
    found: dict[str, np.ndarray] = {}
    for number, line in _vector_lines(path):
        word = line.replace("\t", " ").partition(" ")[0]
        if word in wanted and word not in found:
            found[word] = _vector(path, (number, line), width)
    return found


def _vector_lines(path: str) -> Iterator[Line]:
    if Stream(path).plain_name.suffix.lower() == ".bin":
        raise InputError(f"{path} is a binary model. Give its text form, which usually ends in .vec or .txt.")
    lines = ((number, line) for number, line in enumerate(Stream(path).lines(), 1) if line.strip())
    first = list(itertools.islice(lines, 1))
    is_header = first and len(counts := first[0][1].split()) == 2 and all(map(str.isdecimal, counts))
    return lines if is_header else itertools.chain(first, lines)


def _vector(path: str, line: Line, width: int) -> np.ndarray:
    number, text = line
    fields = text.replace("\t", " ").partition(" ")[2].split()
    try:
        vector = np.array(fields, "float32")
    except ValueError:
        vector = np.array([np.nan])
    if not len(vector) or not np.isfinite(vector).all():
        raise InputError(f"{path}:{number}: expected a word and then numbers, with spaces between them. Mend the line.")
    if len(vector) != width:
        raise InputError(
            f"{path}:{number}: this vector has {len(vector)} numbers, and model.width is {width}. "
            "Give vectors of that width, or set model.width to theirs."
        )
    return vector
