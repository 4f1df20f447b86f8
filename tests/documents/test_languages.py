"""A written file says what language it is in, and a file in another language is not translated."""

import io
import zipfile

import polib
import pytest

from model.errors import InputError
from pipeline.documents import documents_in, translate_files
from serving.documents.document import Document
from serving.settings import Languages
from tests.documents.translators import Rewriting, shouting, translated, written

GERMAN = "Die Kinder spielen heute im Garten, weil das Wetter schön ist und niemand zur Schule gehen muss. " * 2
ENGLISH = "The children are playing in the garden today, because the weather is fine."
TEMPLATE = '#, fuzzy\nmsgid ""\nmsgstr ""\n"Language: {}\\n"\n"Content-Type: text/plain; charset={}\\n"\n{}\n'
TEMPLATE += 'msgid "A cat"\nmsgid_plural "Cats"\nmsgstr[0] ""\nmsgstr[1] ""\n'


@pytest.mark.parametrize(
    ("name", "content", "target", "expected"),
    [
        ("a.yml", "'en-US': {a: b}", "pt-BR", "'pt-BR': {a: \"B\"}"),
        ("a.yml", "en:\n  a: b", "no", '"no":\n  a: "B"'),
        ("a.json", '{"en": {"a": "b"}}', "de", '{"de": {"a": "B"}}'),
        ("a.json", '{"code": "en", "dir": "ltr"}', "ar", '{"code": "ar", "dir": "rtl"}'),
        ("a.arb", '{"@@locale": "en", "a": "b"}', "pt-BR", '{"@@locale": "pt_BR", "a": "B"}'),
        ("a.html", "<html lang='en-GB' xml:lang=en>a", "ar", "<html lang='ar' xml:lang=ar dir=\"rtl\">A"),
        ("a.html", "<html dir=rtl>a", "de", '<html dir=ltr lang="de">A'),
        ("a.html", '<html lang="{{ a > b }}">a', "de", '<html lang="{{ a > b }}">A'),
        ("a.vtt", "WEBVTT\nLanguage: en\n", "de", "WEBVTT\nLanguage: de\n"),
        ("a.ts", "<TS/>", "pt-BR", '<TS language="pt_BR"/>'),
    ],
)
def test_a_file_names_its_new_language(name, content, target, expected):
    assert translated(name, content, target=target)[0] == expected


@pytest.mark.parametrize(
    ("language", "charset", "rule"),
    [
        ("", "CHARSET", '"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"\n'),
        ("en", "ISO-8859-1", '"Plural-Forms: nplurals=2; plural=n != 1;\\n"\n'),
        ("ru", "ASCII", ""),
    ],
)
def test_a_template_gets_its_language_its_rule_and_a_charset_that_holds_it(language, charset, rule):
    result, _ = translated("a.pot", TEMPLATE.format(language, charset, rule), Rewriting(lambda _: "Кот"), "ru")

    catalogue = polib.pofile(result)
    assert (catalogue.metadata["Language"], catalogue.encoding) == ("ru", "UTF-8")
    assert catalogue.metadata["Plural-Forms"].startswith("nplurals=3;")
    assert catalogue[0].msgstr_plural == dict.fromkeys(range(3), "Кот")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b'<meta charset="iso-8859-1"><p>caf\xe9 \x93', b'<meta charset="iso-8859-1"><p>\xf6&#1103; caf\xe9 \x93'),
        (b"<head></head><p>a", '<head><meta charset="utf-8"/></head><p>öя a'.encode()),
    ],
)
def test_a_page_is_in_the_encoding_that_it_declares(before, after):
    assert translated("a.html", before, Rewriting(lambda text: f"öя {text}"))[0] == after


def test_a_word_document_gets_its_language_and_its_direction():
    run = '<r><rPr><b/><lang w:val="en-US"/></rPr><t>a</t></r>'
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(
            "word/document.xml", f'<body xmlns="urn:w" xmlns:w="urn:w"><p><pPr><jc/></pPr>{run}</p></body>'
        )
        archive.writestr("word/styles.xml", '<w:styles xmlns:w="urn:w"><w:style/></w:styles>')

    result = zipfile.ZipFile(io.BytesIO(translated("a.docx", file.getvalue(), target="ar")[0]))

    body, styles = (result.read(name).decode().replace("w:", "") for name in result.namelist())
    assert '<pPr><bidi/><jc/></pPr><r><rPr><b/><bCs/><rtl/><lang val="ar-EG" bidi="ar-EG"/></rPr>' in body
    assert (
        '<docDefaults><rPrDefault><rPr><lang val="ar-EG" bidi="ar-EG"/></rPr></rPrDefault></docDefaults><style/>'
        in styles
    )


@pytest.mark.parametrize(
    ("name", "content", "target", "message"),
    [
        ("a.xlf", '<xliff><file source-language="fr"/></xliff>', "de", "it is in fr, and this model reads en"),
        ("a.xlf", '<xliff version="2.0" srcLang="fr"/>', "de", "it is in fr"),
        ("a.ts", '<TS sourcelanguage="fr_FR"/>', "de", "it is in fr_FR"),
        ("a.xcstrings", '{"sourceLanguage": "fr", "strings": {}}', "de", "it is in fr"),
        ("a.yml", "fr: {a: b}", "de", "it is in fr"),
        ("a.yml", "en: {a: b}\nde: {a: c}", "de", "it has the languages de, en"),
        ("a.arb", '{"@@locale": "de"}', "de", "it is in de already"),
        ("a.md", GERMAN, "fr", "it is in de, and"),
        ("a.html", "<html lang=fr>Bonjour à tous", "de", "it is in fr"),
        ("a.po", TEMPLATE.format("zh_TW", "UTF-8", ""), "zh", "a translation into zh_TW"),
        ("a.po", TEMPLATE.format("sr@latin", "UTF-8", ""), "sr", "a translation into sr@latin"),
        ("a.ts", '<TS language="zh_CN"/>', "zh-TW", "a translation into zh_CN"),
    ],
)
def test_a_file_in_another_language_or_script_is_refused(name, content, target, message):
    with pytest.raises(InputError, match=message):
        translated(name, content, target=target)


@pytest.mark.parametrize(("name", "content"), [("a.yml", "en: {a: b}"), ("a.arb", '{"@@locale": "en"}')])
def test_a_file_that_names_its_language_needs_to_know_the_target(name, content):
    with pytest.raises(InputError, match="Give --source and --target"):
        written(Document(name, content.encode(), shouting()))


def test_a_language_is_not_refused_for_its_close_kin():
    text = (
        "Anak-anak sedang bermain di taman hari ini karena cuacanya cerah dan tidak ada yang harus pergi ke sekolah. "
        * 2
    )

    assert written(Document("a.txt", text.encode(), shouting(), Languages("ms", "de"))) == text.upper().encode()


def test_a_folders_translations_are_left_alone_and_its_links_keep_their_anchors(tmp_path):
    files = {
        "locales/en/a.json": '{"a": "Save"}',
        "locales/de/a.json": '{"a": "Entwurf sichern"}',
        "res/values-de/strings.xml": "<resources><string>Teilen</string></resources>",
        "anleitung.txt": GERMAN,
        "hr/rules.md": f"# First steps\n\n## Later\n\n{ENGLISH}",
        "index.md": "[See](hr/rules.md#first-steps)",
        "locales/fr/a.json": '{"a": "OK"}',
        "ok.json": '{"a": "OK"}',
        "app.ts": "export const a = 1;",
    }
    for name, content in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(content)
    places, model = (
        documents_in(tmp_path / "in", tmp_path / "out"),
        shouting({"First steps": "Anfang", "Later": "Dann"}),
    )

    result = translate_files(model, places, Languages("en", "de"), is_a_folder=True)

    assert list(map(len, (result.already_translated, result.not_documents, result.written))) == [3, 1, 4]
    assert result.failed == [f"{tmp_path}/in/locales/fr/a.json: it is in fr, and this model reads en. Leave it out."]
    assert (tmp_path / "out/hr/rules.md").read_text().startswith('# Anfang<a id="first-steps"></a>\n\n## Dann\n')


@pytest.mark.parametrize("state", ["new", "needs-translation"])
def test_a_target_that_only_repeats_its_source_is_filled(state):
    units = [("Tea", state), ("Tea", "final"), ("Tee", state)]
    body = "".join(
        f'<trans-unit><source>Tea</source><target state="{one}">{text}</target></trans-unit>' for text, one in units
    )

    assert translated("a.xlf", f"<xliff><file>{body}</file></xliff>")[1] == {"translated": 1, "skipped": 2}


def test_a_sentence_over_two_cues_is_translated_whole_and_shared_out_again():
    cues = "1\n00:01,000 --> 00:02,000\n{}\n\n2\n00:03,000 --> 00:04,000\n{}\n".format
    model = shouting({"I have seen the old horse.": "私は年老いた馬を、昨日見ました。"})

    assert translated("a.srt", cues("I have\nseen", "the old horse."), model, "ja")[0] == cues(
        "私は年\n老いた馬", "を、昨日見ました。"
    )
