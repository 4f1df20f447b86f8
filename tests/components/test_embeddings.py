import gzip
import itertools
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from sentencepiece import SentencePieceProcessor

from components.models.starting_table import has_cbow_by_default, starting_table
from components.settings import CorpusEntry, DataSettings, EmbeddingSettings, Job, MemorySettings
from components.steps.vocabulary.learn import learn_vocabulary
from model.errors import InputError
from model.settings import ModelSettings
from model.tokenizer import Tokenizer
from serving.settings import Languages

JOB = Job("m", Languages("zh", "en"), DataSettings((CorpusEntry("a"),)), model=ModelSettings(width=4))
VECTORS = "teacher 1 0 0 0\ndoctor 1 0.1 0 0\nbeijing 0 0 5 0\n老师 0 0 0 1\nzebra 1 1 1 1\n"


@pytest.fixture(scope="module")
def vocabulary(generated):
    return learn_vocabulary([text for pair in generated for text in pair], 800)


def from_file(path, vocabulary):
    return starting_table(
        replace(JOB, embeddings=EmbeddingSettings(file=str(path))), Tokenizer.joint(vocabulary), list, []
    )


def by_cbow(vocabulary, pairs, monolingual=(), held_out=()):
    processor = SentencePieceProcessor(model_proto=vocabulary)
    table = pa.table(
        {side: processor.encode([pair[n] for pair in pairs]) for n, side in enumerate(("source", "target"))}
    )
    job = replace(JOB, model=ModelSettings(width=64), embeddings=EmbeddingSettings(cbow=True, monolingual=monolingual))
    return starting_table(job, Tokenizer.joint(vocabulary), lambda: [table], held_out)


def closeness(table, vocabulary, words):
    """The share of all pairs of pieces that are less alike than these words are on average."""
    processor = SentencePieceProcessor(model_proto=vocabulary)
    rows = [processor.piece_to_id(f"▁{word}") for word in words.split()]
    assert processor.unk_id() not in rows
    together = np.mean([table[a] @ table[b] for a, b in itertools.combinations(rows, 2)])
    some = table[np.random.default_rng(0).integers(len(table), size=(2, 10_000))]
    return np.mean((some[0] * some[1]).sum(axis=1) < together)


def test_word2vec_fasttext_and_glove_files_give_one_table_and_say_what_they_cover(tmp_path, vocabulary):
    (tmp_path / "glove.txt").write_text(VECTORS)
    (tmp_path / "fast.vec.gz").write_bytes(
        gzip.compress(("5 4\n" + VECTORS.replace("\n", " \r\n")).encode("utf-8-sig"))
    )

    (table, summary), (other, _) = (from_file(tmp_path / name, vocabulary) for name in ("glove.txt", "fast.vec.gz"))

    np.testing.assert_array_equal(table, other)
    assert 4 <= summary["covered"] <= 6 < summary["pieces"]  # 老师 may be a piece with and without a space.
    assert closeness(table, vocabulary, "teacher doctor") > 0.8 > closeness(table, vocabulary, "teacher Beijing")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 3\nteacher 1 2 3\n", r"v.vec:2: this vector has 3 numbers, and model.width is 4"),
        ("teacher 1 2 3 4\ndoctor 1 2 x 4\n", r"v.vec:2: expected a word and then numbers"),
        ("teacher 1 2 3 nan\n", r"v.vec:1: expected a word and then numbers"),
        ("zebra 1 2 3 4\n", r"has none of the vocabulary's"),
    ],
)
def test_a_faulty_file_is_refused_by_line(text, message, tmp_path, vocabulary):
    (tmp_path / "v.vec").write_text(text)

    with pytest.raises(InputError, match=message):
        from_file(tmp_path / "v.vec", vocabulary)


def test_cbow_learns_from_monolingual_text_but_not_from_held_out_lines(tmp_path, vocabulary, generated):
    lines = [pair.english for pair in generated[:2_000]]
    (tmp_path / "en.txt").write_text("\n".join(lines))

    table, summary = by_cbow(vocabulary, generated[-1:], (str(tmp_path / "en.txt"),), [lines[0].upper()])

    assert summary["held_out_lines"] == lines.count(lines[0])
    assert closeness(table, vocabulary, "teacher doctor") > 0.95


@pytest.mark.slow
def test_cbow_puts_weekdays_and_colours_together_on_a_real_corpus(shared_data):
    text = gzip.decompress((shared_data / "tatoeba-zh-en/train.tsv.gz").read_bytes()).decode()
    english = [line.split("\t")[1] for line in text.splitlines()]
    vocabulary = learn_vocabulary(english * 2, 8_000)

    table, _ = by_cbow(vocabulary, [("", sentence) for sentence in english])

    assert closeness(table, vocabulary, "Monday Friday Saturday Sunday") > 0.95
    assert closeness(table, vocabulary, "red blue green black white") > 0.9  # Chance is 0.5.


@pytest.mark.parametrize(
    ("settings", "pairs", "expected"),
    [
        ({}, 29_000, True),
        ({}, 2_000, False),
        ({}, 3_000_000, False),
        ({"embeddings": EmbeddingSettings(cbow=False)}, 29_000, False),
        ({"embeddings": EmbeddingSettings(file="v.vec")}, 29_000, False),
        ({"memory": MemorySettings(fuzzy=True)}, 29_000, False),
    ],
)
def test_cbow_is_the_default_for_a_corpus_of_middling_size(settings, pairs, expected):
    assert has_cbow_by_default(replace(JOB, **settings), pairs) is expected


def test_turning_cbow_off_starts_no_work_since_that_was_the_released_default(project):
    project.run()

    assert project.plan("embeddings.cbow=false").unchanged_because
    assert project.plan("embeddings.cbow=true").changed == ["training"]
