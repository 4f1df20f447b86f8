"""The exported memory finds the closest entry, and the search follows it."""

import random
from dataclasses import replace

import numpy as np
import pytest
import requests
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from model.origin import Pretrained
from model.pretrained.checkpoint import read_checkpoint
from model.tokens import RESERVED_PIECES
from model.weights import EMBEDDINGS
from serving import client
from serving.engines.session import LoadedModel
from serving.memory import match_index
from serving.memory.entries import TranslationMemory
from serving.memory.exact import GraphMemory
from serving.memory.fuzzy import LEAST_SIMILARITY, POSTINGS_AT_ONCE, FuzzyMatches
from serving.memory.look_ups import look_ups
from serving.memory.tables import NO_ENTRY
from serving.memory.words import words_of
from serving.savedmodel.export import export_model
from serving.settings import DecodingSettings, Languages
from serving.text import patterns
from serving.text.rules import Rules
from serving.version import VersionFolder
from tests.forking import running_server
from tests.serving.conftest import SIMILAR

FIRST, SECOND = RESERVED_PIECES[:2]


class Finder:
    def __init__(self, pairs, languages=("en", "de")):
        memory = TranslationMemory(list(pairs), list(pairs.values()), {}, is_fuzzy=True)
        self.exact = GraphMemory(memory, Rules(patterns.protected(), Languages(*languages)))
        self.fuzzy = FuzzyMatches(memory, self.exact, [patterns.protected()] * 2)

    def __call__(self, *texts, own=None):
        found = self.fuzzy.find(self.fuzzy.masked(tf.constant(texts, tf.string)), own and tf.constant(own))
        translations = [text.decode() for text in found.translations.numpy()]
        return list(zip(found.entries.numpy().tolist(), found.similarities.numpy().tolist(), translations, strict=True))


@pytest.fixture(scope="module")
def guided(exported_with_fuzzy_memory):
    return LoadedModel(exported_with_fuzzy_memory)


def words(text):
    return words_of(tf.constant([text])).values.numpy().tolist()


def test_words_are_compared_without_case_punctuation_accelerators_endings_or_the_value_of_numbers():
    assert words("Ü_berschriften: 12…") == words("überschrift 7") != words("überschrift")
    assert [len(words(text)) for text in ("打开文件", "re-open it", f"a{FIRST}b", "?!", "")] == [4, 3, 3, 0, 0]


def test_the_entry_found_is_as_close_as_exhaustive_search_finds():
    rng, vocabulary = random.Random(0), [f"{a}{b}" for a in "abcdefghij" for b in "aeiou"]
    at_once = POSTINGS_AT_ONCE // match_index.POSTINGS_PER_QUERY
    texts = [" ".join(rng.choices(vocabulary, k=rng.randint(1, 6))) for _ in range(400 + 16 * at_once)]
    entries, queries = dict.fromkeys(texts[:400], "x"), texts[400:]

    found = Finder(entries)(*queries)

    def similarity(ours, theirs):
        return Levenshtein.normalized_similarity(ours.split(), theirs.split())

    best = [max(similarity(query, source) for source in entries) for query in queries]
    reached = [
        similarity(query, list(entries)[entry]) if entry != NO_ENTRY else 0
        for query, (entry, _, _) in zip(queries, found, strict=True)
    ]
    assert [score for _, score, _ in found] == pytest.approx(reached, abs=1e-6)
    assert (
        np.mean([ours == (theirs >= LEAST_SIMILARITY) * theirs for ours, theirs in zip(reached, best, strict=True)])
        > 0.98
    )


def test_the_closest_entry_is_found_even_if_thousands_have_each_of_its_words():
    rng, vocabulary = random.Random(0), [f"{letter}o" for letter in "bcdfghjklmnp"]
    entries = {" ".join(rng.choices(vocabulary, k=12)): "x" for _ in range(15_000)}

    found = Finder(entries)(*(f"{source} now" for source in rng.sample(list(entries), 100)))

    assert np.mean([score == pytest.approx(12 / 13) for _, score, _ in found]) >= 0.95


def test_of_entries_that_are_equally_close_in_words_the_closest_in_characters_wins():
    find = Finder({"Delete chapter": "a", "Delete rows": "b", "Delete everything": "c"})

    assert find("Delete row", "Delete chart") == [(1, 0.5, "b"), (0, 0.5, "a")]


def test_a_hidden_entry_and_a_texts_own_entry_are_passed_over_and_a_weak_match_is_only_reported():
    find = Finder({"Open the file": "a", "Open the last file": "b", "Open it": "c"})

    assert [found[2] for found in find("Open the file", "Open the file", own=[NO_ENTRY, 0])] == ["a", "b"]
    find.exact.tables.hidden.assign([True, True, False])
    assert find("Open the file", "the last file") == [(2, pytest.approx(1 / 3), ""), (NO_ENTRY, 0, "")]


def test_each_sentence_of_an_entry_is_found_on_its_own():
    find = Finder(
        {"Save it now. Then close the window.": "Jetzt speichern. Dann das Fenster schließen.", "A b. C.": "Ab c."}
    )

    assert find("Then close the door.", "C.") == [
        (0, 0.75, "Dann das Fenster schließen."),
        (1, pytest.approx(1 / 3), ""),
    ]


def test_a_text_with_too_many_words_or_none_finds_nothing():
    long = "word " * (match_index.MOST_WORDS + 1)
    find = Finder({long: "a", "…": "b"})

    assert (find(long, "…", "", "word"), find()) == ([(NO_ENTRY, 0, "")] * 4, [])


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("Page 3 of 10", "Von 10 Seite 3", "Page 7 of 25", "Von 25 Seite 7"),
        ("Move 2 to row 2", "2 in Zeile 2", "Move 5 to row 6", "5 in Zeile 6"),
        ("Wait 1.5 seconds", "Warte 1,5 Sekunden", "Wait 2.25 seconds", "Warte 2,25 Sekunden"),
        ("Wait 30 seconds", "Warte 30 Sekunden", "Wait some seconds", "Warte Sekunden"),
        ("The first try", "Der 1. Versuch ½", "The first 9", "Der . Versuch"),
        ("Copy {a} to {b}", "Nach {b} kopieren: {a}", "Copy %s to <x>", f"Nach {SECOND} kopieren: {FIRST}"),
        ("Copy {a} to {b}", "Nach {b} kopieren: {a}", "Copy %s to me", f"Nach kopieren: {FIRST}"),
        ("Order XJ-20 is 4 days late", "XJ-20: 4 Tage", "Order 8 is %d days late", f"{FIRST}: 8 Tage"),
        ("See the help", "Siehe https://example.com/de %s", "See the help %d", "Siehe"),
        ("Use this", f"Nimm {chr(ord(FIRST) + 64)}\ndas", "Use this 5", "Nimm das"),
    ],
)
def test_a_match_has_the_texts_numbers_and_spans_in_place_of_its_own(source, target, text, expected):
    assert Finder({source: target})(text)[0][2] == expected


def test_a_model_without_a_preference_of_its_own_follows_a_very_close_match(exported, tmp_path):
    plain, pairs = VersionFolder(exported), {"Close the window now": "He likes tea", "Buy 47 for %s": "%s has 8 47"}
    model, memory = plain.model(), TranslationMemory(list(pairs), list(pairs.values()), {}, is_fuzzy=True)
    model.weights[EMBEDDINGS][:] = 0  # Every piece is then as likely as any other.
    export_model(model, replace(plain.manifest(), max_length=64), tmp_path / "1", memory=memory)

    found = client.translate(LoadedModel(tmp_path / "1", warm_up=False), ["close the window, now", "buy 5 for {name}"])

    assert list(found) == ["He likes tea", "{name} has 5"]


@given(st.lists(st.sampled_from(["Send", "copies", "to", "today", "9", "%d", "<b>", "XJ-9"]), min_size=1, max_size=7))
def test_no_number_or_span_of_a_match_reaches_the_answer(guided, pieces):
    (translation,) = client.translate(guided, [text := " ".join(pieces)])

    spans = patterns.compiled(patterns.any_of(patterns.NEVER_INVENTED, "XJ-9"))
    assert sorted(spans.findall(translation)) == sorted(spans.findall(text))
    assert "4711" not in translation


def test_no_row_depends_on_another(guided):
    texts = ["please close the door now", "", "File", "我喜欢茶。", "Send 8 copies", "Close the window. Send %s today"]

    together = list(client.detailed(guided, texts))

    alone = [next(client.detailed(guided, [text])) for text in texts]
    assert together == [row._replace(confidence=pytest.approx(row.confidence, rel=1e-3)) for row in alone]
    assert [row.translation for row in together] == list(client.translate(guided, texts))
    assert list(client.translate(guided, [])) == []


def test_a_sentence_with_a_term_gets_its_match_and_one_without_a_match_the_models_own_translation(guided):
    texts = ["please close the cat, now", "我喜欢茶。", "please close the door, now"]
    found, digests = list(client.translate(guided, texts)), [lookup.digest for lookup in client.look_up(guided, texts)]

    guided.hide(np.ones(len(SIMILAR), bool))
    unaided = list(client.translate(guided, texts))
    guided.hide(np.zeros(len(SIMILAR), bool))

    assert ("Katze" in found[0], found[1], list(map(bool, digests))) == (True, unaided[1], [True, False, True])


def test_detailed_gives_the_origin_and_the_closest_entry_over_http(exported_with_fuzzy_memory):
    window, copies = list(SIMILAR)[:2]
    texts = [window, "Send 4711 copies to %d today", "please close the window, now", f"{window}\n我", "12", "我"]
    with running_server(exported_with_fuzzy_memory.parent, "--no-playground") as url:
        body = {"signature_name": "detailed", "instances": texts}
        rows = requests.post(f"{url}:predict", json=body, timeout=60).json()["predictions"]
        with pytest.raises(client.MissingSignatureError):
            client.RemoteModel(url).predict("later", {"text": texts})

    assert [(row["origin"], row["match_source"], round(row["match_score"], 2)) for row in rows] == [
        ("memory", window, 1),
        ("memory", copies, 1),
        ("model", window, 0.99),
        ("model", window, 0.83),
        ("copy", "", 0),
        ("model", "", 0),
    ]
    assert [row["match_target"] for row in rows] == [SIMILAR.get(row["match_source"], "") for row in rows]
    assert [row["confidence"] == 1 for row in rows] == [row["origin"] != "model" for row in rows]


def test_confidence_is_the_geometric_mean_of_the_least_sure_sentences_probabilities(loaded, exported):
    texts = ["我喜欢茶。", "他不喝咖啡。"]
    first, second, both = client.detailed(loaded, [*texts, "".join(texts)])

    found = loaded.predict("attention", {"text": texts})
    lengths, scores = (
        np.array(found["target_length"]),
        [row[0].score for row in client.alternatives(loaded, texts, 0, 1)],
    )
    assert [first.confidence, second.confidence] == pytest.approx(
        np.exp(scores * (5 + lengths) / 6 / lengths), rel=1e-4
    )
    assert both.confidence == pytest.approx(min(first.confidence, second.confidence), rel=1e-4)
    assert (both.origin, both.match_source, both.match_target, both.match_score) == ("model", "", "", 0)


def test_attention_maps_show_the_source_without_the_match_that_was_read(guided, exported):
    text = "please close the window"
    found = guided.predict("attention", {"text": [text, "我"]})

    assert found["translation"] == list(client.translate(guided, [text, "我"]))
    length = found["source_length"][0]
    tokenizer = VersionFolder(exported).tokenizer()
    assert length == len(tokenizer.source.encode([text])[0]) + 1
    cross = np.array(found["cross_attention"])[0, :, :, : found["target_length"][0]]
    assert cross[..., :length].sum(-1) == pytest.approx(1, abs=1e-4)


def test_without_exact_matches_only_the_listed_entries_answer():
    memory = TranslationMemory(["Open", "Close"], ["Auf", "Zu"], {}, is_fuzzy=True)

    def answers(answering):
        found = GraphMemory(replace(memory, answering=answering), Rules(patterns.protected(), Languages("en", "de")))
        return found.answers(tf.constant(["Open", "Close", ""])).translations.numpy().tolist()

    assert (answers([1]), answers([])) == ([b"", b"Zu", b""], [b""] * 3)


def test_a_match_keeps_its_words_although_the_source_side_lacks_their_script(marian_folder):
    tokenizer = read_checkpoint(marian_folder, Pretrained("zh-en", "1")).tokenizer
    memory = TranslationMemory(["我 的 朋友 喜欢 咖啡"], ["My friend likes ☃ coffee in Łódź"], {}, is_fuzzy=True)
    _, fuzzy = look_ups(memory, Rules.of(DecodingSettings(), Languages("zh", "en"), tokenizer))

    found = fuzzy.find(tf.constant(["我 的 朋友 喜欢 茶"]))

    assert found.translations.numpy()[0].decode() == "My friend likes coffee in Łódź"
