"""The 64-bit identities of pairs and sources. Workspaces store them, so they never change."""

import functools
import hashlib
import itertools
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.corpus.readers import Pair

_RARE = re.compile("[\U00010000-\U000effff]")  # The planes beyond, with the reserved pieces, have no punctuation.


@functools.cache
def _spaces_and_punctuation() -> re.Pattern:
    """Returns a pattern for the Basic Multilingual Plane only, since a class that reaches further is much slower."""
    return re.compile(f"[{re.escape(''.join(filter(_is_ignored, map(chr, range(0x10000)))))}]+")


def _is_ignored(character: str) -> bool:
    return character.isspace() or unicodedata.category(character).startswith("P")


def text_hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def pair_hash(pair: Pair) -> int:
    return text_hash(f"{pair.source}\n{pair.target}")


def source_key(source: str) -> int:
    """Returns a hash that is equal for sources which differ only in case, width, spaces or punctuation.

    Held-out pairs are kept apart from training pairs by this key.
    """
    key = _spaces_and_punctuation().sub("", unicodedata.normalize("NFKC", source).casefold())
    return text_hash("".join(itertools.filterfalse(_is_ignored, key)) if _RARE.search(key) else key)


def digest_of(hashes: np.ndarray) -> str:
    """Returns a digest of the hashes that does not depend on their order."""
    return hashlib.sha256(np.sort(hashes).astype("<u8").tobytes()).hexdigest()[:32]


def distinct(*hashes: np.ndarray) -> np.ndarray:
    """Returns the distinct hashes, ascending.

    NumPy's own set operations build a hash table, and take ten times as long.
    """
    ascending = np.sort(np.concatenate(hashes))
    return ascending[np.append(True, ascending[1:] != ascending[:-1])] if len(ascending) else ascending


def first_rows(hashes: np.ndarray) -> np.ndarray:
    """Returns the row at which each distinct hash first stands, ascending."""
    return np.sort(np.unique(hashes, return_index=True)[1])


def is_among(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Returns, for each hash, whether `others` holds it."""
    return pc.is_in(hashes, pa.array(others, pa.uint64())).to_numpy(zero_copy_only=False)
