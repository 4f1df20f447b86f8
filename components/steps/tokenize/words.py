"""Encodes many sentences at once. No piece crosses a space, so each distinct word is encoded only once."""

import pyarrow as pa
import pyarrow.compute as pc

from components.tables import strings
from model.tokenizer import TokenizerSide

IDS = pa.large_list(pa.int32())


def encode_by_word(texts: pa.Array, side: TokenizerSide) -> pa.Array:
    """Returns the same ids as `side.encode` gives."""
    if not len(texts) or pc.any(pc.match_substring(texts, "▁")).as_py():  # SentencePiece reads this mark as a space.
        return pa.array(side.encode(texts.to_pylist()), IDS)
    sentences = pc.split_pattern(texts, " ")
    words = sentences.flatten().dictionary_encode()
    ids = pa.array(side.encode(strings(words.dictionary)), IDS).take(words.indices)
    return pa.LargeListArray.from_arrays(ids.offsets.take(sentences.offsets), ids.values)
