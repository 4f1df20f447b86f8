"""No text comes back untranslated unnoticed, and no person's file is replaced."""

import pytest

from model.errors import InputError
from pipeline.documents import translate_files
from serving.settings import MAX_TEXT_BYTES, Languages
from tests.components.test_formats import workbook
from tests.documents.translators import Rewriting, shouting, translated

TEMPLATE = 'msgid "Open"\nmsgstr ""\n\nmsgid "Close"\nmsgstr ""\n'


@pytest.mark.parametrize(
    ("name", "form", "unit"),
    [
        ("a.html", "<p>{}</p>", "one <b>more</b> line<br>"),
        ("a.txt", "{}", "this is a sentence. "),
        ("a.txt", "{}", "größe {a, number} "),
        ("a.txt", "{}", "我爱ab。"),
        ("a.json", '{{"A": "{}"}}', "a line\\n"),
    ],
)
def test_a_text_past_the_limit_is_translated_in_parts(name, form, unit):
    model, count = shouting(), 2 * MAX_TEXT_BYTES // len(unit)
    before, _, after = form.format("\0").partition("\0")
    short = translated(name, form.format(unit))[0].removeprefix(before).removesuffix(after)

    assert translated(name, form.format(unit * count), model) == (form.format(short * count), {"translated": 1})
    assert max(len(text.encode()) for text in model.asked) <= MAX_TEXT_BYTES


def test_a_text_that_cannot_be_cut_is_refused_by_name():
    with pytest.raises(InputError, match=r"a\.txt: the text that begins 'aaa.* over 100,000 bytes"):
        translated("a.txt", "a" * (MAX_TEXT_BYTES + 1))


def test_text_around_a_control_character_is_translated():
    assert translated("a.txt", "one\x0ctwo \x1b three") == ("ONE\x0cTWO \x1b THREE", {"translated": 1})


def write(folder, name, model=None, **options):
    places = {folder / name: folder / "out" / name}
    return translate_files(model or shouting(), places, Languages("en", "de"), **options)


def test_an_entry_whose_search_failed_stays_empty_and_is_named(tmp_path):
    class Failing(Rewriting):
        def predict(self, signature, inputs):
            origins = ["failed" if text == "Open" else "model" for text in inputs["text"]]
            return super().predict(signature, inputs) | {"origin": origins}

    (tmp_path / "a.po").write_text(TEMPLATE)

    (fault,) = write(tmp_path, "a.po", Failing(lambda text: {"Open": "\ufffd"}.get(text, text.upper()))).failed

    assert "1 text(s) are not translated" in fault
    assert "a.po:1: 'Open': the model gave no translation" in fault
    assert (
        (tmp_path / "out/a.po").read_text().endswith('"Open"\nmsgstr ""\n\n#, fuzzy\nmsgid "Close"\nmsgstr "CLOSE"\n')
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.po", TEMPLATE.encode()), ("a.xlsx", workbook(S=[("en", "de"), ("Open", None)]))],
    ids=["po", "xlsx"],
)
def test_a_file_that_differs_is_replaced_only_on_request(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert [write(tmp_path, name).failed for _ in range(2)] == [[], []]
    machines = (out := tmp_path / "out" / name).read_bytes()
    out.write_bytes(b"A reviewer's work")

    refused = write(tmp_path, name)

    assert (refused.written, out.read_bytes()) == ([], b"A reviewer's work")
    assert f"{out} exists" in refused.failed[0]
    assert (write(tmp_path, name, overwrite=True).failed, out.read_bytes()) == ([], machines)
