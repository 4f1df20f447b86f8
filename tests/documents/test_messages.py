"""A message keeps its syntax whatever the model does, or else it stays as it is and is named."""

import json
import re

import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from serving.documents.messages import choosing, placeholders
from serving.documents.messages.fluent_patterns import FLUENT
from serving.documents.messages.icu import ICU
from serving.documents.messages.message_format import IN_PROPERTIES
from serving.documents.messages.syntax import MessageSyntaxError, skeleton
from serving.glossary import Entry
from tests.documents.translators import Rewriting, document_of, translated, written


def reckless(memory=()):
    """Writes everything in capitals but the names of codes."""
    return Rewriting(
        lambda text: re.sub(r"\{%?c\d+%?\}|</?[gx]\d+/?>|<br id|(\w)", lambda m: (m[1] or "").upper() or m[0], text),
        memory,
    )


def through_po(text, flag="", model=None, target="de", plural=""):
    entry = polib.POEntry(
        msgid=text, flags=[flag] * bool(flag), msgid_plural=plural, msgstr_plural={0: ""} if plural else {}
    )
    (found,) = polib.pofile(translated("a.po", str(entry), model or reckless(), target)[0])
    return [*found.msgstr_plural.values()] if plural else found.msgstr


def through_json(text, model=None, target="de", name="a.json"):
    return json.loads(translated(name, json.dumps({"key": text}), model or reckless(), target)[0])["key"]


def expected(marked):
    """What is between ⟦ and ⟧ stays, and the rest is in capitals."""
    parts = re.split("[⟦⟧]", marked)
    return "".join(parts), "".join(part if index % 2 else part.upper() for index, part in enumerate(parts))


@pytest.mark.parametrize(
    ("flag", "marked"),
    [
        ("c-format", "read ⟦%-8.*s⟧ at ⟦%<PRIu64>⟧, ⟦% d⟧ or 5%% of ⟦%zu⟧"),
        ("python-format", 'see ⟦<a %(more)s>⟧here⟦</a>⟧ or ⟦<a href="%(u)s" class="x">⟧there⟦</a>⟧, ⟦%(a)s.b_c⟧'),
        ("python-brace-format", "pay ⟦{a.b[0]!r:>{w}}⟧ and ⟦{}⟧"),
        ("java-format", "it''s ⟦{0,date,short}⟧ for ⟦'{'you'}'⟧"),
        ("qt-format", "copy ⟦%L1⟧ to ⟦%12⟧"),
        ("sh-format", "go to ⟦$dir⟧ or ⟦${b}⟧"),
        ("scheme-format", "take ⟦~a⟧ and ⟦~10,2f⟧"),
        ("", "use ⟦--dry-run⟧ or ⟦-x⟧ with ⟦a.json⟧, then call ⟦close()⟧"),
    ],
)
def test_a_catalogues_flag_names_the_syntax(flag, marked):
    source, translation = expected(marked)

    assert through_po(source, flag) == translation


@pytest.mark.parametrize(
    "marked",
    [
        'go to ⟦$t(a.b, {"count": 2})⟧, ⟦{{- name, upper}}⟧',
        "see ⟦@:a.b⟧ or ⟦@.lower:{'c'}⟧ for ⟦{name}⟧ at ⟦ann{'@'}example.com⟧",
        "you have ⟦%<a>.1f⟧ and ⟦%{b}⟧",
        "hi ⟦$guest⟧, ⟦@guest⟧, ⟦%folder⟧ and ⟦__guest__⟧, ⟦%1$,.2f⟧ or ⟦%#@photos@⟧",
        '⟦[color=green]⟧go⟦[/color]⟧ to ⟦[map city="here"]⟧',
        "⟦{0} ⟧none⟦|]0,Inf] %count%⟧ cars",
        "one car ⟦||||⟧ ⟦{{ a | upper }}⟧ cars",
        "⟦{n, plural, offset:1 =0 {⟧none⟦} other {{g, select, a {⟧hers⟦} other {⟧his⟦}} #} one {⟧it⟦}}⟧ now",
        "⟦EEE, MMM d, yyyy⟧",
    ],
)
def test_a_resource_keeps_what_its_library_reads(marked):
    source, translation = expected(marked)

    assert through_json(source) == translation


def test_no_word_runs_into_a_linked_message_and_no_apostrophe_quotes_an_argument():
    assert through_json("see @:a now", Rewriting(lambda text: text.replace(" now", ", jetzt"))) == "see @:a , jetzt"
    assert through_json("the {a}", Rewriting(lambda text: text.replace("the ", "l'")), "fr") == "l’{a}"


def test_the_next_hypothesis_is_taken_and_then_the_source_stays():
    def losing(text):
        return re.sub(r"%\w|\{%c\d%\}", "", text)

    content = '{\n"a": "Tea",\n"b": "Pay %s now"}'
    retried, left = (
        document_of("a.json", content, Rewriting(losing, others=others)) for others in ([str.swapcase, str.strip], [])
    )

    assert json.loads(written(retried)) == json.loads(written(left)) == json.loads(content)
    assert (retried.untranslated, retried.flagged[-1].place) == ([], 3)
    assert "first choice did not fit" in retried.flagged[-1].cause
    assert [(remark.place, remark.text) for remark in left.untranslated] == [(3, "Pay %s now")]


def test_a_text_that_is_only_a_term_or_a_number_gets_what_the_model_made_of_it():
    assert through_json("1,250.5", Rewriting(lambda _: "1.250,5")) == "1.250,5"


def test_arguments_that_are_filled_by_position_never_change_places():
    swapping = Rewriting(lambda text: " ".join(reversed(text.split())))

    assert through_po("%s has %d", "c-format", swapping) == ""
    assert through_po("%1$s has %2$d", "c-format", swapping) == "%2$d has %1$s"


def test_a_text_that_the_model_only_repeats_gets_its_next_hypothesis_unless_it_may_be_a_name():
    model = Rewriting(str, others=[str.title, lambda text: "Nie mittags gießen"])

    assert [through_json(text, model) for text in ("Never water at noon", "Ann Lee")] == [
        "Nie mittags gießen",
        "Ann Lee",
    ]


@pytest.mark.parametrize(
    ("approved", "is_used"),
    [("%2$i mal %1$s", True), ("%d mal %s", False), ("%s oft", False), ("%s zu 5 % %d", False)],
)
def test_an_approved_translation_may_reorder_its_arguments_but_must_load(approved, is_used):
    assert through_po("%s %d times", "c-format", reckless({"%s %d times": approved})) == (
        approved if is_used else "%s %d TIMES"
    )


def test_an_approved_date_pattern_may_have_other_fields():
    assert through_po("%b %d, %Y", "python-format", reckless({"%b %d, %Y": "%d.%m.%Y"})) == "%d.%m.%Y"


def russian(text):
    """Inflects for the number that it sees, as a model does."""
    number = int(found[0]) if (found := re.search(r"\b\d+\b", text)) else 37
    return re.sub("files?", {1: "файл", 21: "файл", 2: "файла"}.get(number, "файлов"), text)


def test_each_plural_form_is_translated_with_a_number_that_takes_it():
    model = Rewriting(russian)

    assert through_po("One file", "c-format", model, "ru", "%d files") == ["%d файл", "%d файла", "%d файлов"]
    assert through_po("%d file", "c-format", model, "de", "%d files") == ["%d файл", "%d файлов"]
    assert through_json("{n, plural, one {a file} other {# files}}", model, "ru") == (
        "{n, plural, one {# файл} few {# файла} many {# файлов} other {# файлов}}"
    )


@pytest.mark.parametrize(
    ("name", "content", "added"),
    [
        ("a.json", '{\n  "a_one": "b",\n  "a_other": "{{count}} files"\n}', '"a_few": "{{count}} файла",\n  "a_many"'),
        (
            "a.json",
            '{"a_ordinal_one": "b", "a_ordinal_other": "c", "b_other": "d"}',
            '"b", "a_ordinal_other": "c", "b_o',
        ),
        ("a.json", '{"male": "a", "one": "b", "other": "c"}', '"b", "other"'),
        ("a.yml", "a:\r\n  one: b\r\n  'other': '%{count} files'\r\n", "'few': \"%{count} файла\"\r\n  'many': "),
        (
            "a.xml",
            '<resources><plurals><item quantity="other">%d files</item></plurals></resources>',
            '"few">%d файла<',
        ),
        ("a.ftl", "a = { $n ->\n  *[other] { $n } files\n}\n", "\n   [few] { $n } файла\n   [many]"),
        ("a.ts", '<TS><context><message numerus="yes"><source>%n files</source></message></context></TS>', "%n файла<"),
        (
            "a.stringsdict",
            "<plist><dict><key>a</key><dict><key>n</key><dict><key>NSStringFormatSpecTypeKey</key>"
            "<string>NSStringPluralRuleType</string><key>other</key><string>%d files</string></dict></dict>"
            "</dict></plist>",
            "</string><key>one</key><string>%d файл</string><key>few</key><string>%d файла<",
        ),
    ],
)
def test_a_file_gets_the_plural_forms_of_its_target(name, content, added):
    assert added in translated(name, content, Rewriting(russian), "ru")[0]


def test_a_string_catalogue_gets_only_what_its_target_lacks():
    def unit(value, state="translated"):
        return {"stringUnit": {"state": state, "value": value}}

    def counted(**forms):
        return {"substitutions": {"n": {"argNum": 1, "variations": {"plural": forms}}}}

    strings = {
        "Open": {},
        "Name": {"shouldTranslate": False},
        "done": {"localizations": {"en": unit("Done"), "ru": unit("Готово")}},
        "list": {"localizations": {"en": unit("%#@n@") | counted(one=unit("A file"), other=unit("%arg files"))}},
    }
    content = json.dumps({"sourceLanguage": "en", "strings": strings})

    result = json.loads(translated("a.xcstrings", content, Rewriting(russian, {"Open": "Открыть"}), "ru")[0])

    forms = {"one": "файл", "few": "файла", "many": "файлов", "other": "файлов"}
    strings["Open"] = {"localizations": {"ru": unit("Открыть")}}
    strings["list"]["localizations"]["ru"] = unit("%#@n@", "needs_review") | counted(
        **{form: unit(f"%arg {word}", "needs_review") for form, word in forms.items()}
    )
    assert result["strings"] == strings


@pytest.mark.parametrize(
    ("source", "translation", "flag"),
    [
        ("Edit the snippets", "Die Elemente bearbeiten", "'snippet' should be 'Schnipsel'"),
        ("Autosave in progress...", "Autosave in progress...", "'Autosave', 'progress' may be untranslated"),
        ("Keep it for 7 days", "Für 70 Tage behalten", "its numbers differ"),
        ("Saved", "gespeichert", "its first letter has another case"),
        ("Read <a>this</a>.", "Lies <a>das</a> .", "it has a space before a stop"),
        ("Edit 1,250 snippets in app.json with --force", "Bearbeite 1.250 Schnipseln in app.json mit --force", None),
    ],
)
def test_what_a_rule_can_see_is_flagged(source, translation, flag):
    content, model = f'\nmsgid "{source}"\nmsgstr ""\n', Rewriting(lambda _: translation)

    (entry,) = polib.pofile(
        written(document := document_of("a.po", content, model, terms={"snippet": "Schnipsel"})).decode()
    )

    assert entry.tcomment == (f"Check this first: {flag}." if flag else "")
    assert [(remark.place, remark.cause) for remark in document.flagged] == [(2, flag)] * bool(flag)


def test_a_forbidden_translation_is_flagged_and_a_nouns_entry_spares_the_verb():
    terms = {"block": (Entry("Block", "noun", forbidden=("Klotz",)),)}
    model = Rewriting({"Add blocks": "Klötze hinzufügen", "Block this user": "Diesen Benutzer sperren"}.get)
    content = 'msgid "Add blocks"\nmsgstr ""\n\nmsgid "Block this user"\nmsgstr ""\n'

    written(document := document_of("a.po", content, model, terms=terms))

    assert [remark.cause for remark in document.flagged] == ["'block' should be 'Block', not 'Klotz'"]


PIECES = ["a", " ", "'", "''", "{", "}", "{0}", "{n}", "%", "%s", "%%", "|", "#", "\n", "@:a", "{n, plural, other {"]
PIECES += ["{0,choice,0#", "{ $n }", "<b>", "</b>", "x.py", "--x"]
SYNTAXES = [ICU, IN_PROPERTIES, FLUENT, placeholders.PRINTF, placeholders.FORMAT_STRING, choosing.by_file(["@:a"])]


@given(st.sampled_from(SYNTAXES), st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_a_parser_gives_back_its_arguments_or_refuses_in_one_way(syntax, text):
    try:
        items = syntax.parse(text)
    except MessageSyntaxError:
        return
    assert [*skeleton(syntax.parse(syntax.written(items)))] == [*skeleton(items)]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join), st.sampled_from(["a.json", "a.arb"]))
def test_no_message_breaks_the_translation_of_its_file(text, name):
    assert through_json(text, Rewriting(str), name=name).replace("’", "'").replace("''", "'") == text.replace("''", "'")
