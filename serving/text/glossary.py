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
    """A term also matches as the first word of a sentence."""
    return {source[0].upper() + source[1:]: target[0].upper() + target[1:] for source, target in terms.items()} | {
        **terms
    }


def pattern_of(terms: Mapping[str, str]) -> str:
    """In reverse order, a longer term comes before its own beginning, and RE2 shares what neighbours have in common."""
    word = patterns.compiled(WORD)
    fenced = (word.sub(lambda match: FENCE + match[0] + FENCE, source) for source in terms)
    return patterns.any_of(*map(re2.escape, sorted(fenced, reverse=True)))
