"""Terms that must be translated one way, and the RE2 pattern that finds them."""

from collections.abc import Mapping

import re2

from serving.text import patterns
from serving.text.marks import WORD_CHARACTER

MAX_TERMS = 10_000
MAX_TERM_CHARACTERS = 200

# RE2 has no look-around and its \b is ASCII, so terms are sought in text whose words have been fenced.
FENCE = "\x01"
WORD = f"{WORD_CHARACTER}+"


def with_capitals(terms: Mapping[str, str]) -> dict[str, str]:
    """Returns the terms with their capitalised forms added, so that a term also matches at the start of a sentence."""
    return {source[0].upper() + source[1:]: target[0].upper() + target[1:] for source, target in terms.items()} | {
        **terms
    }


def pattern_of(terms: Mapping[str, str]) -> str:
    """Returns the pattern that finds the terms in fenced text.

    They are sorted in reverse, so that a term comes before any that is its prefix, and RE2 can share the common
    prefixes of neighbours.
    """
    word = patterns.compiled(WORD)
    fenced = (word.sub(lambda match: FENCE + match[0] + FENCE, source) for source in terms)
    return patterns.any_of(*map(re2.escape, sorted(fenced, reverse=True)))
