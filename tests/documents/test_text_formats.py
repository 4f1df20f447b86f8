"""Each format's text is translated, and all else stays. In the samples, ⟦a|b⟧ is `a` before and `b` after."""

import json
import re

import openstep_plist
import pytest
from ruamel.yaml import YAML

from components.corpus.formats.open_tables import column_finder
from model.errors import InputError
from serving.settings import Languages
from tests.documents.translators import Rewriting, shouting, translated

SAMPLES = {
    "a.json": '{\n "a": {"b": "⟦Say \\"hi\\"⟧", "n": 3},\n'
    ' "list": ["⟦One⟧", null, ""], "@a": {"description": "A note"}\n}\n',
    "messages.json": '{"a": {"message": "⟦Hi⟧", "description": "A note"}}',
    "a.yml": """# A comment
⟦en|de⟧:
  a: &x ⟦Good morning⟧ # Kept
  b: *x
  c: ⟦'It''s'|"IT'S"⟧
  d: ⟦>
    Two
    lines|"TWO LINES\\n"⟧

  e: [⟦no|"NO"⟧, 3, true, :year]
  f: "⟦%{n} left|%{n} LEFT⟧"
""",
    "a.properties": "# Note\na = ⟦Hi: you⟧\nb\\ c:⟦It''s {0}⟧\nd=⟦One \\\n  two|ONE TWO⟧\nempty\n",
    "strings.xml": """<resources xmlns:xliff="x">
  <!-- Note -->
  <string name="a">⟦Don\\'t ⟧<b>⟦eat⟧</b> <xliff:g id="n">%s kg</xliff:g></string>
  <string name="b" translatable="false">Name</string>
  <string name="c">@string/a</string>
  <plurals name="d"><item quantity="one">⟦Tea &amp; milk|TEA &amp; MILK⟧</item></plurals>
</resources>
""",
    "a.html": """<!DOCTYPE html><html lang=⟦en|de⟧><title>⟦Top⟧</title><style>p { a: b }</style>
<P class=x>⟦A caf&eacute;
  is |A CAFÉ IS ⟧<a href='a?b&c' title=⟦Go|"GO"⟧>⟦here⟧</a> <code>ls <b>-l</b></code><br/>⟦Tea &lt; milk|TEA &lt; MILK⟧
<ul><li>⟦One⟧<!-- Note --><li><img alt="⟦Cat⟧" src=c.png> <span translate=no>Al <span>B</span> C</span></ul>
<pre>x = 1</pre><script>if (a<b) go()</script>""",
    "a.md": """---
title: Kept
---
# ⟦Top⟧ #

> ⟦A wrapped
> paragraph|A WRAPPED PARAGRAPH⟧ **⟦in⟧ _⟦bold⟧_**, `code` ⟦and⟧ [⟦a link⟧](a_b.md "⟦Title⟧").\\
> ![⟦Cat⟧](c.png) <https://a.org/x> ⟦[docs]|[DOCS][docs]⟧ ⟦2 \\* x⟧

1. ⟦One⟧
   - [x] ⟦Two⟧

| ⟦Tea⟧ | ⟦Tea⟧ |
|---|---|
| `a\\|b` | ⟦Milk⟧ |

```sh
echo code
```

    indented code

<div align="center">
  <b>⟦Raw⟧</b>
</div>

[docs]: https://a.org/docs
""",
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>⟦One text\nin two lines⟧</i>\n\n"
    "2\n00:00:03,000 --> 00:00:04,000\n- ⟦Yes⟧\n- ⟦No⟧\n",
    "a.vtt": "WEBVTT\n\nNOTE kept\n\nid\n00:01.000 --> 00:02.000 line:0\n<v Ann Lee>⟦Tea &amp; milk|TEA &amp; MILK⟧\n",
    "a.strings": '/* "A note" */\n"a" = "⟦Say \\"hi\\" to |SAY \\"HI\\" TO ⟧%@";\n// b = c;\nb=⟦Tea|"TEA"⟧ ;\n',
    "a.resx": """<root>
  <resheader name="version"><value>two</value></resheader>
  <data name="a" xml:space="preserve"><value>⟦Pay⟧ {0:N2} }} ⟦now⟧</value><comment>A note</comment></data>
  <data name="b" type="System.Drawing.Size, System.Drawing"><value>wide</value></data>
  <data name="&gt;&gt;c.Name"><value>label</value></data>
  <data name="d"><value>Name</value><comment>{Locked}</comment></data>
</root>
""",
    "a.ftl": """# A note
-brand = Gardener
a = ⟦Use⟧ { -brand } ⟦for⟧ { NUMBER($n, style: "percent") }
    .title = ⟦Tea⟧
    .accesskey = t
b =
    ⟦One line⟧
    { $who ->
        [ann] ⟦Hers⟧
       *[bob] ⟦His⟧
            ⟦own⟧
    } ⟦tea⟧
""",
    "a.mdx": """import Tabs from 'tabs';
export const a = {

  b: "}",
};

⟦Tea for⟧ {a.b > 1 ? "two" : 'one'} \\} ⟦now⟧

<Tabs
  on={() => a > b}
  label="⟦Top⟧">
    ⟦Indented⟧ **⟦text⟧**
</Tabs>

{/* A note */}

```js
{ unclosed
```
""",
    "extensions.md": """title: Kept

import a from './a';

⟦import taxes are high⟧

:::tip[⟦Tip⟧]{.x}
⟦One⟧
:::

::: warning ⟦Mind⟧
⟦Two⟧ :smile:
:::

!!! tip "⟦tip⟧"
    ⟦Three⟧

    ⟦Four⟧

??? note
    ⟦Five⟧

=== "⟦Tab⟧"
    ⟦Six⟧

> [!note]  ⟦Title⟧
> ⟦Seven⟧ [[A page|its name]] [⟦sic⟧] $a_b \\pi$ ⟦or⟧ \\(x^2\\), ⟦for⟧ $5 ⟦or⟧ $6[^a]

⟦Term⟧
: ⟦Meaning⟧

$$
sum of all
$$

{% include note.html %}
[^a]: ⟦Eight⟧
[^b]: ⟦Nine⟧
""",
    "template.html": """<meta name="description" content="⟦About⟧"><meta name="viewport" content="width">
{% if a > b %}⟦Hi⟧ <%= a.b("<c>") %>{% else %}⟦Bye⟧ {{ c | d:"e" }}{% endif %}{# a note #}<?php echo $a->b; ?>
<p><textarea placeholder='⟦Dear⟧ {{ "x" }}' aria-label=⟦Text|"TEXT"⟧>kept</textarea><input value="kept">
<p><input type=reset value="⟦Clear⟧"><a translate=no title=kept>kept</a>
<ul><li translate=no>a<ul><li>b</ul>c<li>⟦One⟧<li translate=no>d</ul><p class=notranslate>e<p>⟦Two⟧
<div><span translate=no>f</div>⟦Three⟧""",
    "records.json": '[{"id": "go", "defaultMessage": "⟦Go⟧", "description": "A note"}, {"id": "a", "label": "⟦B⟧"}]',
    "errors.json": '{"a": {"message": "⟦Lost⟧", "description": "⟦It is gone⟧"}, "b": "⟦Tea⟧", "_comment": "A note"}',
    "rails.yml": "date:\n  order: [day, month]\n  formats: {a: '%B %-d, %Y'}\nround_mode: up\norder: [⟦Largest⟧]\n",
    "voices.srt": "1\n00:01,000 --> 00:02,000\n<font color=a>⟦Stop⟧</font>\n<font color=b>⟦I only look⟧</font>\n\n"
    "2\n00:03,000 --> 00:04,000\n♪ ⟦Come⟧ ♪\n♪ ⟦Before the winter⟧ ♪\n\n3\n00:05,000 --> 00:06,000\n⟦No\nno⟧\n",
    "a.txt": "  ⟦One.⟧\n\n⟦Two⟧ \n",
}


def sides(name):
    def side(found, is_after):
        before, *after = found[1].split("|")
        return (after[0] if after else before.upper()) if is_after else before

    return [re.sub("(?s)⟦(.*?)⟧", lambda found, after=after: side(found, after), SAMPLES[name]) for after in (0, 1)]


@pytest.mark.parametrize("name", SAMPLES)
def test_only_the_text_changes(name):
    before, after = sides(name)

    assert translated(name, before)[0] == after


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_translator_that_returns_its_input_changes_nothing(name, encoding, line_end):
    content = sides(name)[0].replace("\n", line_end).encode(encoding)

    result = translated(name, content, Rewriting(str), target="en")[0]

    assert result.decode(encoding) == content.decode(encoding)


def test_a_paragraph_and_a_cue_are_each_one_text_and_no_code_is_shown():
    model = shouting()
    for name in ("a.md", "a.srt", "a.html"):
        translated(name, sides(name)[0], model)

    assert "<g1>One text in two lines</g1>" in model.asked
    assert 'A café is <g1>here</g1> {c3}<br id="4"/>Tea < milk ' in model.asked
    assert any(text.startswith("A wrapped paragraph <g1>in <g2>bold</g2></g1>, {c5} and") for text in model.asked)


HOSTILE = "=1+1 \"a\" 'b' <script>&amp; \\ * [x](y) # -->: {z}"


def test_a_translation_stays_text_whatever_it_holds():
    def of(name, content, answer=HOSTILE):
        return translated(name, content, Rewriting(lambda text: answer))[0]

    plain = re.sub("[<>{}]|&amp;", "", HOSTILE)  # A message that gains one of these is not written at all.
    assert json.loads(of("a.json", '["a"]', plain)) == YAML(typ="safe").load(of("a.yml", "- a", plain)) == [plain]
    assert openstep_plist.loads(of("a.strings", "a = b;", plain)) == {"a": plain}
    assert of("a.json", '["a"]') == '["a"]'
    assert of("a.ftl", "a =\n  b", "*x\n[y]\n.z") == "a =\n  b"
    assert "<script>" not in of("a.html", "<p title=a>a") + of("a.xml", "<resources><string>a</string></resources>")
    assert of("a.md", "a") == "\\=1+1 \"a\" 'b' \\<script>\\&amp; \\\\ \\* \\[x\\](y) # -->: {z}"
    assert of("a.tsv", "a\t") == f"a\t'{HOSTILE}"


def test_a_model_that_empties_an_element_gets_each_stretch_on_its_own():
    model = Rewriting(lambda text: "all <g1></g1>" if "<g1>" in text else text.upper())

    assert translated("a.md", "one **two** three", model) == ("ONE **TWO** THREE", {"translated": 1})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"a":\n"b",}', "a.json:2: this is not JSON"),
        ("a.json", "[" * 100_000, "a.json:1: it is nested over 64"),
        ("a.yml", "a: b\n c: d", "a.yml:2: this is not YAML"),
        ("a.yml", "[" * 1_000, "nested over 64"),
        ("a.md", ">" * 100 + " a", "a.md:1: it is nested over 64"),
        ("a.xml", "<resources>\n<a></resources>", "a.xml:2: this XML cannot be read"),
        ("a.xml", "<a>" * 70 + "</a>" * 70, "nested over 64"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b SYSTEM "b.txt">]><resources>&b;</resources>', "cannot be read"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nA\n\nB\n", "a.srt:5: this cue has no line of times"),
        ("a.po", 'msgid "a"\nmsgstr "', "a.po:2: this is not PO syntax"),
        ("a.csv", 'a,\n"b,\n', "a.csv:2: the quotes"),
        ("a.properties", "a=b\nc=\\u1", "a.properties:2: "),
        ("a.txt", b"a\n\xe9", "a.txt:2: this is not utf-8 text"),
        ("a.strings", '"a" = "b";\n/* c */\n"d" = "e"', "a.strings:3: this is not of the form"),
        ("a.ftl", "a = b\nc = { d", "a.ftl:2: this is not Fluent"),
        ("a.ftl", "a = " + "{" * 9_999, "nested too deep"),
        ("a.mdx", "a\n\nb {c", "a.mdx:3: this JavaScript never ends"),
        ("a.xcstrings", '{"sourceLanguage": "en", "strings": [1]}', "this is no string catalogue"),
        ("a.stringsdict", "<a/>", "no property list"),
        ("a.resx", "<a/>", "no .resx file"),
        ("a.ts", "export const a = 1;", "only those of Qt Linguist"),
        ("a.html", "<p>\n" + "<b>a" * 70 + "</b>" * 70, "a.html:2: elements are nested over 64"),
        ("a.docx", b"PK", "a.docx: it cannot be opened"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_malformed_file_is_an_error_with_its_line(name, content, message):
    with pytest.raises(InputError, match=message):
        translated(name, content)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "# One\r\rTwo.\r", "# ONE\r\rTWO.\r"),
        ("a.srt", "1\r00:01,000 --> 00:02,000\rOne \rtwo\r", "1\r00:01,000 --> 00:02,000\rONE\rTWO\r"),
    ],
)
def test_lines_may_end_in_a_carriage_return_alone(name, text, expected):
    assert translated(name, text)[0] == expected


def test_a_table_of_ids_and_translations_is_not_taken_for_one_of_sources():
    rows = [["id", "de"], ["1", ""], ["2", "Schließen"], ["3", ""]]

    assert column_finder(Languages("en", "de"))("a.csv", rows) is None
