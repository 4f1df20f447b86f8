"""Only empty targets are filled, and each is marked by where it came from."""

import io
import zipfile

import openpyxl
import pytest
from lxml import etree
from openpyxl.chart import BarChart, Reference

from model.errors import InputError
from tests.documents.translators import Rewriting, shouting, translated

MEMORY = {"Open": "Öffnen"}
HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
HEADER += '"Language: {}\\nPlural-Forms: nplurals=3; plural=n==1 ? 0 : n<5 ? 1 : 2;\\n"\n\n'


def test_a_catalogue_gets_every_plural_form_and_machine_output_is_fuzzy():
    done = '# Kept\nmsgid "Done"\nmsgstr "Fertig"\n\n#~ msgid "Old"\n#~ msgstr ""\n\n'
    before = '#: a.c:1\nmsgid "Open"\nmsgstr ""\n\n#, c-format\nmsgid "A file"\nmsgid_plural "%d files"\nmsgstr[0] ""\n'
    before += 'msgstr[1] ""\n\nmsgctxt "x"\nmsgid "Say \\"a\\"\\nb"\nmsgstr ""\n""\n'
    after = (
        '# Exact match from the translation memory.\n#: a.c:1\nmsgid "Open"\nmsgstr "Öffnen"\n\n#, fuzzy, c-format\n'
    )
    after += (
        'msgid "A file"\nmsgid_plural "%d files"\nmsgstr[0] "A FILE"\nmsgstr[1] "%d FILES"\nmsgstr[2] "%d FILES"\n\n'
    )
    after += '#, fuzzy\nmsgctxt "x"\nmsgid "Say \\"a\\"\\nb"\nmsgstr ""\n"SAY \\"A\\"\\n"\n"B"\n'

    result = translated("a.po", HEADER.format("de_AT") + done + before, shouting(MEMORY))

    assert result == (HEADER.format("de_AT") + done + after, {"skipped": 1, "from_memory": 1, "translated": 4})


@pytest.mark.parametrize(
    ("name", "content"), [("a.po", HEADER.format("fr")), ("a.xlf", '<xliff><file target-language="fr-CA"/></xliff>')]
)
def test_a_file_for_another_language_is_not_filled(name, content):
    with pytest.raises(InputError, match=r"a translation into fr.*this model writes de"):
        translated(name, content)


def test_xliff_1_gets_targets_with_the_sources_codes():
    codes = '<g id="1">{}<x id="2"/></g> <bpt id="3">&lt;b&gt;</bpt>{}<ept id="3">&lt;/b&gt;</ept>'
    units = [
        f"<trans-unit><source>{codes.format('Hi ', 'you')}</source><note>n</note></trans-unit>",
        '<trans-unit><source>Open</source><target state="new"/></trans-unit>',
        "<trans-unit><source>Done</source><target>Fertig</target></trans-unit>",
        '<trans-unit translate="no"><source>Name</source></trans-unit>',
    ]
    file = '<xliff xmlns="urn:x" version="1.2"><file target-language="de">{}</file></xliff>'.format

    result = translated("a.xlf", file("".join(units)), shouting(MEMORY))

    marks = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
    target = f"<target {marks}>{codes.format('HI ', 'YOU')}</target>"
    units[0] = units[0].replace("<note>", f"{target}<note>")
    units[1] = units[1].replace('"new"/>', '"translated" state-qualifier="exact-match">Öffnen</target>')
    assert result == (file("".join(units)), {"skipped": 2, "translated": 1, "from_memory": 1})


def test_xliff_2_gets_a_target_language_and_a_placeholder_may_move():
    source = '<source><ph id="1"/> of <ph id="2"/></source>'
    file = '<xliff version="2.0"{}><file><unit><segment{}>' + source + "{}</segment></unit></file></xliff>"

    result = translated("a.xlf", file.format("", "", ""), Rewriting(lambda text: "{c2}: {c1}"))[0]

    state = ' state="initial" subState="transloom:mt-suggestion"'
    assert result == file.format(' trgLang="de"', state, '<target><ph id="2"/>: <ph id="1"/></target>')


def test_a_table_gets_its_empty_cells_and_keeps_its_other_rows():
    assert translated("a.csv", '"Done";"Fertig"\r\n"Tea; milk";\r\nYes\r\n') == (
        '"Done";"Fertig"\r\n"Tea; milk";"TEA; MILK"\r\nYes;YES\r\n',
        {"skipped": 1, "translated": 2},
    )
    assert translated("a.tsv", '"Go," he said\t\n- Item\t\n')[0] == '"Go," he said\t"GO," HE SAID\n- Item\t- ITEM\n'


def test_a_workbook_keeps_its_charts_and_formulas_and_a_translation_is_never_one():
    sheet = (book := openpyxl.Workbook()).active
    for row in (["Tea"], ["Done", "Fertig"], ["Sum", "=C9"], [], ["ä=1+1", None, 3]):
        sheet.append(row)
    (chart := BarChart()).add_data(Reference(sheet, 3, 5))
    sheet.add_chart(chart)
    book.save(file := io.BytesIO())

    result = io.BytesIO(translated("a.xlsx", file.getvalue(), Rewriting(lambda text: text[1:]))[0])

    cells = [(cell.value, cell.data_type) for cell in openpyxl.load_workbook(result).active["B"]]
    assert cells == [("ea", "s"), ("Fertig", "s"), ("=C9", "f"), (None, "n"), ("=1+1", "s")]
    assert zipfile.ZipFile(result).namelist() == zipfile.ZipFile(file).namelist()


def run(text, look=""):
    return f'<r>{look and f"<rPr><{look}/></rPr>"}<t xml:space="preserve">{text}</t></r>'


def word_file(**parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, paragraph in parts.items():
            archive.writestr(f"word/{name}.xml", f'<body xmlns="urn:w"><p><pPr/>{paragraph}</p></body>')
    return file.getvalue()


def parts_of(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return [etree.tostring(etree.fromstring(archive.read(name)), method="c14n") for name in archive.namelist()]


def test_in_a_word_document_bold_and_links_go_with_their_words():
    note, link = "<r><footnoteReference/></r>", '<hyperlink id="7">{}</hyperlink>'.format
    before = run("R", "b") + "<proofErr/>" + run("ed", "b") + run(" wine is ") + link(run("here")) + note
    after = run("Le vin ") + run("rouge", "b") + run(" est ") + link(run("ici")) + note
    model = shouting({"<g1>Red</g1> wine is <g3>here</g3>": "Le vin <g1>rouge</g1> est <g3>ici</g3>"})
    content = word_file(document=before, header1=run("Top", "i"), footnotes=run("a") + "<r><tab/></r>" + run("b"))

    assert parts_of(translated("a.docx", content, model)[0]) == parts_of(
        word_file(document=after, header1=run("TOP", "i"), footnotes=run("A") + "<r><tab/></r>" + run("B"))
    )
    assert parts_of(translated("a.docx", content, Rewriting(str))[0]) == parts_of(content)


def test_the_least_sure_tenth_is_marked_in_each_formats_own_way():
    texts = [f"Text {letter}" for letter in "abcdefghijklmnopqrst"]
    model = Rewriting(str.upper, confidences={"Text b": 0.3, "Text c": 0.1, "Text d": 0.2})
    units = "".join(f'<trans-unit id="{n}"><source>{text}</source></trans-unit>' for n, text in enumerate(texts))
    second = '<unit id="1"><segment><source>Text c</source></segment></unit>'

    po, _ = translated("a.po", "".join(f'msgid "{text}"\nmsgstr ""\n\n' for text in texts), model)
    xliff, _ = translated("a.xlf", f'<xliff version="1.2"><file><body>{units}</body></file></xliff>', model)
    xliff_2, _ = translated("a.xlf", f'<xliff version="2.0"><file>{second}</file></xliff>', model)

    note = "Check this first: the machine's confidence is 10%."
    assert f'# {note}\n#, fuzzy\nmsgid "Text c"' in po
    assert f'TEXT C</target><note from="transloom">{note}</note>' in xliff
    assert f'<notes><note category="transloom:confidence">{note}</note></notes><segment' in xliff_2
    assert po.count("Check this first") == xliff.count("Check this first") == 2
