"""What translators' tools write: inline codes, approval states, and their own formats."""

import pytest

from model.errors import InputError
from tests.components.reading import PAIRS, kept
from tests.components.test_formats import DE, EN, tmx

NAMESPACES = 'xmlns:sdl="urn:sdl" xmlns:mq="urn:mq" xmlns:m="urn:m"'


def xliff(*units):
    body = f"<body>{''.join(units)}</body>"
    return f'<xliff {NAMESPACES}><file source-language="en" target-language="de">{body}</file></xliff>'


def xliff2(unit):
    return f'<xliff version="2.0" srcLang="en" trgLang="de"><file><unit id="1">{unit}</unit></file></xliff>'


def unit(source="Try again", target="Noch einmal", on_unit="", on_target=""):
    return f'<trans-unit id="1" {on_unit}><source>{source}</source><target {on_target}>{target}</target></trans-unit>'


@pytest.mark.parametrize(
    ("source", "target", "pair"),
    [
        ('Step <x id="a"/> of <x id="b"/>', 'Von <x id="b"/>: <x id="a"/>.', ("Step {1} of {2}", "Von {2}: {1}.")),
        ('Hi <ph id="1">%s</ph>', 'Hallo <ph id="1">%s</ph>', ("Hi %s", "Hallo %s")),
        ('Hi <x id="N" equiv-text="{{ n }}"/>', 'Tag <x id="N" equiv-text="{{ n }}"/>', ("Hi {{ n }}", "Tag {{ n }}")),
        ('A <g id="7">big</g> one', 'Ein <g id="7">großer</g>', ("A <g1>big</g1> one", "Ein <g1>großer</g1>")),
        (
            '<bpt id="1">&lt;b></bpt>Stop<ept id="1">&lt;/b></ept>',
            '<bpt id="1">&lt;b></bpt>Halt<ept id="1">&lt;/b></ept>',
            ("<b>Stop</b>", "<b>Halt</b>"),
        ),
        ('Ham<x id="1" ctype="lb"/>Eggs', 'Speck<x id="1" ctype="lb"/>Eier', ("Ham Eggs", "Speck Eier")),
        ('Ham<x id="1"/>eggs', "Rührei", ("Ham eggs", "Rührei")),
        ('Fish <ph id="1">&amp;amp;</ph> rice', "Fisch mit Reis", ("Fish & rice", "Fisch mit Reis")),
    ],
)
def test_a_code_for_a_word_stays_as_a_placeholder_and_a_pair_of_codes_as_tags(inspected, source, target, pair):
    assert kept(inspected({"a.xlf": xliff(unit(source, target))})) == [pair]
    if "<g " not in source and "<x " not in source:
        assert kept(inspected({"a.tmx": tmx([{EN: source, DE: target}])})) == [pair]


def test_xliff_2_keeps_its_codes_original_text_apart(inspected):
    data = (
        '<originalData><data id="n">{name}</data><data id="o">&lt;i></data><data id="c">&lt;/i></data></originalData>'
    )
    codes = '<pc id="1" dataRefStart="o" dataRefEnd="c"><ph id="2" dataRef="n"/></pc>'
    content = xliff2(f"{data}<segment><source>Dear {codes}</source><target>Liebe {codes}</target></segment>")

    assert kept(inspected({"a.xlf": content})) == [("Dear <i>{name}</i>", "Liebe <i>{name}</i>")]


def trados(level):
    source, target = (f'<mrk mtype="seg" mid="1">{text}</mrk>' for text in ("Try again", "Noch einmal"))
    definitions = f'<sdl:seg-defs><sdl:seg id="1" {level}/></sdl:seg-defs>'
    return xliff(f"<trans-unit><seg-source>{source}</seg-source><target>{target}</target>{definitions}</trans-unit>")


def segment(attributes):
    return xliff2(f"<segment {attributes}><source>Try again</source><target>Noch einmal</target></segment>")


def memory(attributes):
    return tmx([{EN: "Try again", DE: "Noch einmal"}]).replace("<tu>", f"<tu {attributes}>")


def qt(attributes):
    message = f"<message><source>Try again</source><translation {attributes}>Noch einmal</translation></message>"
    return f'<!DOCTYPE TS><TS language="de_DE"><context><name>Main</name>{message}</context></TS>'


def on_target(attributes):
    return xliff(unit(on_target=attributes))


def on_unit(attributes):
    return xliff(unit(on_unit=attributes))


@pytest.mark.parametrize(
    ("written", "approved", "unapproved"),
    [
        (trados, 'conf="ApprovedSignOff"', 'conf="RejectedTranslation"'),
        (trados, 'conf="Translated" origin="mt"', 'conf="Draft" origin="mt"'),
        (trados, 'conf="Translated" percent="80"', 'origin="tm" percent="80"'),
        (on_target, 'state="translated"', 'state="needs-review-translation"'),
        (on_target, 'state="final" state-qualifier="mt-suggestion"', 'state-qualifier="mt-suggestion"'),
        (on_target, 'state-qualifier="exact-match"', 'state="translated" state-qualifier="rejected-grammar"'),
        (on_unit, 'approved="yes"', 'approved="no"'),
        (on_unit, 'mq:status="ManuallyConfirmed"', 'mq:status="MachineTranslated"'),
        (on_unit, 'm:confirmed="1"', 'm:confirmed="0"'),
        (segment, "", 'state="initial"'),
        (memory, 'creationid="MT!" changeid="Kim"', 'creationid="MT!"'),
        (qt, "", 'type="unfinished"'),
    ],
)
def test_unapproved_targets_are_counted_and_taken_only_on_request(inspected, written, approved, unapproved):
    draft = {"a.xml": written(unapproved)}

    assert inspected(draft).findings().left_out == {"unapproved": 1}
    for found in (inspected({"a.xml": written(approved)}), inspected(draft, unapproved=True)):
        assert kept(found) == [("Try again", "Noch einmal")]


@pytest.mark.parametrize("character", ["&#11;", "&#011;", "&#xB;", "\v", "&#31;"])
def test_a_control_character_does_not_cost_the_whole_file(inspected, character):
    assert kept(inspected({"a.tmx": tmx([{EN: f"Try again{character}", DE: "Noch mal"}])})) == [
        ("Try again", "Noch mal")
    ]


@pytest.mark.parametrize(("tag", "language"), [("ES-EM", "es"), ("es-ES_tradnl", "es"), ("SH-HR", "hr")])
def test_the_tags_of_old_tools_match(inspected, tag, language):
    assert kept(inspected({"a.tmx": tmx([{EN: "Yes", f'lang="{tag}"': "Sí"}])}, ("en", language))) == [("Yes", "Sí")]


def test_a_qt_catalogue_gives_each_plural_form_and_a_script_of_that_suffix_is_skipped(inspected):
    forms = "<numerusform>%n Datei</numerusform><numerusform>%n Dateien</numerusform>"
    content = qt("").replace("Try again", "%n file(s)").replace("Noch einmal", forms)

    found = inspected({"app_de.ts": content, "index.ts": "export const a = 1;"})

    assert kept(found) == [("%n file(s)", "%n Datei"), ("%n file(s)", "%n Dateien")]


def test_a_wordfast_memory_is_read_by_the_languages_of_each_unit(inspected):
    header = "%20260101~120000\t%User ID,KL Kim\t%TU=00000006\t%EN-US\t%Wordfast TM v.546/00\t%DE-DE\t%---\n"
    units = [f"20260101~120000\tKL\t0\tEN-US\t{source}\tDE-DE\t{target}\tEL\n" for source, target in PAIRS]
    units += ["20260101~120000\tKL\t0\tDE-DE\tGr&'FC;n &tA;\tEN-US\tGreen &tA;\n", units[0].replace("KL", "MT!")]

    found = inspected({"a.txt": (header + "".join(units)).encode("utf-16")})

    assert (kept(found), found.findings().left_out) == ([*PAIRS, ("Green {1}", "Grün {1}")], {"unapproved": 1})
    with pytest.raises(InputError, match=r"a\.txt:2: a Wordfast unit has 7 fields"):
        inspected({"a.txt": header + units[0][:30]})
