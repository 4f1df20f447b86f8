"""How terms are found and checked, as RE2 patterns that the graph and Python both read. Imports no TensorFlow."""

import functools
import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from serving.settings import CAPITALISES_NOUNS, Languages, primary_language
from serving.text.marks import WORD_CHARACTER
from serving.text.patterns import any_of

MARKER = "\x03"  # An accelerator's marker, once it has been moved to the start of its word.
# These rewrite a text for the search. Each keeps its length in characters, so a term has the same place in both.
TYPED_AS = [(MARKER, "\x02"), (r"\p{Zs}", " "), ("[’ʼ]", "'"), ("[\u2010\u2011]", "-")]
_MOVED = rf"\1{MARKER}\2\3"
MARKERS_MOVED = [(r"(^|\s)()[~&](\pL)", _MOVED), (r"(^|\s)(\pL+)[~&](\p{Ll})", _MOVED)]
MARKER_MOVED_IN_A_LABEL = (r"(^|\s)((?:\p{Lu}\p{Ll}*)?)_(\pL)", _MOVED)

WORD = f"{MARKER}?{WORD_CHARACTER}+"
TOKEN = f"{WORD}| +|(?s:.)"
GAP = "  ?"  # It lies between two words of a term, as a hyphen may. More spaces are layout.

ABBREVIATION = r"[^\p{Ll} ]*\p{Lu}[^\p{Ll} ]*"  # `US` is not `us`.
SHORT_WORD = r"\p{Ll}{1,3}"  # Nor is `led` the same as `LED`.
# It matches a term, a tab and its translation. After a capital term, `Anmelden` may be a verb.
_GERMAN_NOUN = any_of(r"\p{Ll}[^\t]*\t(?:.* )?\p{Lu}[^ ]*", r".*\t(?:.* )?\p{Lu}[^ ]*(?:[^n ]|[^elr]n)")
NEVER = r"[^\s\S]"

# These match the token before a term, the term as it is written, the term itself and the next token, with tabs between.
_OBJECT = "(?:the|an?|this|these|those|your|my|our|their|its|all|any|each|every|another|it|them|him|me|us)"
_ENGLISH_VERB = any_of(
    rf"(?:|[^\pL\pN\t]+|to|and|or|then|not|you|that|which|who|also|first|now|just)\t[^\t]*\t[^\t]*\t{_OBJECT}",
    r"(?:can|cannot|must|should|will|may|might|could|would|please|t|we|they|i)\t.*",
    r"[^\t]*\t[^\t]*(?:ed|ing)\t[^\t]*(?:[^dg\t]|[^e\t]d|[^n\t]g)\t.*",
)
_ENGLISH_NOUN = r"(?:the|an?|your|my|our|their|its|no|each|every|another)\t.*"

# By language, what an inflected noun in lower case matches if it is a plural.
PLURALS = {"en": ".*(?:s|children|men|people)", "es": ".*s", "fr": ".*[sx]", "pt": ".*s"}

# They write compounds as one word, or put particles before a word, so that a term may begin inside another word.
_JOINING = {"af", "da", "de", "et", "fi", "hu", "is", "lb", "nl", "nb", "nn", "no", "sv", "ar", "he", "id", "ms", "sw"}
SHORTEST_IN_A_COMPOUND = 3  # `ID` is not in `Provider`.
# The shortest stems count only after four letters of their word, so `Art` is in `Ereignisart` and not in `Start`.
START_OF_A_WORD = " [^ ]{1,4}"
_SEPARABLE_VERBS = {
    "de": r"^(ab|an|auf|aus|bei|bereit|dar|durch|ein|fest|fort|frei|herunter|her|hinzu|hoch|mit|nach|um|vor|weiter"
    r"|wiederher|zurück|zusammen|zu)(\p{Ll}{3,}(?:en|ern|eln))$",
    "nl": r"^(aan|af|bij|door|in|mee|op|samen|terug|toe|uit|vast|voor|weer)(\p{Ll}{3,}en)$",
}


@dataclass(frozen=True)
class Grammar:
    """What is known about the two languages, beyond their lemmas."""

    noun_entry: str  # Of an entry that is a noun's, though it does not say so.
    used_as_a_verb: str
    used_as_a_noun: str
    joins_words: bool
    separable_verb: str  # Of a translation, with the particle and the verb as its groups.


def grammar_of(languages: Languages) -> Grammar:
    source, target = primary_language(languages.source), primary_language(languages.target)
    uses = (_ENGLISH_VERB, _ENGLISH_NOUN) if source == "en" else (NEVER, NEVER)
    noun_entry = _GERMAN_NOUN if target in CAPITALISES_NOUNS else NEVER
    return Grammar(noun_entry, *uses, target in _JOINING, _SEPARABLE_VERBS.get(target, f"({NEVER})()"))


@functools.cache
def without_accents() -> list[tuple[str, str]]:
    """Returns the rewrites that take the marks from letters in lower case, since inflection moves or adds them."""
    marked = defaultdict[str, str](str)
    for letter in map(chr, (*range(0xE0, 0x250), *range(0x390, 0x3D0), 0x451)):
        if letter.islower() and (base := unicodedata.normalize("NFD", letter)[0]) in "aeiouαεηιουωе" and base != letter:
            marked[base] += letter
    return [("ß", "ss"), *((f"[{letters}]", base) for base, letters in marked.items())]
