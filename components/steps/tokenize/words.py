"""Encodes many sentences at once. No piece crosses a space, so each distinct word is encoded only once."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from components.tables import strings
from model.tokenizer import TokenizerSide

IDS = pa.large_list(pa.int32())


def encode_by_word(texts: Sequence[str], side: TokenizerSide) -> pa.Array:
    """Returns the same ids as `side.encode` gives."""
    if not texts or any("▁" in text for text in texts):  # SentencePiece reads this mark as a space.
        return pa.array(side.encode(texts), IDS)
    sentences = pc.split_pattern(pa.array(texts, pa.string()), " ")
    words = sentences.flatten().dictionary_encode()
    ids = pa.array(side.encode(strings(words.dictionary)), IDS).take(words.indices)
    return pa.LargeListArray.from_arrays(ids.offsets.take(sentences.offsets), ids.values)
