"""Training sees sources with the base forms of some translations written in."""

import itertools

import pyarrow as pa
import pytest

from components.steps.tokenize.encode import TRAIN_SCHEMA
from components.steps.train.term_examples import WEIGHT, term_examples
from components.steps.vocabulary.learn import learn_vocabulary
from model.tokenizer import Tokenizer
from serving.settings import Languages

NOUNS = {
    "draft": ("des Entwurfs", "Entwürfe"),
    "book": ("des Buches", "Bücher"),
    "field": ("des Feldes", "Felder"),
    "account": ("des Kontos", "Konten"),
}
PAIRS = [
    pair
    for (noun, (genitive, plural)), (ours, theirs) in itertools.product(
        NOUNS.items(), [("title", "Titel"), ("owner", "Besitzer"), ("status", "Zustand")]
    )
    for pair in [(f"The {ours} of the {noun}", f"Der {theirs} {genitive}"), (f"All {noun}s", f"Alle {plural}")]
]


def examples_of(pairs):
    tokenizer = Tokenizer.joint(learn_vocabulary([side for pair in PAIRS for side in pair], 400))
    sources, targets = (tokenizer.source.encode(side) for side in zip(*pairs, strict=True))
    table = pa.table([sources, targets, [2] * len(pairs), [True] * len(pairs)], schema=TRAIN_SCHEMA)
    rows = term_examples(table, tokenizer, Languages("en", "de"), 1).to_pylist()
    return [(*(tokenizer.source.decode(row[side]) for side in ("source", "target")), row["weight"]) for row in rows]


def test_a_term_is_given_in_its_base_form_or_its_plural_and_the_translation_stays():
    examples = examples_of(PAIRS)

    sources = {source for source, target, _ in examples if target == "Der Titel des Entwurfs"}
    assert sources <= {"The Titel of the draft", "The title of the Entwurf", "The Titel of the Entwurf"}
    assert any("Entwurf" in source for source in sources)
    assert {source for source, target, _ in examples if target == "Alle Bücher"} == {"All Bücher"}
    assert sum(weight for *_, weight in examples) == pytest.approx(2 * WEIGHT * len(PAIRS))


def test_pairs_without_terms_are_repeated_as_they_are_and_so_keep_their_share():
    assert examples_of([("All of it", "Es")]) == [("All of it", "Es", 2 * WEIGHT / 4)] * 4
