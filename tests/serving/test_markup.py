"""Software strings and markup keep their form, shown on an untrained export."""

import re

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from components.steps.vocabulary.learn import learn_vocabulary
from model.tokenizer import Tokenizer
from serving.client import alternatives, translate
from serving.settings import DecodingSettings, Languages
from serving.text import labels, masking, patterns, python_masking, restoring
from serving.text.rules import Rules
from tests.serving.test_text import decoded, parts_of


@pytest.mark.parametrize(
    "marked",
    [
        "Ask ⟦jörg.müller@bücher.example⟧, ⟦иван@пример.рф⟧ or ⟦张三@例子.中国⟧。写给⟦me@b.org⟧吧",
        "见⟦https://zh.example.org/wiki/机器学习_(学科)?q=数据⟧。⟦https://a.org/한국어⟧ 에",
        "⟦%count%⟧ ⟦$(ARG1)⟧ ⟦$name$⟧ ⟦$1⟧ for ⟦:user⟧: one⟦\\n⟧two, ⟦%d⟧⟦%%⟧ ⟦%s⟧⟦%s⟧ file⟦%s⟧ ⟦%lld⟧⟦%%⟧ ⟦%d⟧x⟦%d⟧",
        "20%off, 50%ige, 99%cotton, and/or, note:this, $x$",
        "Press ⟦Ctrl+Shift+S⟧ or run ⟦`ls -la`⟧ on `this' and `that'.",
        "Open ⟦C:\\Program Files\\new\\a.txt⟧, ⟦/usr/bin/env⟧, ⟦~/notes⟧ or ⟦src/main.py⟧.",
        "⟦{⟧ some prose here ⟦}⟧ ⟦{ name }⟧ ⟦{d, date, short}⟧ if a<b and c>d ⟦<input disabled>⟧",
        "⟦1,000.50⟧ in ⟦2026⟧, ⟦-273⟧, ⟦2026-01-31⟧ and ⟦+49 30 1234 5678⟧, but not 12 or 3.5",
    ],
)
def test_a_span_is_found_whole_or_not_at_all(marked):
    text, expected = re.sub("[⟦⟧]", "", marked), re.findall("⟦(.*?)⟧", marked)

    assert patterns.compiled(DecodingSettings().span_pattern).findall(text) == expected


def test_a_date_a_phone_number_and_a_signed_number_are_each_one_span():
    spans = ["1/2/26", "(030) 555 12", "-5", "+1 555-0100", "3"]

    assert patterns.compiled(patterns.protected(numbers=True)).findall(" or ".join(spans)) == spans


@pytest.mark.parametrize("output", ["eine 50%ige Lösung", "%5 indirim, %12,5", "ein 20%discount"])
def test_a_percentage_that_a_model_writes_is_no_placeholder(output):
    assert decoded(restoring.without_inventions(tf.constant([output]))) == [output]


@pytest.mark.parametrize(
    ("source", "read", "written", "expected"),
    [
        ("_File", "File", "Datei.", "_Datei"),
        ("Sa~ve as...", "Save as...", "Vor~her sichern.", "~Vorher sichern..."),
        ("E&xit", "Exit", "Text beenden", "&Text beenden"),
        ("_Open:", "Open:", "打开：", "打开(_O)："),
        ("文件(&F)", "文件", "The file.", "The &file"),
        ("Name:", "Name:", "Nom :", "Nom :"),
        ("Wait…", "Wait…", "Warten.", "Warten…"),
        ("Wait...", "Wait...", "Warten …", "Warten …"),
        ("Research", "Research", "F&E _neu", "F&E neu"),
        ("THE DOG RUNS.", "The dog runs.", "Der Hund läuft groß.", "DER HUND LÄUFT GROSS."),
        ("PDF", "PDF", "Pdf", "Pdf"),
        ("我爱机器学习", "我爱机器学习", "I love it.", "I love it."),
    ],
)
def test_a_model_reads_plain_text_and_its_output_takes_the_sources_form(source, read, written, expected):
    assert decoded(labels.plain(tf.constant([source]))) == [read]
    assert decoded(labels.formed_like(tf.constant([source]), tf.constant([written]))) == [expected]


@pytest.fixture(scope="module")
def with_a_piece_for_text():
    return Tokenizer.joint(learn_vocabulary(["text"] * 1_000, 400))


@pytest.mark.parametrize(
    ("marked", "is_accelerator"),
    [
        *((text, True) for text in ("⟦_File⟧", "⟦Cu_t⟧", "Hidden ⟦te_xt⟧:", "⟦E&xit⟧", "A ⟦d~river⟧", "⟦_Yes⟧, do.")),
        *((f"Sort by ⟦{name}⟧", False) for name in ("user_id", "is_open", "created_at", "to_json", "_id", "en_CA")),
        *((text, False) for text in ("⟦User_id⟧", "⟦Is_ok⟧ is set.", "Set ⟦_cache⟧ first.", "The ⟦te_xt⟧ is set.")),
        *((text, False) for text in ("⟦Terms&Conditions⟧", "⟦Q&A⟧", "Play ⟦rock&roll⟧", "⟦Vortex_2⟧")),
    ],
)
def test_a_marker_inside_a_word_is_an_accelerator_only_in_a_label(marked, is_accelerator, with_a_piece_for_text):
    rules, text = Rules.of(DecodingSettings(), Languages("en", "de"), with_a_piece_for_text), re.sub("[⟦⟧]", "", marked)

    def tokenize(words):
        return tf.ragged.constant(rules.tokenizer.source.encode(decoded(words)))

    masked, _ = masking.mask(tf.constant([text]), rules, tokenize)

    expected = [] if is_accelerator else re.findall("⟦(.*)⟧", marked)
    assert decoded(masked.spans) == python_masking.mask([text], rules).spans == expected


def test_text_without_capitals_is_still_split_into_sentences():
    assert parts_of("it runs. we eat fish etc. at home. go on.")[1] == [
        "it runs.",
        "we eat fish etc. at home.",
        "go on.",
    ]


@pytest.mark.parametrize(
    "marked",
    [
        "⟦A dog.⟧<br>⟦A cat⟧",
        "<ul><li>⟦One⟧</li> <li>⟦Two⟧</li></ul><h1 class='a'>⟦Three⟧</h1>",
        "1. ⟦One.⟧\n2. ⟦Two.⟧\n  - [x] ⟦Tea⟧\n## ⟦Top⟧\n> ⟦Said⟧",
        "• ⟦File⟧ → ⟦Open⟧ ▾",
        "⟦One⟧\\n⟦Two⟧",
        "<⟦no name⟧>",
        "⟦See⟧ {n, plural, offset:1 =0 {⟦none⟧} other {{g, select, a {⟦his⟧} other {⟦her⟧}}}} ⟦and⟧",
        '<pre>a.\nb</pre>⟦Hi⟧<script>go("on")</script><div translate="no">As <div>it</div> is</div>',
    ],
)
def test_structure_stays_where_it_is_and_what_lies_between_is_translated_on_its_own(loaded, marked):
    texts = re.findall("⟦(.*?)⟧", marked)
    whole, *alone = translate(loaded, [re.sub("[⟦⟧]", "", marked), *texts])

    assert whole == re.sub("⟦(.*?)⟧", lambda text: alone[texts.index(text[1])], marked)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Type <code>rm -r x</code> now", ["<code>rm -r x</code>"]),
        ('Ask <span translate="no">Big <b>Al</b></span> now', ['<span translate="no">Big <b>Al</b></span>']),
        ("See [the page](a_b.md) and ![it](c.png)", ["[", "](a_b.md)", "![", "](c.png)"]),
        ("Set max_size for R&D", ["max_size", "R&D"]),
        ("The field user_id is required.", ["user_id", "_"]),
        ("Terms&Conditions apply.", ["Terms&Conditions", "&"]),
        ("Call 4711 at 10:30", ["4711", "10:30"]),
    ],
)
def test_what_is_copied_is_in_every_alternative(loaded, text, kept):
    for output, _ in next(alternatives(loaded, [text], 3, 3)):
        assert [output.count(part) for part in kept] == [text.count(part) for part in kept]


def test_an_entity_inside_a_word_is_a_letter_of_it(loaded):
    with_entities, plain, alone = translate(loaded, ["A caf&eacute; isn&#39;t", "A café isn't", "A &pi; b"])

    assert (with_entities, alone.count("&pi;")) == (plain, 1)


def test_text_in_capitals_is_translated_as_ordinary_text_is(loaded):
    capitals, ordinary = translate(loaded, ["SHE LIKES TEA.", "She likes tea."])

    assert capitals == ordinary.upper()


@given(
    st.sampled_from(["Open the file", "Save %s", "Tea"]),
    st.sampled_from("_&~"),
    st.sampled_from(["", ":", "..."]),
    st.integers(0, 2),
)
def test_a_label_keeps_its_one_accelerator_and_its_ending(loaded, label, marker, ending, place):
    for output, _ in next(alternatives(loaded, [label[:place] + marker + label[place:] + ending], 2, 2)):
        assert len(re.findall(rf"{marker}[^\W\d_]", output)) == 1
        assert re.search("[.:]*$", output.replace("…", "..."))[0] == ending


WORDS = st.sampled_from(["tea", "She likes it.", "我爱你", "{name} went", "# cups"])


def icu_messages(branches):
    heads = st.sampled_from(["{n, plural, one {", "{ g ,select,\n a{", "{n, selectordinal, offset:1 =2 {"])
    return st.builds("{}{}}} other {{{}}}}}".format, heads, branches, branches)


ICU = st.recursive(WORDS, lambda inner: st.builds("{} {}".format, inner, icu_messages(inner)), max_leaves=5)


@given(icu_messages(ICU))
def test_an_icu_message_keeps_its_skeleton(loaded, message):
    def skeleton(text):
        return re.findall(r"\{name\}|\{ ?\w ?,\s*\w+,[^{]*\{|\} other \{|[{}']", text), text.count("#")

    assert skeleton(*translate(loaded, [message])) == skeleton(message)


def elements(inner):
    names = st.sampled_from(["p", "li", "b", "em", "div"])
    return st.builds("<{0}>{1}</{0}>{2}".format, names, inner, inner | st.just("<br>"))


@given(st.recursive(WORDS, elements, max_leaves=6))
def test_nested_html_keeps_its_tags_and_no_text_leaves_its_block(loaded, text):
    (output,) = translate(loaded, [text])

    def has_text_by_block(html):
        return [bool(re.sub("<.*?>", "", part).strip()) for part in re.split("</?(?:p|li|div|br)>", html)]

    assert re.findall(r"<[/\w][^<>]*>?", output) == re.findall("<.*?>", text)
    assert has_text_by_block(output) == has_text_by_block(text)
