"""Makes the starting table from a file of vectors or by CBOW."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from sentencepiece import SentencePieceProcessor

from components.corpus.hashing import source_key
from components.corpus.streams import Stream
from components.embeddings.vector_file import read_vectors
from components.settings import Job
from model.errors import InputError
from model.stream import SIDES
from model.tokens import FIRST_TEXT


def starting_table(
    job: Job, vocabulary: bytes, pairs: Callable[[], Iterable[pa.Table]], held_out: Iterable[str]
) -> tuple[np.ndarray, dict[str, Any]]:
    """pairs: gives the training pairs' ids anew on each call. Returns float32 [vocabulary, width], and an account."""
    processor, width = SentencePieceProcessor(model_proto=vocabulary), job.model.shape().width
    pieces, account = processor.id_to_piece(list(range(processor.vocab_size()))), {}
    if job.embeddings.file:
        vectors = _from_file(job.embeddings.file, pieces[FIRST_TEXT:], width)
    else:
        vectors, account["held_out_lines"] = _by_cbow(job, processor, pairs, set(map(source_key, held_out)))
    covered = [row for row, piece in enumerate(pieces) if piece in vectors]
    table = np.random.default_rng(job.training.seed).normal(0, width**-0.5, (len(pieces), width))
    given = np.array([vectors[pieces[row]] for row in covered])
    given = given - given.mean(axis=0) if len(given) > 1 else given
    # As long as random ones. The table is the output layer too, where a long vector would win every softmax.
    table[covered] = given / np.maximum(np.linalg.norm(given, axis=1, keepdims=True), 1e-9)
    counts = {"covered": sum(row >= FIRST_TEXT for row in covered), "pieces": len(pieces) - FIRST_TEXT}
    return table.astype("float32"), {"source": job.embeddings.file or "CBOW", **counts, **account}


def _from_file(path: str, pieces: list[str], width: int) -> dict[str, np.ndarray]:
    """A piece takes its own vector, or else that of the word that it spells, as written or in lower case."""
    spellings = {piece: (piece, word := piece.removeprefix("▁"), word.lower()) for piece in pieces}
    found = read_vectors(path, width, {word for words in spellings.values() for word in words})
    known = {piece: [found[word] for word in words if word in found] for piece, words in spellings.items()}
    if not any(known.values()):
        raise InputError(f"{path} has none of the vocabulary's {len(pieces):,} pieces. Check its language.")
    return {piece: vectors[0] for piece, vectors in known.items() if vectors}


def _by_cbow(
    job: Job, processor: SentencePieceProcessor, pairs: Callable[[], Iterable[pa.Table]], held_out: set[int]
) -> tuple[dict[str, np.ndarray], int]:
    """Returns the vectors, and how many monolingual lines were left out for being in a dev or test set."""
    from components.embeddings.cbow import cbow_vectors  # gensim takes a second to import.

    pieces, left_out = processor.id_to_piece(list(range(processor.vocab_size()))), Counter[str]()

    def sentences() -> Iterator[list[str]]:
        left_out.clear()
        for table in pairs():
            for pair in zip(*(table[side].to_pylist() for side in SIDES), strict=True):
                yield from ([pieces[token] for token in ids] for ids in pair)
        for path in job.embeddings.monolingual:
            for line in filter(str.strip, Stream(path).lines()):
                if source_key(line) in held_out:
                    left_out[path] += 1
                else:
                    yield processor.encode(line, out_type=str)

    return cbow_vectors(sentences, job.model.shape().width, job.training.seed), left_out.total()
