"""Terms are found in any form and accepted in any form, by the same rules in the graph and in Python."""

import json
import re

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from serving.glossary import MAX_SEGMENT_TERMS, Entry, fault_in
from serving.savedmodel.limits import checked_terms
from serving.settings import DecodingSettings, Languages
from serving.text import masking, restoring
from serving.text.python_terms import Terminology
from serving.text.rules import Rules
from serving.text.term_check import TermCheck
from serving.text.terms import TermFinder
from tests.serving.test_text import decoded

GERMAN = Languages("en", "de")
GLOSSARY = {
    "shopping cart": "Korb",
    "cart": "Wagen",
    "cart rule": "Regel",
    "rule": "Norm",
    "workspace": "Raum",
    "user's guide": "Handbuch",
    "terms of use": "AGB",
    "child": "Kind",
    "category": "Rubrik",
    "webhook": "Haken",
    "settings": "Optionen",
    "Data Lake": "Datensee",
    "block": "Block",
    "type": "Art",
    "led": "führte",
    "US": "USA",
    "C++": "C++",
    "Pages": "Pages",
    "COVID-19 test": "Coronatest",
    "机器学习": "Lernen",
    "go": (Entry("Go", exact_case=True),),
    "upload": (Entry("Upload", "noun"), Entry("hochladen", "verb")),
    "account": (Entry("Konto", admitted=("Zugang",), forbidden=("Account",)),),
    "ticket": (Entry(forbidden=("Fahrkarte",)),),
}
FOUND = {
    "Empty Shopping\xa0Cart": "Empty ⟦Korb⟧",
    "EMPTY THE SHOPPING CART": "EMPTY THE ⟦KORB⟧",
    "Two shopping-carts, a shopping\u2009cart": "Two ⟦Körbe⟧, a ⟦Korb⟧",
    "New &Workspace, Work_space or Shopping ~Cart": "New ⟦&Raum⟧, ⟦_Raum⟧ or ⟦~Korb⟧",
    "İ read the user’s guide and the Terms of Use": "İ read the ⟦Handbuch⟧ and the ⟦AGB⟧",
    "Tell us of work_space in the US.": "Tell us of work_space in the ⟦USA⟧.",
    "Children, categories and webhooks of data lakes": "⟦Kinder⟧, ⟦Rubriken⟧ and ⟦Haken⟧ of ⟦Datenseen⟧",
    "One setting of the settings": "One setting of the ⟦Optionen⟧",
    "cartoon, écart, https://a.com/cart %scart": "cartoon, écart, https://a.com/cart %scart",
    "shopping\ncart, shopping   cart": "shopping\n⟦Wagen⟧, shopping   ⟦Wagen⟧",
    "A shopping cart rule": "A ⟦Korb⟧ ⟦Norm⟧",
    "Block this user": "Block this user",
    "You can block users, or have blocked them.": "You can block users, or have blocked them.",
    "Move the block the user chose, and two blocks": "Move the ⟦Block⟧ the user chose, and two ⟦Blöcke⟧",
    "Upload the file, and see the upload": "⟦Hochladen⟧ the file, and see the ⟦Upload⟧",
    "The LED led to pages in Pages": "The LED ⟦führte⟧ to pages in ⟦Pages⟧",
    "Go, go": "Go, ⟦Go⟧",
    "一个COVID-19 test和COVID-19学机器学习吗 C++": "一个⟦Coronatest⟧和COVID-19学⟦Lernen⟧吗 ⟦C++⟧",
    "A ticket": "A ⟦ticket⟧",
    "": "",
}


class InTheGraph:
    def __init__(self, glossary, languages):
        check = TermCheck(languages)
        finder = TermFinder(glossary, languages, check.lemmas)
        rules, texts = Rules.of(DecodingSettings(), languages), tf.TensorSpec([None], tf.string)

        @tf.function(input_signature=[texts] * 3, autograph=False)
        def run(sources, terms, translations):
            masked, translated, terms = finder.with_terms(*masking.mask(sources, rules), *checked_terms(terms))
            marked = restoring.filled(masked.text, tf.where(terms.checks != "", "⟦" + translated + "⟧", masked.spans))
            breaches = check.breaches(translations[:, None], masked.rows, terms.checks)
            return marked, tf.boolean_mask(masked.rows, (breaches.is_missed | breaches.is_forbidden)[:, 0])

        self._run = run

    def marked(self, sources, terms=None):
        terms = [json.dumps(one) for one in terms] if terms else [""] * len(sources)
        return decoded(self._run(sources, terms, sources)[0])

    def breaks(self, source, translation):
        return bool(len(self._run([source], [""], [translation])[1]))


@pytest.fixture(scope="module")
def graph():
    return InTheGraph(GLOSSARY, GERMAN)


@pytest.fixture(scope="module")
def python():
    return Terminology(GLOSSARY, GERMAN)


def emptied(marked):
    return re.sub("⟦.*?⟧", "⟦⟧", marked)


def marked_in_python(terminology, text):
    for found in reversed(terminology.occurrences(text)):
        text = f"{text[: found.start]}⟦⟧{text[found.end :]}"
    return text


def test_a_term_is_found_as_people_write_it(graph, python):
    assert graph.marked(list(FOUND)) == list(FOUND.values())
    assert [marked_in_python(python, text) for text in FOUND] == list(map(emptied, FOUND.values()))


WORDS = "shopping Shopping cart carts CART rule block Block blocked the this can upload US us Pages pages %s C++ go"


@given(
    st.lists(
        st.lists(st.sampled_from([*WORDS.split(), *" \xa0-,\n"]), max_size=9).map(" ".join), min_size=1, max_size=4
    )
)
def test_python_finds_what_the_graph_finds_whatever_the_neighbouring_rows_are(graph, python, texts):
    assert list(map(emptied, graph.marked(texts))) == [marked_in_python(python, text) for text in texts]
    for text in texts:
        assert {found.term for found in python.occurrences(text)} <= python.candidates(text)


def test_a_requests_terms_are_for_its_own_row_and_overrule_the_glossary(graph):
    terms = [{"cart": "Karre", "tea": 'T"ee\\ 🍵'}, {}, {"shopping": "Einkauf", " Café ": "Kaffeehaus"}]

    assert graph.marked(["carts of tea", "carts of tea", "shopping cafés, shopping cart"], terms) == [
        '⟦Karren⟧ of ⟦T"ee\\ 🍵⟧',
        "⟦Wagen⟧ of tea",
        "⟦Einkauf⟧ ⟦Kaffeehäuser⟧, ⟦Korb⟧",
    ]


@pytest.mark.parametrize(
    ("source", "sound", "broken"),
    [
        ("The carts", "Des Wagens", "Der Karren"),
        ("The cart", "Der Einkaufs&wagen", "Der Korb"),
        ("The user's guide", "Die Handbücher", "Die Hand"),
        ("The type", "Die Ereignisarten", "Der Start"),
        ("The settings", "Eine Option", "Die Einstellungen"),
        ("Upload the file", "Laden Sie die Datei hoch", "Laden Sie die Datei"),
        ("Upload the file", "Datei wurde hochgeladen", "Upload der Datei"),
        ("Upload files", "Dateien hochladen", "Dateien senden"),
        ("Upload errors", "Fehler beim Upload", "Sendefehler"),
        ("Open Pages", "Pages-Datei öffnen", "pages öffnen"),
        ("An account", "Zugänge", "Ein Konto, also Accounts"),
        ("An account", "Zwei Konten", "Ein Profil"),
        ("A ticket", "Was auch immer", "Fahrkarten"),
    ],
)
def test_a_translation_has_its_term_inflected_or_in_a_compound(graph, python, source, sound, broken):
    assert [graph.breaks(source, one) for one in (sound, broken)] == [False, True]
    assert [bool(python.breaches(source, one)) for one in (sound, broken)] == [False, True]


@pytest.mark.parametrize(
    ("tags", "term", "target", "source", "sound", "broken"),
    [
        (("de", "fr"), "übergeordnete Seite", "port", "der übergeordneten Seiten", "des ports", "un rapport"),
        (("fr", "en"), "cheval", "child", "les chevaux", "the children", "the kids"),
        (("ja", "zh"), "設定", "设置", "設定を開く", "打开设置", "打开设备"),
    ],
)
def test_other_languages_inflect_by_their_own_dictionaries_or_not_at_all(tags, term, target, source, sound, broken):
    graph, python = (kind({term: target}, Languages(*tags)) for kind in (InTheGraph, Terminology))

    assert [graph.breaks(source, one) for one in (sound, broken)] == [False, True]
    assert [bool(python.breaches(source, one)) for one in (sound, broken)] == [False, True]


SIDE = st.text(min_size=1, max_size=6).filter(lambda text: not fault_in(text) and text == text.strip())


@given(st.dictionaries(SIDE, SIDE, max_size=3), st.booleans(), st.sampled_from([None, 1]))
def test_the_graph_reads_json_as_python_does(terms, ensure_ascii, indent):
    entries, rows = checked_terms(tf.constant(["", json.dumps(terms, ensure_ascii=ensure_ascii, indent=indent)]))

    assert dict(zip(decoded(entries.term), decoded(entries.target), strict=True)) == terms
    assert rows.numpy().tolist() == [1] * len(terms)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ("page=Seite", "JSON object of strings"),
        ('{"page": 1}', "JSON object of strings"),
        ('{"page": "Seite",}', "JSON object of strings"),
        ('{"page": " "}', "1 to 200 characters"),
        ('{"page": "a\\nb"}', "no control character"),
        (json.dumps({"a" * 201: "b"}), "1 to 200 characters"),
        (json.dumps(dict.fromkeys(range(MAX_SEGMENT_TERMS + 1), "b")), "up to 500 terms"),
    ],
    ids=range(7),
)
def test_faulty_terms_are_refused(graph, terms, cause):
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        graph._run(["page"], [terms], [""])


def test_terms_that_overlap_without_end_are_refused(graph):
    with pytest.raises(tf.errors.InvalidArgumentError, match="overlap too often"):
        graph.marked(["a " * 2_000], [{"a " * 90: "b"}])
