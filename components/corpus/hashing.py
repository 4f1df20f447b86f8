"""The 64-bit identities of pairs and sources. Workspaces store them, so they never change."""

import hashlib
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.corpus.readers import Pair


class _WithoutSpacesOrPunctuation(dict[int, int | None]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> int | None:
        character = chr(code)
        self[code] = None if character.isspace() or unicodedata.category(character).startswith("P") else code
        return self[code]


_STRIP = _WithoutSpacesOrPunctuation()


def text_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def pair_hash(pair: Pair) -> int:
    return text_hash(f"{pair.source}\n{pair.target}")


def source_key(source: str) -> int:
    """Equal for sources that differ only in case, width, spaces or punctuation. Held-out pairs are kept apart by it."""
    return text_hash(unicodedata.normalize("NFKC", source).casefold().translate(_STRIP))


def digest_of(hashes: np.ndarray) -> str:
    """The same in any order."""
    return hashlib.sha256(np.sort(hashes).astype("<u8").tobytes()).hexdigest()[:32]


def distinct(*hashes: np.ndarray) -> np.ndarray:
    """Ascending. NumPy's own set operations build a hash table, which takes ten times as long."""
    ascending = np.sort(np.concatenate(hashes))
    return ascending[np.append(True, ascending[1:] != ascending[:-1])] if len(ascending) else ascending


def is_among(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return pc.is_in(hashes, pa.array(others, pa.uint64())).to_numpy(zero_copy_only=False)
