"""The faults that a rule can see in a machine's translation, which a reviewer should check first."""

import re
from collections import Counter

from serving.documents.document import Document
from serving.documents.messages.tokens import prose_of
from serving.settings import CAPITALISES_NOUNS, primary_language

_WORD = re.compile(r"(?<![\w'’/\\.`-])[^\W\d_]+(?![\w/\\`-]|\.\w)")
_QUOTED = re.compile(r"""``?[^`]+``?|\[\w+\]|(?<!\w)["'“„‘«»]\S+["'”“’«»]""")
_SPACED_STOP = re.compile(r"\S [.,](?![.\d\w])|\S [!?;:](?:\s|$)")
_SHORTEST_WORD, _MOST_QUOTED = 4, 3
_SPACES_BEFORE_MARKS = ("fr", "br")


def raised(document: Document, source: str, translation: str) -> tuple[str, ...]:
    """Returns what looks wrong, as phrases for a note."""
    if not document.languages:
        return ()
    languages = [primary_language(tag) for tag in (document.languages.source, document.languages.target)]
    ours, theirs = (prose_of(text, languages[0]) for text in (source, translation))
    missed = map(str, document.breaches(source, translation))
    left = ", ".join(map(repr, _untranslated(document, ours, theirs)[:_MOST_QUOTED]))
    others = {
        f"{left} may be untranslated": left,
        "its numbers differ": _numbers(ours) != _numbers(theirs),
        "its first letter has another case": _changes_its_capital(ours, theirs, *languages),
        "it has a space before a stop": _spaced_stops(theirs, languages[1]) > _spaced_stops(ours, ""),
    }
    return (*missed, *(flag for flag, is_raised in others.items() if is_raised))


def words_left(source: str, translation: str, language: str) -> int:
    """Returns how many of the source's words in lower case the translation has too, in any case."""
    ours, theirs = (
        set(_WORD.findall(_QUOTED.sub(" ", prose_of(text, language)))) for text in (source, translation.lower())
    )
    return sum(word.islower() and len(word) >= _SHORTEST_WORD for word in ours & theirs)


def _untranslated(document: Document, source: str, translation: str) -> list[str]:
    """A word with a capital may be a name, unless the whole text was copied."""
    ours, theirs = (_WORD.findall(_QUOTED.sub(" ", text)) for text in (source, translation))
    is_copy, kept = ours == theirs and (len(ours) > 1 or "".join(ours).endswith(("ing", "ed"))), set(theirs)
    words = (word for word in dict.fromkeys(ours) if word.islower() or (is_copy and word.istitle()))
    return [word for word in words if len(word) >= _SHORTEST_WORD and word in kept and word not in document.terms]


def _numbers(text: str) -> Counter[str]:
    return Counter("".join(map(str, map(int, digits))).lstrip("0") for digits in re.findall(r"\d+", text))


def _changes_its_capital(source: str, translation: str, source_language: str, target_language: str) -> bool:
    ours, theirs = (text.lstrip()[:1] for text in (source, translation))
    is_lowered = ours.isupper() and theirs.islower() and (source_language not in CAPITALISES_NOUNS or " " in source)
    return is_lowered or (ours.islower() and theirs.isupper() and target_language not in CAPITALISES_NOUNS)


def _spaced_stops(text: str, language: str) -> int:
    return sum(language not in _SPACES_BEFORE_MARKS or found[2] in ".," for found in _SPACED_STOP.findall(text))
