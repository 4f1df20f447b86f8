"""Encodes many sentences at once. No piece crosses a space, so each distinct word is encoded only once."""

import pyarrow as pa
import pyarrow.compute as pc
from sentencepiece import SentencePieceProcessor

from components.tables import strings

IDS = pa.large_list(pa.int32())


def encode_by_word(texts: pa.Array, processor: SentencePieceProcessor) -> pa.Array:
    """The same ids as `processor.encode` gives."""
    if not len(texts) or pc.any(pc.match_substring(texts, "▁")).as_py():  # Its own mark for a space binds to words.
        return pa.array(map(processor.encode, texts.to_pylist()), IDS)
    sentences = pc.split_pattern(texts, " ")
    words = sentences.flatten().dictionary_encode()
    ids = pa.array(processor.encode(strings(words.dictionary)), IDS).take(words.indices)
    return pa.LargeListArray.from_arrays(ids.offsets.take(sentences.offsets), ids.values)
