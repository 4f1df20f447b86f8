"""Puts a term's translation into the plural, since a model that is shown a singular writes one.

The dictionaries know a word's forms but not which is the plural. So each language has rules for a likely plural, and
the first whose result is a form of the word is taken.
"""

from typing import NamedTuple

import tensorflow as tf

from serving.settings import Languages, primary_language
from serving.text.lemma_table import LemmaTable, word_ids
from serving.text.term_rules import PLURALS
from serving.text.term_words import lowered

_replace = tf.strings.regex_replace


class _Rule(NamedTuple):
    pattern: str
    rewrite: str
    proof: str | None = None  # Another rewrite that must give a form of the word. If it is empty, none must.


def _with_umlaut(ending: str) -> list[_Rule]:
    vowels = {"au": "äu", "a": "ä", "o": "ö", "u": "ü"}
    return [_Rule(f"{vowel}([^aeiouäöü]+)$", rf"{umlaut}\1{ending}") for vowel, umlaut in vowels.items()]


_WITH_S = [_Rule("$", "s"), _Rule("$", "es")]
_RULES = {
    "de": [
        _Rule("ce$", "ces", ""),
        _Rule("e$", "en", ""),
        _Rule("(ung|heit|keit|schaft|ion|tät|nz|[Tt]yp)$", r"\1en", ""),
        _Rule("e[lnr]$", r"\0", r"\0s"),  # One with a genitive in -s is not feminine, and its -n is a dative's.
        _Rule("e[lr]$", r"\0n"),
        _Rule("(?:[ao]|u[ms])$", "en"),
        *_with_umlaut("er"),
        *_with_umlaut("e"),
        _Rule("(ld|nd|cht|ied)$", r"\1er"),
        *(_Rule("$", ending) for ending in ("se", "e", "en", "s")),
    ],
    "es": [_Rule("ón$", "ones"), *_WITH_S],
    "fr": [_Rule("al$", "aux"), _Rule("u$", "ux"), _Rule("$", "s")],
    "it": [_Rule("io$", "i"), _Rule("[oe]$", "i"), _Rule("a$", "e")],
    "nl": [_Rule("$", "en"), _Rule("$", "s")],
    "pt": [_Rule("ão$", "ões"), _Rule("m$", "ns"), *_WITH_S],
    "en": [_Rule("y$", "ies"), *_WITH_S],
}


def in_its_number(targets: tf.Tensor, inflected: tf.Tensor, languages: Languages, lemmas: LemmaTable) -> tf.Tensor:
    """Returns the translations of terms, with a single word in the plural where the source has a plural.

    targets: string [terms]. inflected: string [terms], each as it is written, or empty if that is its own form.
    """
    source, target = primary_language(languages.source), primary_language(languages.target)
    if source not in PLURALS or target not in _RULES:
        return targets
    is_open = tf.strings.regex_full_match(lowered(inflected), PLURALS[source])
    is_open &= tf.strings.regex_full_match(targets, r"\p{Lu}[^ ]*" if target == "de" else "[^ ]+")
    rules = _RULES[target]
    plurals, proofs = (
        tf.stack(
            [_replace(targets, rule.pattern, rewrite, False) for rule, rewrite in zip(rules, rewrites, strict=True)]
        )
        for rewrites in ([rule.rewrite for rule in rules], [rule.proof or rule.rewrite for rule in rules])
    )
    forms = lowered(tf.reshape(proofs, (-1,)))
    is_a_form = tf.reshape(lemmas.lemma_ids(forms, word_ids(forms)), tf.shape(proofs)) == word_ids(lowered(targets))
    fits = is_open & (proofs != targets) & (is_a_form | [[rule.proof == ""] for rule in rules])
    first = tf.argmax(tf.cast(fits, tf.int32), 0)
    return tf.where(tf.reduce_any(fits, 0), tf.gather(tf.transpose(plurals), first, batch_dims=1), targets)
