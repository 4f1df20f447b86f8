"""Monolingual text: files with a sentence or a paragraph on each line."""

import itertools
from collections import Counter
from collections.abc import Iterator
from unicodedata import normalize

import langcodes
import numpy as np
import pyarrow as pa

from components.corpus import parts
from components.corpus.cleaning.features import measure_side
from components.corpus.cleaning.language import LanguageGuess, identify_whole
from components.corpus.hashing import source_key, text_hash
from components.corpus.masking import masked_keys
from components.corpus.readers import BY_LATER_SUFFIX, BY_SUFFIX
from components.corpus.split import LEFT_OUT, PAIRS_PER_PART
from components.corpus.streams import Stream
from components.tables import strings, write_table
from model.errors import InputError
from serving.files import Place, write_json

_NOT_PLAIN = {*BY_SUFFIX, *BY_LATER_SUFFIX, ".html", ".htm", ".docx", ".srt"} - {".txt"}
_SCHEMA = pa.schema({"text": pa.large_string(), "line": pa.int64(), "hash": pa.uint64(), "key": pa.uint64()})
_SAMPLED_FROM_A_PART = 200


def write_parts(stream: Stream, encoding: str, language: str, other_language: str, folder: Place) -> None:
    """Writes the file's lines to `folder` in parts, each with its hashes and the features that cleaning needs.

    Raises `InputError` if the file is not plain text in `language`.
    """
    if (suffix := stream.plain_name.suffix.lower()) in _NOT_PLAIN:
        raise InputError(
            f"{stream}: monolingual text is plain text with a sentence on each line, and this is a {suffix} file. "
            "Save its text as .txt or, if it holds translations, list it under data.train."
        )
    left_out, sample = Counter[str](), list[str]()
    batches = itertools.batched(_lines(stream, encoding, left_out), PAIRS_PER_PART)
    for number, rows in enumerate(itertools.chain([next(batches, ())], batches)):
        lines, texts = list(zip(*rows, strict=True)) or [(), ()]
        table = pa.table([texts, lines, list(map(text_hash, texts)), list(map(source_key, texts))], schema=_SCHEMA)
        for name, values in measure_side(table["text"], language, other_language).items():
            table = table.append_column(name, [values])
        write_table(parts.part_path(folder, number), table)
        sample += texts[:: len(texts) // _SAMPLED_FROM_A_PART + 1]
    _require_language(stream, sample, language, other_language)
    write_json(folder / LEFT_OUT, dict(left_out))
    parts.complete(folder)


def _lines(stream: Stream, encoding: str, left_out: Counter[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(stream.lines(encoding), 1):
        if text := line.strip():
            yield number, normalize("NFC", text)
        else:
            left_out["blank"] += 1


def _require_language(stream: Stream, sample: list[str], language: str, other_language: str) -> None:
    wanted, other = (langcodes.Language.get(tag).language_name() for tag in (language, other_language))
    if sample and all("\t" in text for text in sample):
        raise InputError(
            f"{stream}:1: every line has a tab, so this is a table. Keep only its {wanted} column or, if it holds "
            "translations, list it under data.train."
        )
    if (guess := identify_whole(sample, language, other_language)) >= LanguageGuess.OTHER_SIDE:
        found = other if guess == LanguageGuess.OTHER_SIDE else "another language"
        raise InputError(
            f"{stream}: this should be {wanted} text, and it is in {found}. synthetic.back_translate takes text in "
            "the target language, and synthetic.distil text in the source language. Move or remove the file."
        )


def keys_of(texts: pa.ChunkedArray, pattern: str, plain: np.ndarray | None = None) -> np.ndarray:
    """Returns the key of each text as it is, and with its spans masked, uint64 [2, texts].

    plain: the first of those, if they are known.
    """
    plain = np.fromiter(map(source_key, strings(texts)), "uint64", len(texts)) if plain is None else plain
    return np.stack([plain, masked_keys(pa.table({"source": texts, "target": texts, "key": plain}), pattern)])
