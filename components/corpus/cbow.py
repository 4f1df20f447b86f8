"""word2vec's CBOW (Mikolov et al. 2013): a piece is predicted from the mean of two neighbours on each side."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from gensim.models import Word2Vec

NEIGHBOURS = 2
ENOUGH_PIECES = 20_000_000  # A smaller text is gone over several times.
MOST_PASSES = 20


@dataclass(frozen=True)
class _RepeatableText:
    """An iterable that starts the text anew each time, since gensim makes several passes over it."""

    sentences: Callable[[], Iterator[list[str]]]

    def __iter__(self) -> Iterator[list[str]]:
        return self.sentences()


def cbow_vectors(sentences: Callable[[], Iterator[list[str]]], width: int, seed: int) -> dict[str, np.ndarray]:
    """Returns a CBOW vector for each piece. `sentences` yields the text anew on each call, as lists of pieces."""
    # With one worker the result is the same in every run.
    model = Word2Vec(
        vector_size=width, window=NEIGHBOURS, shrink_windows=False, cbow_mean=1, min_count=1, workers=1, seed=seed
    )
    model.build_vocab(_RepeatableText(sentences))
    passes = min(math.ceil(ENOUGH_PIECES / model.corpus_total_words), MOST_PASSES)
    model.train(_RepeatableText(sentences), total_examples=model.corpus_count, epochs=passes)
    return dict(zip(model.wv.index_to_key, model.wv.vectors, strict=True))
