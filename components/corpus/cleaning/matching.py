"""Regular expressions over a column of text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.tables import strings
from serving.text.patterns import compiled

# Arrow compiles its pattern at each call, which for a small file takes far longer than the matching.
FEWEST_FOR_ARROW = 200


def matches(texts: pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Returns whether each text has a match of the RE2 pattern."""
    if len(texts) >= FEWEST_FOR_ARROW:
        return pc.match_substring_regex(texts, pattern).to_numpy()
    return np.array([compiled(pattern).search(text) is not None for text in strings(texts)], bool)


def blanked(texts: pa.ChunkedArray, pattern: str) -> list[str]:
    """Returns the texts with a space for each match of the RE2 pattern."""
    if len(texts) >= FEWEST_FOR_ARROW:
        return strings(pc.replace_substring_regex(texts, pattern, " "))
    return [compiled(pattern).sub(" ", text) for text in strings(texts)]
