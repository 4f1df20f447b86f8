"""The real programs load what was written, and fill in the same arguments as in English."""

import json
import re
import shutil
from pathlib import Path

import babel
import openstep_plist
import pytest
from lxml import html

from tests.programs.conftest import TOOLS, run

pytestmark = pytest.mark.programs
LOADERS, COUNTS = Path(__file__).with_name("loaders"), (0, 1, 2, 5, 21, 100)


def assert_same_arguments(english, translated):
    """Both are what a program shows for each key, with each argument between ⟦ and ⟧."""
    ours, theirs = (
        {key: sorted(re.findall("(?s)⟦.*?⟧", text)) for key, text in side.items()} for side in (english, translated)
    )
    assert theirs == ours
    assert all(translated[key].strip() for key in english if english[key].strip())


def assert_shows_its_counts(shown, key):
    """The English has a word for 1, which Russian must not show for 21."""
    assert [count for count in COUNTS[3:] if str(count) not in shown[f"{key} {count}"]] == []


def test_msgfmt(translations):
    for _, file in translations("gettext"):
        done = run("msgfmt", "--check", "--use-fuzzy", "--statistics", "--output-file=/dev/null", file)
        assert "untranslated" not in done.stderr


@pytest.mark.parametrize(
    ("library", "plural"), [("i18next", "pages"), ("icu", "files"), ("vue", None), ("fluent", "plants"), ("mdx", None)]
)
def test_libraries_of_javascript(translations, language, library, plural):
    for source, file in translations(library):
        english, translated = (
            json.loads(run("node", TOOLS / "load.js", library, tag, one).stdout)
            for tag, one in (("en", source), (language, file))
        )
        assert_same_arguments(english, translated)
        if plural and source.stem == "sample" and language != "ar":  # Arabic may have its own digits.
            assert_shows_its_counts(translated, plural)


def test_rubys_i18n(translations, language):
    def shown(tag, file):
        forms = json.dumps({count: babel.Locale(tag).plural_form(count) for count in COUNTS})
        return json.loads(run("ruby", "-Ku", LOADERS / "load.rb", tag, file, forms).stdout)

    for source, file in translations("rails"):
        assert_same_arguments(shown("en", source), translated := shown(language, file))
        if source.stem == "sample":
            assert_shows_its_counts(translated, "basket.items")


@pytest.fixture(scope="module")
def java_classes(tmp_path_factory):
    run("javac", "-encoding", "UTF-8", "-d", folder := tmp_path_factory.mktemp("java"), LOADERS / "Load.java")
    return folder


def test_javas_message_format_and_date_formats(translations, java_classes):
    def shown(file):
        fields = run("java", "-cp", java_classes, "Load", file).stdout.split("\0")
        return dict(zip(fields[::2], fields[1::2], strict=False))

    for source, file in translations("java"):
        assert_same_arguments(shown(source), shown(file))


def test_aapt2(translations, language, tmp_path):
    (values := tmp_path / "values").mkdir()
    for _, file in translations("android"):
        run("aapt2", "compile", "-o", tmp_path, shutil.copy(file, values))
    (manifest := tmp_path / "AndroidManifest.xml").write_text('<manifest package="org.example.garden"/>')
    framework, package = "/usr/share/android-framework-res/framework-res.apk", tmp_path / "garden.apk"

    run("aapt2", "link", "-I", framework, "--manifest", manifest, "-o", package, tmp_path / "values_sample.arsc.flat")

    dump = run("aapt2", "dump", "resources", package).stdout
    assert re.search(r'joiner\n.*" \S.* "\n', dump)
    assert {*re.findall(r'(?m)^ +(\w+)="', dump)} == {"one", "other", *babel.Locale(language).plural_form.tags}


def test_lrelease(translations, tmp_path):
    for source, file in translations("qt"):
        done = run(shutil.which("lrelease", path="/usr/lib/qt6/bin") or "lrelease", file, "-qm", tmp_path / "a.qm")

        assert f"Generated {source.read_text().count('<source>')} translation(s)" in done.stdout
        assert not re.search("Ignored|Removed|Warning", done.stdout + done.stderr)


def test_apples_property_lists(translations):
    for sides in translations("apple"):
        english, translated = (openstep_plist.loads(file.read_text()) for file in sides)

        assert_same_arguments(
            *({key: re.sub(r"%\w+", r"⟦\g<0>⟧", side[key]) for key in side} for side in (english, translated))
        )


def test_mkdocs(translations, tmp_path):
    extensions = "admonition attr_list def_list footnotes pymdownx.arithmatex pymdownx.details pymdownx.superfences"

    def built(side):
        shutil.copytree(translations("mkdocs")[0][side].parent, tmp_path / f"{side}/docs")
        settings = {"site_name": "a", "markdown_extensions": [*extensions.split(), "pymdownx.tabbed"]}
        (config := tmp_path / f"{side}/mkdocs.yml").write_text(json.dumps(settings))
        log = run(TOOLS / "mkdocs/bin/mkdocs", "build", "--config-file", config).stderr
        pages = sorted(tmp_path.glob(f"{side}/site/**/index.html"))
        return [html.parse(page).find(".//*[@role='main']") for page in pages], re.findall(r"link '(#.*?)'", log)

    def structure(page):
        elements = (one for one in page.iter("*") if not (one.tag == "a" and one.get("id")))
        return sorted((one.tag, one.get("class", ""), one.text_content() * (one.tag == "code")) for one in elements)

    (english, broken_before), (translated, broken_after) = built(0), built(1)

    assert list(map(structure, translated)) == list(map(structure, english))
    assert broken_after == broken_before
    assert not re.search("Take a coat|Water the plants|for digging", translated[-1].text_content())
