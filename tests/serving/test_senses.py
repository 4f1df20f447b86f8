"""An entry answers for its own context and plural form. For any other use, it gives only a draft."""

from decimal import Decimal

import babel
import numpy as np
import pytest
import tensorflow as tf

from serving import client
from serving.engines.session import LoadedModel
from serving.memory.choosing import memory_of
from serving.memory.exact import GraphMemory, Senses
from serving.memory.plurals import forms_of_numbers
from serving.savedmodel.replacing import senses_of, with_memory
from serving.segments import Segment, Sense
from serving.settings import DecodingSettings, Languages
from serving.text.rules import Rules
from serving.version import VersionFolder

OPEN = [("Open", "Öffnen", "verb"), ("Open", "Offen", "status"), ("May", "Mai", "month")]
FILES = [
    ("%d file", "%d файл", "", "one"),
    ("%d files", "%d файла", "", "few"),
    ("%d files", "%d файлов", "", "many"),
]


def memory(pairs, corrections, pattern):
    rows = [*pairs, *corrections]
    sides, senses = zip(*(row[:2] for row in rows), strict=True), [Sense(*row[2:]) for row in rows]
    return memory_of(*sides, np.ones(len(rows), int), np.arange(len(rows)) >= len(pairs), pattern, senses).memory


def asking(pairs, corrections=(), language="de"):
    """Returns a function that gives the memory's answer, with a `?` after a draft."""
    rules = Rules.of(DecodingSettings(), Languages("en", language))
    exact = GraphMemory(memory(pairs, corrections, rules.pattern), rules)

    def ask(text, context="", plural_form=""):
        found = exact.answers(tf.constant([text]), Senses(tf.constant([context]), tf.constant([plural_form])))
        return found.translations.numpy()[0].decode() + "?" * bool(found.is_draft[0])

    return ask


def test_a_context_gets_its_own_translation_and_any_other_a_draft():
    ask = asking([*OPEN, ("Save", "Speichern")])

    assert [ask("Open", context) for context in ("verb", "status", "", "door")] == ["Öffnen", "Offen", *["Offen?"] * 2]
    assert [ask("May", context) for context in ("month", "", "permission")] == ["Mai", "Mai", "Mai?"]
    assert ask("Save", "menu.save") == "Speichern"


def test_an_entry_without_a_context_is_the_one_for_a_request_without_one():
    ask = asking([("May", "Май"), ("May", "мая", "date")])

    assert [ask("May", context) for context in ("", "date", "other")] == ["Май", "мая", "Май?"]


def test_a_running_number_picks_its_entry_but_does_not_bind_it():
    ask = asking([("Open", "Öffnen", "1"), ("Open", "Offen", "2"), ("Save", "Speichern", "3")])

    assert [ask("Open", "1"), ask("Open", "9"), ask("Save", "9")] == ["Öffnen", "Offen?", "Speichern"]
    assert asking([("Open", "Offen", "1")], [("Open", "Auf")])("Open", "1") == "Auf"


def test_translations_that_disagree_within_a_sense_give_a_draft_until_one_is_corrected():
    pairs = [("Apply %s", "%s anwenden"), ("Apply %s", "%s übernehmen")]
    before, after = asking(pairs), asking(pairs, [("Apply {x}", "{x} nutzen")])

    assert [before("Apply %s"), before("Apply %d")] == ["%s übernehmen?", "%d übernehmen?"]
    assert [after("Apply %s"), after("Apply %d")] == ["%s nutzen", "%d nutzen"]


def test_an_entry_whose_sides_differ_in_outer_white_space_comes_back_as_it_was_written():
    ask = asking([(" By %s ", "По %s"), ("Done.", "Готово. ")])

    assert [ask(text) for text in (" By %s ", "By %s\n", " By %d ")] == ["По %s", "По %s\n", " По %d "]
    assert [ask("Done."), ask(" Done.")] == ["Готово. ", " Готово."]


def test_each_plural_form_gets_its_own_translation():
    ask = asking([*FILES, ("%d rows", "%d строк"), ("%d row", "%d строка")], language="ru")

    found = [ask("%d files", "", form) for form in ("few", "many", "other", "")]
    assert found == ["%d файла", "%d файлов", "%d файлов?", "%d файлов?"]
    assert [ask("{n} files", "key", "few"), ask("%d file", "", "few")] == ["{n} файла", "%d файл?"]
    assert [ask("%d rows", "", "few"), ask("%d row", "", "one")] == ["%d строк?", "%d строка"]
    assert asking([("%d rows", "%d Zeilen")])("%d rows", "", "other") == "%d Zeilen"


def test_a_correction_overrules_only_its_own_sense():
    corrections = [("Open", "Auf", "verb"), ("Open", "Frei"), ("%d files", "%d шт.", "", "few"), ("%d file", "%d ф.")]
    ask = asking([*OPEN, *FILES], [*corrections, ("Open", "Aufmachen", "verb")], "ru")

    assert [ask("Open", context) for context in ("verb", "status", "")] == ["Aufmachen", "Offen", "Frei"]
    assert [ask("%d files", "", "few"), ask("%d files", "", "many")] == ["%d шт.", "%d файлов"]
    assert ask("%d file", "", "one") == "%d ф."


def test_a_number_that_needs_another_plural_form_gives_a_draft():
    ask = asking([("Delete 500 files", "Удалить 500 файлов")], language="ru")

    found = [ask(f"Delete {number} files") for number in (500, 711, 701, 702)]
    assert found == [f"Удалить {rest}" for rest in ("500 файлов", "711 файлов", "701 файлов?", "702 файлов?")]


@pytest.mark.parametrize("language", ["ru", "ar", "pl", "fr", "cs", "lt", "sl", "hr", "de", "ja"])
def test_numbers_take_the_forms_that_cldr_gives_them(language):
    numbers = [*map(str, range(0, 1_300, 7)), "1,001", "2,000,000", "12,345,678,901,234,522", "0.5", "1.5", "2.21"]

    found = forms_of_numbers(tf.constant(numbers), tf.range(len(numbers)), len(numbers), Languages("en", language))

    expected = [babel.Locale(language).plural_form(Decimal(number.replace(",", ""))) for number in numbers]
    assert [form.decode()[1:] or "other" for form in found.numpy()] == expected


def test_the_segments_signature_gives_senses_and_drafts_and_refuses_what_it_cannot_do(exported_with_memory, tmp_path):
    base = VersionFolder(exported_with_memory)
    version = with_memory(base, memory(OPEN, [], base.manifest().served_pattern), tmp_path / "2")
    model = LoadedModel(version.path, warm_up=False)

    found = client.segments(model, [Segment("Open", "verb"), Segment("Open"), Segment("Open\nMay", "status")])

    assert [(row.translation, row.origin, row.confidence, row.match_target) for row in found] == [
        ("Öffnen", "memory", 1, "Öffnen"),
        ("Offen", "draft", 0.5, "Offen"),
        ("Offen\nMai", "draft", 0.5, ""),
    ]
    assert senses_of(version) == [Sense(row[2]) for row in OPEN]
    sound = {"text": ["Open"], "context": [""], "plural_form": [""], "terms": [""]}
    for field, value, cause in (
        ("plural_form", "2", "few"),
        ("terms", '{"a": 1}', "JSON"),
        ("context", "x" * 5_000, "bytes"),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
            model.predict("segments", sound | {field: [value]})
