"""A document asks for each text in the sense that the corpus reader gives the same entry."""

import pytest

from components.corpus.formats.reading import context_of
from components.corpus.readers import Corpus
from components.corpus.streams import Stream
from serving.documents.document import DRAFT_NOTE
from serving.settings import Languages
from tests.documents.translators import Rewriting, translated

RULE = "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<12 || n%100>14) ? 1 : 2;"
PO = f'msgid ""\nmsgstr "Plural-Forms: {RULE}\\n"\n\nmsgctxt "list"\nmsgid "%d file"\nmsgid_plural "%d files"\n'
XLIFF = '<xliff version="1.2"><file source-language="en" target-language="ru"><body>{}</body></file></xliff>'
XLIFF_2 = '<xliff version="2.0" srcLang="en" trgLang="ru"><file>{}</file></xliff>'
ANDROID = (
    '<resources><string name="open">Open</string><string-array name="days"><item>Monday</item><item>Friday</item>'
    '</string-array><plurals name="files"><item quantity="one">A file</item><item quantity="other">Files</item>'
    "</plurals></resources>"
)


class Drafting(Rewriting):
    """Has every text in its memory, but for another sense."""

    def __init__(self, origin="draft"):
        super().__init__(lambda text: text.replace("Open", "Открыть") + "!")
        self.senses, self._origin = [], origin

    def predict(self, signature, inputs):
        self.senses += zip(inputs["context"], inputs["plural_form"], strict=True)
        return super().predict(signature, inputs) | {"origin": [self._origin] * len(inputs["text"])}


@pytest.mark.parametrize(
    ("name", "content", "senses"),
    [
        ("a.po", PO + 'msgstr[0] ""\n', "list/one list/few list/many"),
        (
            "a.xlf",
            XLIFF.format(
                '<trans-unit id="7" resname="menu.open"><source>Open</source></trans-unit>'
                '<trans-unit id="tu8"><source>Close</source></trans-unit>'
                '<trans-unit id="1b4e28ba-2fa1-11d2-883f-0016d3cca427"><source>Save</source></trans-unit>'
            ),
            "menu.open/ 8/ /",
        ),
        ("a.xlf", XLIFF_2.format('<unit id="open"><segment id="1"><source>Open</source></segment></unit>'), "open/"),
        (
            "a.json",
            '{"m\\u00e9nu": {"open": "Open, now", "days": [1, "Monday", {"last": "Friday"}]}, "file_other": "Files"}',
            "ménu.open/ ménu.days.1/ ménu.days.2.last/ file/other",
        ),
        (
            "a.yml",
            "en:\n  days: [Monday, [Friday]]\n  file:\n    one: A file\n    other: Files\n  open: Open\n",
            "days.0/ days.1.0/ file/one file/few file/many file/other open/",
        ),
        ("a.properties", "menu\\ bar.open=Open\n", "menu_bar.open/"),
        ("a.xml", ANDROID, "open/ days.0/ days.1/ files/one files/few files/many files/other"),
    ],
)
def test_a_document_and_its_reader_agree_on_each_sense(tmp_path, name, content, senses):
    result, counts = translated(name, content, model := Drafting(), "ru")
    (tmp_path / f"en-{name}").write_text(content)
    (tmp_path / name).write_text(result)
    names = [name] if name.endswith((".po", ".xlf")) else [f"en-{name}", name]
    corpus = Corpus(tuple(Stream(str(tmp_path / name)) for name in names), None, "utf-8", Languages("en", "ru"), True)

    read = [context_of(row).sense for row in corpus.rows() if not row.left_out]

    assert read == model.senses
    assert " ".join("/".join(sense).replace(" ", "_") for sense in read) == senses
    assert counts == {"drafted": len(read)}


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.po", 'msgctxt "verb"\nmsgid "Open"\nmsgstr ""\n', "fuzzy"),
        ("a.xlf", XLIFF.format('<trans-unit id="verb"><source>Open</source></trans-unit>'), "unapproved"),
        ("a.xlf", XLIFF_2.format('<unit id="verb"><segment><source>Open</source></segment></unit>'), "unapproved"),
    ],
)
def test_a_draft_is_marked_and_explained_and_is_never_learnt_from(tmp_path, name, content, reason):
    (tmp_path / name).write_text(result := translated(name, content, Drafting(), "ru")[0])

    assert "Открыть" in result
    assert DRAFT_NOTE in result
    assert [row.left_out for row in Corpus((Stream(str(tmp_path / name)),)).rows()] == [reason]


def test_forms_that_cannot_be_told_apart_get_only_a_draft():
    content = PO.replace("nplurals=3", "nplurals=8") + 'msgstr[0] ""\n'

    result, counts = translated("a.po", content, Drafting("memory"), "ru")

    assert ("#, fuzzy" in result, counts) == (True, {"from_memory": 6, "drafted": 2})


def test_an_answer_begins_and_ends_with_a_line_feed_as_its_source_does():
    result, _ = translated("a.po", 'msgid "Open"\nmsgstr ""\n', Rewriting(str, {"Open": "Öffnen\n"}))

    assert result.endswith('msgstr "Öffnen"\n')
