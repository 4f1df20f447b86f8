"""A trained job folder's BLEU, without TensorFlow: python benchmarks/score_job.py JOB TEST.tsv | JOB SOURCE TARGET

It runs the plain beam search on NumPy, without the export's text handling, so a served model scores a bit differently.
"""

import functools
import gzip
import multiprocessing
import os
import sys
from pathlib import Path

# JAX would compile every op for every length.
os.environ.update(KERAS_BACKEND="numpy", JAX_PLATFORMS="cpu", OMP_NUM_THREADS="1", PYTHONWARNINGS="ignore")

import numpy as np
import pyarrow as pa
import sacrebleu
from sentencepiece import SentencePieceProcessor

from model.data.batching import Sentences, TokenPairs
from model.search.beam import BeamSearch
from model.tokenizer import SOURCE_MODEL
from model.training.job import TrainingJob
from model.transformer import Transformer
from model.weights import WEIGHTS_FILE, assign_weights

BEAM_SIZE, LENGTH_PENALTY, SENTENCES_AT_ONCE = 5, 1.0, 10


def lines(path: str) -> list[str]:
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8", newline="\n") as file:
        return [line.rstrip("\n") for line in file]


@functools.cache
def model_of(folder: Path, vocabulary_size: int) -> Transformer:
    model = Transformer(TrainingJob.read(folder).shape, vocabulary_size)
    assign_weights(model, dict(np.load(folder / WEIGHTS_FILE)))
    return model


def search(folder: Path, vocabulary_size: int, source: np.ndarray) -> list[list[int]]:
    beam, best = (np.full(len(source), value, "int32") for value in (BEAM_SIZE, 1))
    limit = (3 * np.count_nonzero(source, axis=1) + 7).astype("int32")  # As in the export.
    found = BeamSearch(model_of(folder, vocabulary_size), source, beam, best, limit, LENGTH_PENALTY).run()
    return found.tokens[:, 0].tolist()


def translate(folder: Path, sources: list[str]) -> list[str]:
    pieces = SentencePieceProcessor(model_file=str(folder / SOURCE_MODEL))
    sentences = Sentences.from_arrow(pa.chunked_array([pieces.encode(sources)]))
    order = np.argsort(sentences.lengths)
    groups = np.array_split(order, -(-len(order) // SENTENCES_AT_ONCE))
    batches = (TokenPairs(sentences, sentences).batch(group).source for group in groups)
    with multiprocessing.get_context("spawn").Pool() as pool:
        found = pool.map(functools.partial(search, folder, pieces.vocab_size()), batches, 1)
    translations = pieces.decode([ids for batch in found for ids in batch])
    return [translations[index] for index in np.argsort(order)]


def main(folder: Path, files: list[str]) -> None:
    sides = (
        map(lines, files) if len(files) == 2 else zip(*(line.split("\t")[:2] for line in lines(files[0])), strict=True)
    )
    sources, references = map(list, sides)
    translations = translate(folder, sources)
    cased, lower = (
        sacrebleu.corpus_bleu(translations, [references], lowercase=lowercase) for lowercase in (False, True)
    )
    print(f"{folder.name} on {Path(files[0]).name}: BLEU {cased.score:.2f} cased, {lower.score:.2f} lower-cased")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
