"""Makes a new model's embedding table from a file of vectors or by CBOW."""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from components.corpus.hashing import source_key
from components.corpus.streams import Stream
from components.corpus.word_vectors import read_vectors
from components.dataset.selection import Selection
from components.settings import Job
from components.tables import read_in_parts
from model.data.stream import ROW_GROUP, SIDES
from model.errors import InputError
from model.tokenizer import Tokenizer
from model.tokens import FIRST_TEXT
from model.weights import EMBEDDINGS, Weights
from serving.files import Place

log = logging.getLogger("transloom")

# A smaller corpus has few contexts for each piece. A larger one teaches the table itself, and would keep a GPU waiting.
PAIRS_FOR_CBOW = range(10_000, 500_001)


def has_cbow_by_default(job: Job, pairs: int) -> bool:
    """Whether a new model for that many training pairs starts from CBOW although the configuration does not ask."""
    is_left_open = job.embeddings.cbow is None and not job.embeddings.file
    # Copying from a fuzzy match takes vectors that tell pieces apart, and CBOW brings similar pieces together.
    return is_left_open and not job.memory.fuzzy and pairs in PAIRS_FOR_CBOW


def table_for_run(
    job: Job, selection: Selection, tokenizer: Tokenizer, tokens: Place
) -> tuple[Weights, dict[str, Any]]:
    """Returns a run's starting table and a summary of it, which it also logs. tokens: the training pairs' ids."""
    sides = (table[side] for table in (selection.dev, *selection.tests) for side in SIDES)
    held_out = [text for side in sides for text in side.to_pylist()]
    table, summary = starting_table(job, tokenizer, lambda: read_in_parts(tokens), held_out)
    share = summary["covered"] / summary["pieces"]
    log.info("{source} covers {covered:,} of the {pieces:,} pieces ({share:.0%})".format(**summary, share=share))
    if left_out := summary.get("held_out_lines"):
        log.info(f"Left out {left_out:,} monolingual line(s) that are in a dev or test set")
    return {EMBEDDINGS: table}, summary


def starting_table(
    job: Job, tokenizer: Tokenizer, pairs: Callable[[], Iterable[pa.Table]], held_out: Iterable[str]
) -> tuple[np.ndarray, dict[str, Any]]:
    """Returns the starting table, float32 [vocabulary, width], and a summary of it.

    pairs: yields the training pairs' ids anew on each call. held_out: the texts of the dev and test sets.
    """
    pieces, width, summary = tokenizer.pieces, job.model.shape().width, {}
    if job.embeddings.file:
        vectors = _from_file(job.embeddings.file, pieces[FIRST_TEXT:], width)
    else:
        vectors, summary["held_out_lines"] = _by_cbow(job, tokenizer, pairs, set(map(source_key, held_out)))
    covered = [row for row, piece in enumerate(pieces) if piece in vectors]
    table = np.random.default_rng(job.training.seed).normal(0, width**-0.5, (len(pieces), width))
    given = np.array([vectors[pieces[row]] for row in covered])
    given = given - given.mean(axis=0) if len(given) > 1 else given
    # Scale to the random vectors' length. The table is the output layer too, where a long vector wins every softmax.
    table[covered] = given / np.maximum(np.linalg.norm(given, axis=1, keepdims=True), 1e-9)
    counts = {"covered": sum(row >= FIRST_TEXT for row in covered), "pieces": len(pieces) - FIRST_TEXT}
    return table.astype("float32"), {"source": job.embeddings.file or "CBOW", **counts, **summary}


def _from_file(path: str, pieces: list[str], width: int) -> dict[str, np.ndarray]:
    """A piece takes its own vector, or else that of the word that it spells, as written or in lower case."""
    spellings = {piece: (piece, word := piece.removeprefix("▁"), word.lower()) for piece in pieces}
    found = read_vectors(path, width, {word for words in spellings.values() for word in words})
    known = {piece: [found[word] for word in words if word in found] for piece, words in spellings.items()}
    if not any(known.values()):
        raise InputError(f"{path} has none of the vocabulary's {len(pieces):,} pieces. Check its language.")
    return {piece: vectors[0] for piece, vectors in known.items() if vectors}


def _by_cbow(
    job: Job, tokenizer: Tokenizer, pairs: Callable[[], Iterable[pa.Table]], held_out: set[int]
) -> tuple[dict[str, np.ndarray], int]:
    """Returns the vectors, and how many monolingual lines were left out for being in a dev or test set."""
    from components.corpus.cbow import cbow_vectors  # gensim takes a second to import.

    pieces, left_out = tokenizer.pieces, Counter[str]()

    def sentences() -> Iterator[list[str]]:
        left_out.clear()
        for table in pairs():
            for pair in zip(*(table[side].to_pylist() for side in SIDES), strict=True):
                yield from ([pieces[token] for token in ids] for ids in pair)
        for path in job.embeddings.monolingual:
            for lines in itertools.batched(filter(str.strip, Stream(path).lines()), ROW_GROUP):
                kept = [line for line in lines if source_key(line) not in held_out]
                left_out[path] += len(lines) - len(kept)
                yield from ([pieces[token] for token in ids] for ids in tokenizer.target.encode(kept))

    return cbow_vectors(sentences, job.model.shape().width, job.training.seed), left_out.total()
