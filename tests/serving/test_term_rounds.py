"""A sentence is searched again only while it lacks a term, and every kind of model ends up with it."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from model.tokens import RESERVED_PIECES
from serving.client import alternatives, segments
from serving.engines.ctranslate2_engine import _packed, _unpacked
from serving.engines.loading import load_model
from serving.glossary import Entry
from serving.savedmodel.checked_search import Searched
from serving.savedmodel.graph import TranslationGraph
from serving.savedmodel.replacing import with_memory
from serving.savedmodel.token_rows import pack_rows
from serving.segments import Segment
from serving.settings import Languages
from serving.version import VersionFolder
from tests.serving.test_replacing import memory_with
from tests.serving.test_text import decoded

GLOSSARY = {
    "page": "Seite",
    "draft": "Entwurf",
    "task": "Auftrag",
    "ticket": (Entry(forbidden=("Fahrkarte",)),),
}
MEMORY = {"Open the old draft now": "Alte Skizze jetzt öffnen"}
# What a model says to each source, best first. # is the first span and § the second, and a match follows an arrow.
SCRIPT = {
    "Hello": ["Hallo"],
    "This page": ["Dieses Blatt", "Diese Seite", "Jene Seite"],
    "Title of the draft": ["Titel der Skizze"],
    "Title of the Entwurf": ["Titel des Entwurfs"],
    "Give # a task on a page": ["Gib # einen Job auf einer Seite"],
    "Give # a Auftrag on a page": ["Gib # einen Job auf einer Seite"],
    "Give # a # on a page": ["Gib # einen § auf einer Seite"],
    "A ticket": ["Eine Fahrkarte", "Ein Ticket"],
    "The ticket": ["Die Fahrkarte"],
    "Open the new draft now → Alte Skizze jetzt öffnen": ["Neue Skizze jetzt öffnen"],
    "Open the new Entwurf now → Alte Skizze jetzt öffnen": ["Neue Skizze jetzt öffnen"],
    "Open the new Entwurf now": ["Neuen Entwurf jetzt öffnen"],
    "Tasks": ["Jobs"],
    "Aufträge": ["Jobs"],
    "#": ["Unsinn #"],
}


@pytest.fixture(scope="module")
def scripted(exported):
    """Translates with the graph's own text handling around SCRIPT, and also returns what each round was shown."""
    version, rounds = VersionFolder(exported), []
    manifest = replace(version.manifest(), languages=Languages("en", "de"), glossary=GLOSSARY, max_length=99)
    graph, side = (
        TranslationGraph(version.model(), manifest, memory=memory_with(MEMORY, manifest)),
        version.tokenizer().source,
    )

    def answer(sources, matches, width):
        texts = [
            [side.decode(_unpacked(one)).replace(RESERVED_PIECES[0], "#") for one in column]
            for column in (sources, matches)
        ]
        rounds.append([" → ".join(filter(None, pair)) for pair in zip(*texts, strict=True)])
        tokens, scores = np.full((len(sources), width), b"", object), np.full((len(sources), width), -1e9, "float32")
        for row, shown in enumerate(rounds[-1]):
            for rank, text in enumerate(SCRIPT[shown][:width]):
                ids = side.encode([text.translate(str.maketrans("#§", "".join(RESERVED_PIECES[:2])))])[0]
                tokens[row, rank], scores[row, rank] = _packed(ids), -1 - rank
        return tokens, scores

    def search(marked, beam_size, n_best, width, matches):
        read = pack_rows(matches.tokens)
        tokens, scores = tf.numpy_function(answer, [pack_rows(marked), read, width], [tf.string, tf.float32])
        return Searched(tf.ensure_shape(tokens, [None, None]), tf.ensure_shape(scores, [None, None]), read)

    graph.search = search
    specs = [tf.TensorSpec([None], tf.string), *[tf.TensorSpec([None], tf.int32)] * 2]
    traced = tf.function(graph.with_provenance, specs, autograph=False)

    def translate(*texts, n_best=1):
        rounds.clear()
        found, _ = traced(texts, [0] * len(texts), [n_best] * len(texts))
        return [" / ".join(filter(None, decoded(row))) for row in found.translations], rounds

    return translate


def test_a_term_is_first_sought_in_the_beam_then_written_into_the_source_and_at_last_masked(scripted):
    translations, rounds = scripted("Hello\nTitle of the draft", "This page", "Give {x} a task on a page", "Page")

    assert translations == [
        "Hallo\nTitel des Entwurfs",
        "Diese Seite",
        "Gib {x} einen Auftrag auf einer Seite",
        "Seite",
    ]
    assert rounds == [
        ["Hello", "Title of the draft", "This page", "Give # a task on a page"],
        ["Title of the Entwurf", "Give # a Auftrag on a page"],
        ["Give # a # on a page"],
    ]


def test_every_alternative_has_the_term(scripted):
    assert scripted("This page", n_best=3)[0] == ["Diese Seite / Jene Seite"]


def test_a_forbidden_translation_is_avoided_where_the_beam_has_another(scripted):
    assert scripted("A ticket", "The ticket") == (["Ein Ticket", "Die Fahrkarte"], [["A ticket", "The ticket"]])


def test_a_sentence_keeps_its_fuzzy_match_until_that_outweighs_the_hint(scripted):
    translations, rounds = scripted("Open the new draft now")

    assert translations == ["Neuen Entwurf jetzt öffnen"]
    assert ["→" in shown for (shown,) in rounds] == [True, True, False]


def test_a_plural_is_hinted_as_a_plural_and_is_pasted_in_as_one(scripted):
    translations, rounds = scripted("Tasks")

    assert (translations, rounds[:2]) == (["Aufträge"], [["Tasks"], ["Aufträge"]])


def test_an_approved_translation_outranks_the_glossary_but_not_a_requests_terms(exported_with_memory):
    asked = [Segment("Open the cat.", terms=terms) for terms in ({}, {"cat": "Kater"}, {"cat": "Mieze"})]

    plain, fitting, other = segments(load_model(exported_with_memory, warm_up=False), asked)

    assert [(row.translation, row.origin) for row in (plain, fitting)] == [("Öffne den Kater.", "memory")] * 2
    assert ("Mieze" in other.translation, other.origin) == (True, "model")


def test_a_version_takes_another_glossary_with_the_same_graph(exported, tmp_path):
    first = VersionFolder(exported)
    changed = with_memory(first, None, tmp_path / "2", {"dog": (Entry("Hund", "noun"),)})
    model = load_model(first.path, warm_up=False)

    def has(*terms):
        (found,) = alternatives(model, ["我爱 cat dog"], 0, 1)
        return [term in found[0].translation for term in terms]

    before = has("Katze", "Hund")
    model.take_memory_of(changed)

    assert (before, has("Katze", "Hund")) == ([True, False], [False, True])
    assert changed.graph.read_bytes() == first.graph.read_bytes()
    assert changed.manifest().glossary == {"dog": (Entry("Hund", "noun"),)}
