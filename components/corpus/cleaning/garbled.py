"""Text that was decoded with the wrong encoding, such as `TÃ¼r`."""

import ftfy
import numpy as np
import pyarrow as pa
from ftfy.chardata import UTF8_CLUES

from components.corpus.cleaning.matching import matches
from components.tables import strings

LOST_CHARACTER = "\ufffd"
_FIRST_BYTES = "".join(UTF8_CLUES[f"utf8_first_of_{length}"] for length in (2, 3, 4))
# How UTF-8 looks in the Windows and Macintosh encodings. Only these texts are worth ftfy's time.
_SUSPECT = (
    rf"[{_FIRST_BYTES}][{UTF8_CLUES['utf8_continuation'].replace(' ', '')}]|Ã |[√‚¬][^\x00-\x7f]|{LOST_CHARACTER}"
)


def is_garbled(texts: pa.ChunkedArray) -> np.ndarray:
    """Returns whether each text has lost a character, or is one that ftfy could decode again."""
    garbled = matches(texts, _SUSPECT).copy()
    rows = np.flatnonzero(garbled)
    garbled[rows] = [LOST_CHARACTER in text or ftfy.fix_encoding(text) != text for text in strings(texts.take(rows))]
    return garbled
