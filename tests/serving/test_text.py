"""Masking, splitting and restoring, without a model."""

import pytest
import tensorflow as tf

from model.tokens import FIRST_RESERVED, FIRST_TEXT
from serving.settings import Languages
from serving.text import masking, patterns, restoring, sentences
from serving.text.marks import FREE
from serving.text.rules import Rules

RULES = Rules(patterns.protected(), Languages("en", "en"))


def decoded(tensor):
    return [text.decode() for text in tensor.numpy()]


def by_character(text):
    points = tf.strings.unicode_decode(text, "UTF-8")
    return points.with_flat_values(tf.where(points.flat_values >= ord(FREE), FIRST_RESERVED, FIRST_TEXT))


def parts_of(text, source="en", target="en", most=1_000):
    masked, _ = masking.mask(tf.constant([text]), RULES)
    parts, tokens = sentences.split(masked.text, Languages(source, target), by_character, most)
    texts = decoded(restoring.filled(parts.text, masked.spans))
    return texts, [part for part, length in zip(texts, tokens.row_lengths(), strict=True) if length]


@pytest.mark.parametrize(
    "marked",
    [
        "见⟦https://a.com/x?y=1&z=(2)⟧吧。(See ⟦www.a.org/b⟧.) Write to ⟦o'neil+x@mail.example.com⟧.",
        "⟦%s⟧ ⟦%(n)d⟧ ⟦%1$s⟧ ⟦%.2f⟧⟦%%⟧ ⟦{name}⟧ ⟦{{ x }}⟧ ⟦${x}⟧ ⟦{0:>3}⟧ ⟦&amp;⟧ and 50% of it",
        '⟦<a href="x>y">⟧go⟦</a>⟧⟦<br/>⟧ if a < b',
        "⟦👨‍👩‍👧⟧ ⟦🇩🇪⟧ ⟦1️⃣⟧ ⟦❤️⟧",
        "型号⟦XJ-2000⟧和⟦v1.2.3⟧。⟦12345⟧ but not 1234, 3.14, 2nd or a 5-year-old",
    ],
)
def test_python_and_the_graph_find_the_same_spans(marked):
    text = marked.replace("⟦", "").replace("⟧", "")
    expected = [part.partition("⟧")[0] for part in marked.split("⟦")[1:]]

    assert patterns.compiled(patterns.protected()).findall(text) == expected
    assert decoded(masking.mask(tf.constant([text]), RULES)[0].spans) == expected


def test_numbers_and_own_patterns_are_protected_on_request():
    rules = Rules(patterns.protected(True, [r"\((SKU)\)"]), RULES.languages)

    masked, _ = masking.mask(tf.constant(["3.14 of (SKU)x 7"]), rules)

    assert decoded(masked.spans) == ["3.14", "(SKU)", "7"]


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", 'Dr. Lee paid 3.14 for No. 5, e.g. Tea.| So did I.| J. K. Rowling left!| “Why?” he said.| "Go."| Now'),
        ("en", "hello there.| how are you?| fine, etc. and so on"),
        ("en", "<p>One.</p>|<p>Two <b>more.</b>| See https://a.com/B.C.| Done.</p>"),
        ("de", "Am 3. Mai kam z.B. Herr Alt, z. B. Anna bzw. Eva.| Über 1990.| Ja."),
        ("zh", "他说：“好。”|真的吗？！|好。|好。|是3.14吗?|对"),
        ("ja", "「行く。」と言った。|とても早い。"),
    ],
)
def test_sentences_end_where_a_reader_would_end_them(language, marked):
    assert parts_of(marked.replace("|", ""), language)[1] == [sentence.strip() for sentence in marked.split("|")]


def test_line_breaks_are_kept_and_sentences_are_spaced_as_in_the_target():
    assert "".join(parts_of(" 好。好。\r\n\n\t- 好。", "zh", "en")[0]) == " 好。 好。\r\n\n\t- 好。"
    assert "".join(parts_of("Yes. No.\u2028Yes. ", "en", "zh")[0]) == "Yes.No.\u2028Yes. "


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one two three, four five six", ["one two three,", "four five six"]),
        ("one two three four five six", ["one two three", "four five six"]),
        ("a bbbbbbbbbbbbbbbbbbbb", ["a", "bbbbbbbbbbbbbbbbbbbb"]),
        ("一" * 12 + "，" + "二" * 12, ["一" * 12 + "，", "二" * 12]),
        ("一" * 48, ["一" * 12] * 4),
    ],
)
def test_a_long_sentence_is_cut_at_the_best_place(text, expected):
    assert [part.strip() for part in parts_of(text, most=20)[1]] == expected


@pytest.mark.parametrize(
    ("output", "spans", "expected"),
    [
        ("see_now", ["https://a.com"], "see https://a.com now"),
        ("_.Next _.", ["https://a.com", "a@b.de"], "https://a.com .Next a@b.de."),
        ("__ _px <_>", ["12345", "XJ-1", "%d", "{a}"], "12345 XJ-1 %dpx <{a}>"),
        ("_bold_和_吧", ["<b>", "</b>", "https://a.com"], "<b>bold</b>和https://a.com吧"),
        (" a %s {x} <i> 😀\u2028b ", [], "a b"),
    ],
)
def test_output_neither_runs_into_a_span_nor_adds_one(output, spans, expected):
    found = restoring.with_spans(
        restoring.without_inventions(tf.constant([output.replace("_", FREE)])), tf.constant(spans, tf.string)
    )

    assert decoded(found) == [expected]
