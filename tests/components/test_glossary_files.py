"""The glossary file: tables, catalogues and termbases, as people and their tools save them."""

import gzip
import json

import openpyxl
import pytest

from components.corpus.glossaries.merging import MAX_TRANSLATIONS
from components.corpus.glossaries.reading import read_glossary
from model.errors import InputError
from serving.glossary import MAX_TERMS, Entry
from serving.settings import Languages

CHILD_PAGE = (Entry("Unterseite", "noun", admitted=("Folgeseite",), forbidden=("Kinderseite",)),)


@pytest.fixture
def read(tmp_path):
    def read(name, text, target="de", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding, newline="")
        return read_glossary(str(tmp_path / name), Languages("en", target))

    return read


def test_a_glossary_reads_the_same_as_windows_saves_it(read):
    assert read("a.tsv", "\ufeffcat\tKatze \r\n\r\ncat\tKatze\r\n猫\tC++ (x)\r\n") == {"cat": "Katze", "猫": "C++ (x)"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", '"page"\t"Seite"\n"Wagtail"\t"Wagtail"'),
        ("a.tsv", "page\tSeite\tnoun\nWagtail\tWagtail\tforbidden\n"),
        ("a.csv", "Our terms\n\nGerman;English;Note\nSeite;page;a note\nWagtail;Wagtail;\n"),
        ("a.csv", "term,translation,status,do not translate\npage,Seite,approved,no\nWagtail,,,yes\n"),
        ("a.jsonl", '{"en": "page", "de": "Seite"}\n{"en": "Wagtail", "de": "Wagtail"}\n'),
        ("a.po", '#, terminology\nmsgid "page"\nmsgstr "Seite"\n\n#, read-only\nmsgid "Wagtail"\nmsgstr "Wagtail"\n'),
    ],
)
def test_plain_entries_have_the_json_that_stored_fingerprints_have(read, caplog, name, text):
    assert json.dumps(read(name, text)) == '{"Wagtail": "Wagtail", "page": "Seite"}'
    assert bool(caplog.text) == text.startswith("Our terms")


def test_a_table_says_more_in_its_other_columns(read):
    found = read(
        "terms.csv",
        "en,de,Part of speech,Do not translate,Exact case,Admitted,Forbidden\n"
        "child page,Unterseite,noun,,,Folgeseite,Kinderseite\n"
        "block,sperren,verb,,,,\n"
        "block,Block,Noun,,,,\n"
        "block,,,,,,Klotz; Quader\n"
        "Pages,,,x,TRUE,,\n"
        "user,,,,,,User\n",
    )

    assert found == {
        "Pages": (Entry("Pages", exact_case=True),),
        "block": (
            Entry("Block", "noun", forbidden=("Klotz", "Quader")),
            Entry("sperren", "verb", forbidden=("Klotz", "Quader")),
        ),
        "child page": CHILD_PAGE,
        "user": (Entry(forbidden=("User",)),),
    }


EXPORTS = {
    "crowdin.csv": "Term [en],Part of Speech [en],Status [en],Term [fr],Status [fr],Term [de],Status [de]\n"
    "child page,noun,preferred,sous-page,obsolete,Kinderseite,not recommended\n"
    "child page,noun,preferred,,obsolete,Folgeseite,admitted\n"
    "child page,noun,preferred,,obsolete,Unterseite,preferred\n",
    "phrase.csv": "CID,en,TID,forbidden,preferred,POS,fr,TID,forbidden,preferred,POS,de,TID,forbidden,preferred,POS\n"
    "c1,child page,t1,FALSCH,FALSCH,NOUN,sous-page,t2,WAHR,FALSCH,,Folgeseite,t3,FALSCH,FALSCH,\n"
    "c1,,,,,,,,,,,Kinderseite,t4,WAHR,FALSCH,\n"
    "c1,,,,,,,,,,,Unterseite,t5,FALSCH,WAHR,\n",
    "records.json": '[{"en": "child page", "de": "Unterseite", "pos": "noun", "admitted": ["Folgeseite"], '
    '"forbidden": ["Kinderseite"]}]',
    "dca-2.tbx": """<?xml version="1.0"?><!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd">
<martif type="TBX"><text><body><termEntry id="1">
<langSet xml:lang="de-de">
  <ntig><termGrp><term>Kinderseite</term>
    <termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></termGrp></ntig>
  <ntig><termGrp><term>Folgeseite</term><termNote type="normativeAuthorization">admittedTerm</termNote></termGrp></ntig>
  <ntig><termGrp><term>Unterseite</term></termGrp></ntig></langSet>
<langSet xml:lang="fr"><tig><term>sous-page</term><termNote type="forbidden">true</termNote></tig></langSet>
<langSet xml:lang="EN-US"><descripGrp><descrip type="definition">A page below another.</descrip></descripGrp>
  <ntig><termGrp><term id="7">child
    <hi>page</hi></term><termNote type="partOfSpeech">Noun</termNote></termGrp></ntig></langSet>
</termEntry></body></text></martif>""",
    "phrase.tbx": """<martif><text><body><termEntry><descrip type="conceptId">c1</descrip>
<langSet xml:lang="en"><tig><term>child page</term><termNote type="partOfSpeech">NOUN</termNote>
  <termNote type="caseSensitive">false</termNote><termNote type="status">Approved</termNote></tig></langSet>
<langSet xml:lang="de"><tig><term>Folgeseite</term><termNote type="preferred">false</termNote></tig>
  <tig><term>Kinderseite</term><termNote type="forbidden">true</termNote>
    <termNote type="status">Approved</termNote></tig>
  <tig><term>Unterseite</term><termNote type="preferred">true</termNote></tig></langSet>
</termEntry></body></text></martif>""",
    "dct-3.xml": """<tbx style="dct" xmlns="urn:iso:std:iso:30042:ed-2" xmlns:min="http://www.tbxinfo.net/ns/min">
<text><body><conceptEntry id="c1">
<langSec xml:lang="en"><termSec><term>child page</term><min:partOfSpeech>noun</min:partOfSpeech></termSec></langSec>
<langSec xml:lang="de">
  <termSec><term>Folgeseite</term><min:administrativeStatus>admittedTerm-admn-sts</min:administrativeStatus></termSec>
  <termSec><term>Kinderseite</term><min:usageStatus>deprecated</min:usageStatus></termSec>
  <termSec><term>Unterseite</term></termSec></langSec>
</conceptEntry></body></text></tbx>""",
    "multiterm.xml": """<mtf><conceptGrp><concept>1</concept>
<languageGrp><language type="English" lang="EN"/><termGrp><term>child page</term>
  <descripGrp><descrip type="Part of Speech">Noun</descrip></descripGrp></termGrp></languageGrp>
<languageGrp><language type="German" lang="DE"/><termGrp><term>Unterseite</term></termGrp>
  <termGrp><term>Folgeseite</term></termGrp>
  <termGrp><term>Kinderseite</term><descripGrp><descrip type="Status">Forbidden</descrip></descripGrp></termGrp>
</languageGrp></conceptGrp></mtf>""",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", EXPORTS)
def test_every_tools_export_gives_the_same_entry(read, caplog, name, encoding):
    assert read(name, EXPORTS[name], encoding=encoding) == {"child page": CHILD_PAGE}
    assert not caplog.text


def test_a_workbook_and_a_compressed_termbase_are_read(tmp_path):
    book = openpyxl.Workbook()
    for row in (["English", "German", "Case sensitive", "Translatable"], ["Pages", None, True, False], ["a", "b"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    (tmp_path / "a.tbx.gz").write_bytes(gzip.compress(EXPORTS["dca-2.tbx"].encode()))

    found = [read_glossary(str(tmp_path / name), Languages("en", "de")) for name in ("a.xlsx", "a.tbx.gz")]

    assert found == [{"Pages": (Entry("Pages", exact_case=True),), "a": "b"}, {"child page": CHILD_PAGE}]


def test_a_column_called_term_is_the_source_unless_that_language_has_its_own(read):
    lokalise = "term;description;casesensitive;translatable;forbidden;tags;fr;de;de_description\n"
    lokalise += "page;A page;no;yes;no;;feuille;Seite;Eine Seite\nPNG;A format;yes;no;no;;;;\n"

    assert read("a.csv", lokalise) == {"PNG": (Entry("PNG", exact_case=True),), "page": "Seite"}
    with pytest.raises(InputError, match="it has no pairs of en and fr"):
        read("a.csv", "term,case sensitive,en,de\npage,false,page,Seite\n", "fr")


def termbase(*entries):
    def entry(attributes, *sides):
        terms = ("".join(f"<tig><term>{term}</term></tig>" for term in side.split("/")) for side in sides)
        sets = (f'<langSet xml:lang="{tag}">{side}</langSet>' for tag, side in zip(("en", "de"), terms, strict=False))
        return f"<termEntry {attributes}>{''.join(sets)}</termEntry>\n"

    return f"<martif><text><body>\n{''.join(entry(*one) for one in entries)}</body></text></martif>"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.tbx",
            termbase(
                ('weblate-flags="forbidden"', "page", "Blatt"),
                ('weblate-flags="terminology"', "page", "Seite"),
                ('weblate-flags="read-only, terminology"', "Wagtail"),
            ),
        ),
        ("a.csv", "source,target,flags\npage,Blatt,forbidden\npage,Seite,terminology\nWagtail,,read-only\n"),
        (
            "a.po",
            '#, forbidden\nmsgid "page"\nmsgstr "Blatt"\n\nmsgctxt "1"\nmsgid "page"\nmsgstr "Seite"\n\n'
            'msgid "Wagtail"\nmsgstr "Wagtail"',
        ),
        (
            "a.xlf",
            '<xliff><file source-language="en" target-language="de"><body>'
            '<trans-unit id="1" weblate-flags="forbidden"><source>page</source><target>Blatt</target></trans-unit>'
            '<trans-unit id="2"><source>page</source><target>Seite</target></trans-unit>'
            '<trans-unit id="3"><source>Wagtail</source><target>Wagtail</target></trans-unit></body></file></xliff>',
        ),
    ],
)
def test_weblates_flags_count_in_each_of_its_formats(read, name, text):
    assert read(name, text) == {"Wagtail": "Wagtail", "page": (Entry("Seite", forbidden=("Blatt",)),)}


def test_each_synonym_of_the_source_is_a_term_and_an_abbreviation_keeps_its_own_form(read):
    assert read("a.tbx", termbase(("", "personal computer/PC", "Rechner/PC"))) == {
        "PC": (Entry("PC", admitted=("Rechner",)),),
        "personal computer": (Entry("Rechner", admitted=("PC",)),),
    }


def test_what_is_not_used_is_counted(read, caplog):
    entries = [("", "account", "Konto"), ("", "account", "Kunde"), ("", "page"), ("", "site", "")]

    assert read("a.tbx", termbase(*entries)) == {"account": (Entry("Konto", admitted=("Kunde",)),)}
    assert read("a.csv", "en,de,status\npage,Seite,ask Kim\n") == {"page": "Seite"}
    assert read("a.po", '#, fuzzy\nmsgid "a"\nmsgstr "b"\n') == {}

    assert [message.rpartition("/")[2] for message in caplog.messages] == [
        "a.tbx: 1 of its entries translate an earlier term in another way, which is then only admitted. The first is "
        "on line 3.",
        "a.tbx: 2 of its entries are left out, since they lack one of the two languages. The first is on line 4.",
        "a.csv: 1 of its entries have a value that is not understood, such as 'ask Kim'. The first is on line 2.",
        "a.po: 1 of its entries are left out as `fuzzy`. The first is on line 2.",
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "a\tb\na\tc", "a.tsv:2: 'a' is already translated"),
        ("a.tsv", "a\tb\nc\t", "a.tsv:2: one side is empty"),
        ("a.tsv", "a,b", "a.tsv:1: found 1 tab-separated"),
        ("a.tsv", "a\t" + "b" * 201, "a.tsv:1: 'b+' is no term, since it is over 200 characters long"),
        ("a.tsv", "".join(f"t{n}\tx\n" for n in range(MAX_TERMS + 1)), "a.tsv:10001: a glossary holds up to 10,000"),
        ("a.csv", "en,de,de\npage,Seite,Blatt\n", "a.csv:1: more than one column.*A glossary takes no `columns`"),
        ("a.tbx", termbase(("", "a", "/".join(map(str, range(MAX_TRANSLATIONS + 1))))), "a.tbx:2: 'a' has over 100"),
        ("a.tbx", termbase(("", "a", "b")).replace('"de"', '"fr"'), "no pairs of en and de. Its languages are en, fr"),
        ("a.tbx", termbase(("", "a", "b"))[:-12], "a.tbx:3: this XML cannot be read"),
        ("a.tbx", "<html/>", "a.tbx:1: this is not TBX: its root is <html>"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_glossary_is_explained(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)
