"""Terms that must be translated one way, and the RE2 pattern that finds them."""

import re
from collections.abc import Mapping

import re2

from serving.text import patterns
from serving.text.marks import WORD_CHARACTER

MAX_TERMS = 10_000
MAX_TERM_CHARACTERS = 200

# RE2 has no look-around and its \b is ASCII, so terms are sought in text whose words have been fenced.
FENCE = "\x01"
MARKER = "\x03"  # In that text, an accelerator's marker, which has been moved to the start of its word.
WORD = f"{WORD_CHARACTER}+"
# People type these for one another. Each keeps its length in characters, so a match has the same place in both texts.
TYPED_AS = {"[\xa0\u202f]": " ", "[’ʼ]": "'", "\u2011": "-"}
_LONGEST_ABBREVIATION = 3


def with_variants(terms: Mapping[str, str]) -> dict[str, str]:
    """Returns the terms in plain characters, and also with a capital first letter, in Title Case and in capitals."""
    for pattern, plain in TYPED_AS.items():
        terms = {re.sub(pattern, plain, source): target for source, target in terms.items()}
    variants = dict[str, str]()
    for source, target in terms.items():
        if len(source) > _LONGEST_ABBREVIATION:  # `LED` is not `led`.
            variants[source.upper()] = target.upper()
        for starts in (
            r"(?:^|(?<=[ -]))\w",
            r"^\w|(?<=[ -])\w(?=\w{3}|\w*$)",
            r"^\w",
        ):  # A title's `of` may stay small.
            variants[re.sub(starts, lambda letter: letter[0].upper(), source)] = target[0].upper() + target[1:]
    return variants | dict(terms)


def pattern_of(terms: Mapping[str, str]) -> str:
    """Returns the pattern that finds the terms in fenced text in lower case.

    They are sorted in reverse, so that a term comes before any that is its prefix, and RE2 can share the common
    prefixes of neighbours.
    """
    word, lower = (
        patterns.compiled(WORD),
        {source.replace("İ", "i").replace("ς", "σ").replace("Σ", "σ").lower() for source in terms},
    )
    fenced = (word.sub(lambda match: FENCE + match[0] + FENCE, source) for source in lower)
    escaped = (re2.escape(source).replace(r"\ ", f" {MARKER}?") for source in sorted(fenced, reverse=True))
    return f"{MARKER}?{patterns.any_of(*escaped)}"
