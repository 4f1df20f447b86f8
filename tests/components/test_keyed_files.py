"""Files that keep one language's texts by key are joined."""

import json

import pytest

from model.errors import InputError
from tests.components.reading import KEYS, PAIRS, kept


def each(template, before="", after=""):
    return lambda texts: before + "".join(template.format(*item) for item in texts.items()) + after


def nested(texts):
    document = {}
    for key, text in texts.items():
        document.setdefault(key.partition(".")[0], {})[key.partition(".")[2]] = text
    return json.dumps(document)


XLIFF = each(
    '<trans-unit id="{0}"><source>{0}</source><target>{1}</target></trans-unit>',
    "<xliff><file><body>",
    "</body></file></xliff>",
)
ANDROID = each('<string name="{}">{}</string>\n', "<resources>", "</resources>")
# The source's usual name, the target's, and the content.
FORMATS = {
    "json": ("en.json", "de.json", json.dumps),
    "nested": ("locales/en/common.json", "locales/de/common.json", nested),
    "arb": ("app_en.arb", "app_de.arb", lambda texts: json.dumps({**texts, "@order.sent": {"description": "A note"}})),
    "yaml": ("messages.en.yml", "messages.de.yaml", each("{}: {}\n")),
    "android": ("res/values/strings.xml", "res/values-de-rDE/strings.xml", ANDROID),
    "apple": ("en.lproj/Localizable.strings", "de.lproj/Localizable.strings", each('/* A note */\n"{}" = "{}";\n')),
    "java": ("messages.properties", "messages_de.properties", each("# A note\n{} = {}\n")),
    "resx": (
        "Strings.resx",
        "Strings.de-DE.resx",
        each('<data name="{}"><value>{}</value></data>', "<root>", "</root>"),
    ),
    "po": ("en/app.po", "de/app.po", each('msgid "{}"\nmsgstr "{}"\n\n')),
    "xliff": ("messages.en.xlf", "messages.de.xlf", XLIFF),
}
ENGLISH, GERMAN = (dict(zip(KEYS, side, strict=True)) for side in zip(*PAIRS, strict=True))


@pytest.mark.parametrize("kind", FORMATS)
def test_two_languages_are_joined_by_key_in_a_folder_or_as_source_and_target(inspected, kind):
    source, target, written = FORMATS[kind]
    files = {
        source: written({**ENGLISH, "menu.new": "Something new"}),
        target: written({"menu.old": "Etwas Altes", **dict(reversed(GERMAN.items()))}),
        target.replace("de-rDE", "fr").replace("de-DE", "fr").replace("de", "fr"): written({"order.sent": "Envoyée"}),
    }

    for found in (inspected(files), inspected(files, source=source, target=target)):
        assert sorted(kept(found)) == sorted(PAIRS)
        assert found.findings().left_out == {"no_source": 1, "no_translation": 1}


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_of_keys_on_its_own_is_an_error_that_says_so(inspected, kind):
    _, target, written = FORMATS[kind]

    for entry in ({}, {"path": "."}):
        with pytest.raises(InputError, match=r"key.*source: FILE, target: FILE"):
            inspected({target: written(GERMAN)}, **entry)


def test_files_that_share_no_key_are_refused(inspected):
    with pytest.raises(InputError, match="share no key"):
        inspected({"en.json": json.dumps(ENGLISH), "de.json": json.dumps({"other": "Anders"})})


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("{}.yml", "{}:\n  a: >\n    Two\n    lines\n  count: 3\n", "Two lines"),
        ("{}.yml", "{}:\n  a: No\n", "No"),
        ("m_{}.properties", "a : Gr\\u00fcn \\\n    isn''t {{0}}\n", "Grün isn't {0}"),
        ("{}.strings", '// x\n"a" = "Say \\"\\U00fc\\"";', 'Say "ü"'),
        ("{}.json", '{{"a": {{"message": "Hi", "description": "Not this"}}}}', "Hi"),
        (
            "values-{}/strings.xml",
            '<resources xmlns:xliff="x"><string name="a">Don\\\'t  <b>eat</b> <xliff:g id="n">%1$s</xliff:g>'
            ' &amp; "go  on"</string><string name="b">@string/a</string>'
            '<string name="c" translatable="false">X</string></resources>',
            "Don't <b>eat</b> %1$s & go  on",
        ),
    ],
)
def test_each_formats_escapes_are_undone(inspected, name, content, text):
    files = {name.format(language): content.format(language) for language in ("en", "de")}

    assert kept(inspected(files, cleaning={"untranslated": False})) == [(text, text)]


def test_plurals_are_joined_by_their_quantity(inspected):
    def plurals(**forms):
        items = "".join(f'<item quantity="{quantity}">{text}</item>' for quantity, text in forms.items())
        return f'<resources><plurals name="a">{items}</plurals></resources>'

    files = {
        "values/strings.xml": plurals(one="%d file", other="%d files"),
        "values-pl/strings.xml": plurals(few="%d pliki", one="%d plik"),
    }

    assert kept(inspected(files, ("en", "pl"))) == [("%d files", "%d pliki"), ("%d file", "%d plik")]


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("json", '{"a": "b",\n"c"}', "de.json:2: this is not JSON"),
        ("yml", "a: b\nc: [d\n", "de.yml:3: this is not YAML"),
        ("yml", "a: &a [*a]", "nested over"),
        ("strings", '"a" = "b";\n"c" "d";', "de.strings:2: "),
        ("strings", '"a" = ' + "(" * 100_000, "nested over"),
        ("properties", "a=b\nc=C:\\users", "de.properties:2: "),
        ("json", '{"a": "\\ud83d"}', "half a character"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_refused_with_its_place(inspected, suffix, content, message):
    good = {"json": '{"a": "b"}', "yml": "a: b", "strings": '"a" = "b";', "properties": "a=b"}[suffix]

    with pytest.raises(InputError, match=message):
        inspected({f"en.{suffix}": good, f"de.{suffix}": content})
