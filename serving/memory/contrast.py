"""Tells whether a translation follows its sentence or its fuzzy match, and mends one that follows the match.

The model scores the translation twice, without the match: as that of the sentence, and as that of the match's source.
A piece's *contrast* is the first log-probability less the second. Wording that suits both sources has none, however
unusual it is. A piece that translates a word which only the match has is far below 0, and so is the piece after a gap.

1. The sentence is translated beside its match. If that translation `is_beyond_doubt`, it is the answer.
2. Otherwise the sentence is translated alone. If the first translation `holds_up` beside that one, it is the answer.
3. Otherwise the words that the match lacks take the place of the wrong ones, and the sentence is translated beside
   the result. If that does not hold up either, the translation without a match is the answer.

`serving.savedmodel.checked_search` does the same in the graph. The numbers were chosen on dev sets.
"""

from collections.abc import Sequence

import numpy as np

from serving.text import patterns
from serving.text.marks import SPACELESS

SURE_TOTAL, SURE_PIECE = 3.0, -1.5
LEAST_SHARE = 0.7  # Of the total without a match.
# Below that total, for sources that hardly differ. A translation with a wrong piece gets none: its sources do differ,
# in a word that the model hardly knows.
LEEWAY = 2.0
LEAST_PIECE = -2.0  # A translation that says both things can have a good total.
WRONG_BELOW, NEW_ABOVE = -1.0, 2.0


def is_beyond_doubt(contrasts: np.ndarray) -> bool:
    """contrasts: float [pieces + 1], with that of END."""
    return bool(contrasts.sum() > SURE_TOTAL and contrasts.min() > SURE_PIECE)


def holds_up(contrasts: np.ndarray, unaided: np.ndarray) -> bool:
    """Whether a translation tells the two sources apart about as well as the one without a match does."""
    total, worst, alone = contrasts.sum(), contrasts.min(), unaided.sum()
    is_within_leeway = total > alone - LEEWAY and worst > WRONG_BELOW
    return bool((total > LEAST_SHARE * alone or is_within_leeway) and worst > LEAST_PIECE)


def word_starts(pieces: Sequence[str]) -> np.ndarray:
    """Returns whether each piece begins a word, bool [vocabulary]. In a script without spaces, each does."""
    is_spaceless = patterns.compiled(f"[{SPACELESS}]").match
    return np.array([not piece.isalpha() or bool(is_spaceless(piece)) for piece in pieces])


def mended(
    misled: Sequence[int], contrasts: np.ndarray, unaided: Sequence[int], of_unaided: np.ndarray, starts: np.ndarray
) -> list[int]:
    """Returns the misled translation with the runs of new words in place of its runs of wrong ones, in order.

    starts: as `word_starts` gives them. Half a word would be completed from the match.
    """

    def whole_words(tokens: Sequence[int], flags: np.ndarray) -> np.ndarray:
        words = np.cumsum(starts[list(tokens)])
        return np.isin(words, words[flags[:-1]])

    is_wrong, is_new = whole_words(misled, contrasts < WRONG_BELOW), whole_words(unaided, of_unaided > NEW_ABOVE)
    gaps = np.flatnonzero(_begins_run(is_wrong)) if is_wrong.any() else np.array([len(misled)])
    new_places = gaps[np.minimum(np.cumsum(_begins_run(is_new)) - 1, len(gaps) - 1)[is_new]]
    places = np.append(new_places, np.flatnonzero(~is_wrong))
    pieces = np.append(np.array(unaided, int)[is_new], np.array(misled, int)[~is_wrong])
    return pieces[np.argsort(places, kind="stable")].tolist()


def _begins_run(flags: np.ndarray) -> np.ndarray:
    return flags & ~np.append(False, flags)[:-1]
