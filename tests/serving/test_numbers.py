"""A quantity keeps its value in the target's format, and a version, an address or a list keeps its form."""

import random
import re
from dataclasses import replace
from decimal import Decimal
from functools import partial

import babel
import numpy as np
import pytest
import tensorflow as tf
from babel.numbers import format_decimal, parse_decimal

from serving.memory.choosing import memory_of
from serving.savedmodel.graph import TranslationGraph
from serving.settings import DecodingSettings, Languages
from serving.text import numbers, strings
from serving.version import VersionFolder
from tests.serving.test_text import decoded

LOCALES = ["en", "de", "fr", "es-MX", "es", "de-CH", "is", "hi", "pt-PT", "ja"]
LOCALES += ["pt-BR", "en-IN", "ru", "tr", "en-ZA", "zh-TW", "nl", "fr-CH", "ko", "sv"]


def converted(text, source="en", target="de", own=()):
    languages = Languages(source, target)
    parts = strings.around(tf.constant([text]), DecodingSettings(protect_patterns=own).served_pattern(languages))
    return decoded(strings.join(numbers.converted(parts, languages, own), parts.owner, 1))[0]


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("en", "de", "2.500 mg, 2.5mg or .5 ml", "2,500 mg, 2,5mg or 0,5 ml"),
        ("en", "de", "It costs $1,250 or USD1,250.50, not €9.99.", "It costs $1.250 or USD1.250,50, not €9,99."),
        ("en", "de", "The value is 1.500, or -3.14.", "The value is 1,500, or -3,14."),
        ("en", "de", "Take 1.5-2.5 tablets of 2.5/500 mg", "Take 1,5-2,5 tablets of 2,5/500 mg"),
        ("en", "de", "Pages: 1,250 (10,000,000 in all)", "Pages: 1.250 (10.000.000 in all)"),
        ("en", "de", "Aspirin 2.5 mg for 255,255,255 people", "Aspirin 2,5 mg for 255.255.255 people"),
        ("en", "de", "Melting point 100,200 °C", "Melting point 100.200 °C"),
        ("en", "es-MX", "1,250.5", "1,250.5"),
        ("en", "es-ES", "1,250.5", "1.250,5"),
        ("en", "de-CH", "1,250.5", "1'250.5"),
        ("en", "isl", "1,250", "1.250"),
        ("en", "de-US", "1,250", "1.250"),
        ("en", "hi", "123,456,789.5", "12,34,56,789.5"),
        ("en", "tlh", "1,250.5", "1,250.5"),
        ("es-MX", "en", "2.500 mg", "2.500 mg"),
        ("de-CH", "de", "2.500 mg und 1’250.50", "2,500 mg und 1.250,50"),
        ("de", "en", "Der Preis 1.250.000,50 und 2,5", "Der Preis 1,250,000.50 und 2.5"),
        ("fr", "en", "1 250,5 € et 2\u202f000\xa0000", "1,250.5 € et 2,000,000"),
        ("tr", "en", "%2,5 ve %12,5", "%2.5 ve %12.5"),
        ("zh", "de", "价格是1,250.5元", "价格是1.250,5元"),
    ],
)
def test_a_quantity_takes_the_targets_separators(source, target, text, expected):
    assert converted(text, source, target) == expected


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("en", "Use 255,255,255 or rgb(10,200,150), and the colour 12,120,200"),
        ("en", "Open ports 80,443. The port is 22,443. See pages 10,120 and 11,130"),
        ("en", "the point 100,200, then (300,400) and 100,200,300"),
        ("en", "Version 2.500, v1.250, <b>version</b> 1.2 or 1.3, release: 10.04"),
        ("en", "Python 3.9, 3.10 or 3.11 on iOS 17.2, numpy>=1.26, 1.5.x and 1.2.3"),
        ("en", "2.1 Installation"),
        ("en", "See section 4.2 at 10.30 am, doi 10.1000/182, 192.168.100.200 or 10.0.0.1:8080"),
        ("en", "Replace $1,$2 in <code>1,250.5</code> and `2.5` with %.2f; wait...5 more, 1,23 or 1,2,3"),
        ("de", "Version 1.250 auf 192.168.100.200, Ports 80,443, am 3.10.2026 und Python 3.11"),
    ],
)
def test_versions_addresses_and_lists_stay(source, text):
    assert converted(text, source, "de" if source == "en" else "en") == text


def test_what_the_users_own_pattern_matches_stays():
    assert converted("9.500 or 2.500", own=(r"9\.\d+",)) == "9.500 or 2,500"


def quantities(locale, count):
    """Returns numbers as Babel writes them. One of up to two digits has no separator, and is the model's to write."""
    chance, written = random.Random(locale), []
    while len(written) < count:
        value = Decimal(chance.randrange(10 ** chance.randint(2, 10))).scaleb(-chance.randint(0, 3))
        # Babel drops the apostrophes that set Swiss thousands apart, unless they are put in afterwards.
        text = format_decimal(value * chance.choice([1, 1, -1]), locale=locale)
        if locale.endswith("CH"):
            text = re.sub(r"^-?\d{4,}", lambda whole: f"{int(whole[0]):,}".replace(",", "'"), text.replace("'", ""))
        written += [text] * (len(text.lstrip("-")) > 2)
    return written


@pytest.fixture(scope="module")
def brief(exported):
    """A graph that writes short translations, with the two parts traced that are the same for all languages.

    Another graph can borrow those and run eagerly, which is much quicker than tracing it.
    """
    version, decoding = VersionFolder(exported), DecodingSettings(beam_size=1, max_output_length=4)
    graph = TranslationGraph(version.model(), replace(version.manifest(), decoding=decoding, max_length=64))
    traced, side = partial(tf.function, autograph=False, reduce_retracing=True), graph.tokenizer.source
    graph.search, side.encode, side.decode = traced(graph.search), traced(side.encode), traced(side.decode)
    return graph


@pytest.mark.parametrize(("source", "target"), zip(LOCALES, LOCALES[1:] + LOCALES[:1], strict=True))
def test_babel_reads_the_same_value_in_the_source_and_in_its_translation(exported, brief, source, target):
    version, ones = VersionFolder(exported), np.ones(1, int)
    manifest = replace(brief.manifest, languages=Languages(source, target))
    memory = memory_of(["Pay 500 euros"], ["Zahle 500 Euro"], ones, ones < 0, manifest.served_pattern).memory
    graph, ours, theirs = (
        TranslationGraph(version.model(), manifest, memory=memory),
        *(tag.replace("-", "_") for tag in (source, target)),
    )
    graph.search, graph.tokenizer = brief.search, brief.tokenizer
    written = quantities(ours, 25)
    texts = tf.constant([form.format(number) for form in ("Pay {} euros", "It weighs {} kg") for number in written])

    found, whence = graph.with_provenance(texts, *[tf.zeros_like(texts, tf.int32)] * 2)

    form_of = babel.Locale.parse(theirs).plural_form
    recalled = ["memory" if form_of(parse_decimal(number, ours)) == form_of(500) else "draft" for number in written]
    assert decoded(whence.origin) == recalled + ["model"] * len(written)
    for number, translation in zip(written * 2, decoded(found.translations[:, 0]), strict=True):
        candidates = re.findall(r"-?\d(?:[\d.,'\xa0\u202f]*\d)?", translation)  # An untrained model may add a digit.
        assert parse_decimal(number, ours) in [parse_decimal(text, theirs) for text in candidates], translation


def test_an_entry_whose_number_was_converted_answers_for_other_numbers(exported):
    version, ones = VersionFolder(exported), np.ones(2, int)
    manifest = replace(version.manifest(), languages=Languages("en", "de"))
    pairs = {"Take 2.5 mg of %s": "Nimm 2,5 mg %s", "Version 100 is out": "Version 100 ist da"}
    memory = memory_of(list(pairs), list(pairs.values()), ones, ones < 0, manifest.served_pattern).memory
    graph = TranslationGraph(version.model(), manifest, memory=memory)

    answers = graph.memory.answers(tf.constant(["Take 1,250.75 mg of {x}", "Version 2.500 is out"])).translations

    assert decoded(answers) == ["Nimm 1.250,75 mg {x}", "Version 2.500 ist da"]
