"""Which tokens a model is never shown. In the samples, each span is between ⟦ and ⟧."""

import json
import re

import pytest
import tensorflow as tf

from serving.settings import DecodingSettings, Languages
from serving.text import labels, patterns, python_masking, restoring
from serving.text.marks import FREE
from serving.text.rules import Rules
from serving.version import VersionFolder
from tests.documents.translators import translated
from tests.serving.test_text import decoded

SAMPLES = [
    "⟦EEE, MMM d, yyyy⟧",
    "⟦EEEE, d. MMMM yyyy 'at' h:mm a⟧",
    "⟦h:mm a⟧",
    "⟦F j, Y⟧",
    "⟦'Today at' HH'h'mm⟧",
    "Hi ⟦$user.name⟧, ⟦!site⟧, ⟦%Folder⟧ and ⟦open(path, mode)⟧ of the child(ren)",
    "Enter it as ⟦MM/DD/YYYY⟧, it's ⟦yyyy⟧ here, 5 mm a day",
    "⟦%Y-%m-%d⟧ or ⟦%a⟧, ⟦%-d⟧ ⟦%H:%M⟧",
    "⟦%L1⟧ birds, ⟦%#@photos@⟧, ⟦%,d⟧, ⟦%1$,.2f⟧, ⟦%<kilos>.1f⟧, ⟦%lu%%⟧, ⟦0x%04x⟧ and 50% done",
    "See ⟦$t(menu.open recent)⟧, ⟦@:a.b⟧, ⟦$guest⟧, ⟦@guest⟧, ⟦%folder⟧, ⟦__guest__⟧ in ⟦#general⟧.",
    "Edit ⟦größe.yml⟧, ⟦main.c⟧, ⟦README.md⟧ or ⟦.bashrc⟧ in ⟦/tmp⟧. Call ⟦closeWindow()⟧, ⟦a::b⟧ or ⟦ls(1)⟧.",
    "⟦  -f, --file=NAME  ⟧use NAME⟦     ⟧or ⟦--dry-run⟧, ⟦-x/--extra⟧, ⟦-name⟧ and ⟦mode=fast⟧",
    'Press ⟦[color=green]⟧it⟦[/color]⟧ ⟦[b]⟧now⟦[/b]⟧ ⟦[map city="here"]⟧',
    "one car⟦|⟧two cars, like this⟦::⟧",
    "It is old.⟦{name}⟧ is new.⟦<br>⟧The ⟦{0}⟧-based one.",
    'Use ⟦<b>⟧⟦-x⟧⟦</b>⟧-like "just-in-time" ⟦"git add --all"⟧',
    "N/A, e.g. at 3 p.m. in the U.S., file(s), and/or, wait...done, [optional], iPhone, seen[1]",
    '-Yes. -I think so. A "b"-like Menü-leiste',
    "Use ⟦%%define⟧, ⟦$%d⟧, ⟦%Zd⟧, ⟦%%%c⟧, ⟦--%s=%d⟧, ⟦wep-key0⟧, ⟦org.gnome.Shell⟧ or ⟦/lost+found⟧ (⟦%s⟧ | on)",
    "Set ⟦GtkIconSize⟧ or ⟦pam_*_item⟧ in AutoFormat to ⟦on|off|toggle⟧",
    "Open ⟦%file:1⟧ with ⟦vim.SPECIAL_PATH⟧ on the ⟦DSC-F1⟧ as ⟦image/*⟧ from ⟦res:/org/a.png⟧",
    "Do I?",
    "⟦C⟧",
]


@pytest.fixture(scope="module")
def tokenizer(exported):
    return VersionFolder(exported).tokenizer()


@pytest.mark.parametrize("marked", SAMPLES)
def test_code_is_hidden_and_prose_is_not(tokenizer, marked):
    rules = Rules.of(DecodingSettings(), Languages("en", "de"), tokenizer)

    assert python_masking.mask([re.sub("[⟦⟧]", "", marked)], rules).spans == re.findall("⟦(.*?)⟧", marked)


def test_a_suspended_compound_is_no_option(tokenizer):
    rules = Rules.of(DecodingSettings(), Languages("de", "en"), tokenizer)

    assert python_masking.mask(["Datenimport und -export mit -x"], rules).spans == ["-x"]


def test_the_patterns_leave_re2_room_for_its_fast_search(tokenizer):
    """From about 17,000 instructions on, RE2 logs an error for every text and searches slowly."""
    rules = Rules.of(DecodingSettings(), Languages("en", "de"), tokenizer)

    assert max(patterns.compiled(pattern).reverseprogramsize for pattern, _ in rules.cuts) < 13_000


def test_an_untrained_model_keeps_every_token(loaded):
    sources = [re.sub("[⟦⟧]", "", marked) for marked in SAMPLES]

    outputs = loaded.predict("serving_default", {"text": sources})["translation"]

    for marked, output in zip(SAMPLES, outputs, strict=True):
        assert [span for span in re.findall("⟦(.*?)⟧", marked) if span not in output] == []


def test_the_shared_cases_hold_whatever_the_weights(loaded, shared_data):
    cases = shared_data.parent / "cases/documents"
    for name, case in json.loads((cases / "expected.json").read_text()).items():
        result = translated(name, (cases / name).read_text(), loaded)[0]

        assert [pattern for pattern in case["must_match"] if not re.search(pattern, result)] == [], result
        assert [pattern for pattern in case["must_not_match"] if re.search(pattern, result)] == [], result


def test_a_stop_follows_its_tag_and_an_ellipsis_stays_one_character():
    assert decoded(restoring.with_spans(tf.constant([f"a{FREE} . b"]), tf.constant(["</b>"]))) == ["a</b>. b"]
    assert decoded(labels.formed_like(tf.constant(["Open…"]), tf.constant(["Öffnen ..."]))) == ["Öffnen …"]
