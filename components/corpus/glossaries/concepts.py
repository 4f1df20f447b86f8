"""A termbase's entry as its file has it, and what the fields of people's tools say about it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from unicodedata import normalize

from components.corpus.readers import tidied
from serving.glossary import PartOfSpeech


class Status(IntEnum):
    """The best comes first."""

    PREFERRED = auto()
    UNSTATED = auto()
    ADMITTED = auto()
    FORBIDDEN = auto()


class Field(Enum):
    """Each value lists the names of a field, as `plain` spells them."""

    PART_OF_SPEECH = "partofspeech pos wordclass wordtype wortart"
    KEPT = "donottranslate donttranslate dnt untranslatable nontranslatable nottranslatable readonly nichtübersetzen"
    TRANSLATABLE = "translatable translate translationneeded"
    EXACT_CASE = "casesensitive casesensitivity exactcase matchcase case"
    STATUS = "status termstatus usagestatus administrativestatus normativeauthorization"
    PREFERRED = "preferred"
    FORBIDDEN = "forbidden forbiddentranslation forbiddentranslations forbiddenterms deprecated donotuse avoid verboten"
    ADMITTED = "admitted admittedtranslations admittedterms synonym synonyms alternatives allowed synonyme"
    FLAGS = "flags weblateflags"
    CONCEPT = "cid conceptid"


FIELDS = {name: kind for kind in Field for name in kind.value.split()}


def _each[T](meanings: dict[T, str]) -> dict[str, T]:
    return {word: meaning for meaning, words in meanings.items() for word in words.split()}


# A spreadsheet saves TRUE and FALSE in its own language.
_TRUTHS = _each(
    {
        True: "true yes y x 1 ja wahr oui vrai si sí sì sim verdadero vero verdadeiro waar prawda истина да sensitive",
        False: "false no n 0 nein falsch non faux não falso nee onwaar fałsz ложь нет insensitive permissive",
    }
)
_STATUSES = _each(
    {
        Status.PREFERRED: "preferred standardized recommended bevorzugt vorzugsbenennung",
        Status.UNSTATED: "approved new draft proposed legal regulated",
        Status.ADMITTED: "admitted allowed accepted synonym erlaubt zugelassen",
        Status.FORBIDDEN: "forbidden deprecated superseded obsolete notrecommended rejected prohibited banned "
        "donotuse verboten abgelehnt veraltet",
    }
)
_PARTS_OF_SPEECH: dict[str, PartOfSpeech] = _each(
    {
        "noun": "noun n propernoun nounphrase substantiv nomen",
        "verb": "verb v verbphrase phrasalverb",
        "other": "other adjective adj adjektiv adverb adv pronoun preposition adposition conjunction determiner "
        "interjection numeral particle",
    }
)
_NOTHING = ("", "na", "none", "notselected")


def plain(name: str) -> str:
    """Returns a name or a value as it is compared, so that `Part of Speech` is `partOfSpeech`."""
    return re.sub(r"[\W_]", "", normalize("NFKC", name).casefold())


@dataclass
class Term:
    text: str
    status: Status = Status.UNSTATED


@dataclass
class Concept:
    """Terms that mean the same, in the two languages."""

    line: int
    sides: tuple[list[Term], list[Term]] = field(default_factory=lambda: ([], []))
    is_a_bare_pair: bool = False  # Its file has no field that could explain a gap or a second translation.
    name: str = ""  # Rows of a table that have the same one are one concept.
    part_of_speech: PartOfSpeech = ""
    exact_case: bool = False
    is_kept: bool = False  # It is not to be translated.
    left_out: str = ""  # Why it is no entry at all, such as `fuzzy`.
    unknown: list[str] = field(default_factory=list)  # The values that mean nothing to us.

    def note(self, kind: Field, value: str, side: int, terms: Iterable[Term]) -> None:
        """Takes in the value of a field that describes these terms of one side."""
        word, status = plain(value), None
        truth = True if value.strip() in ("✓", "✔") else _TRUTHS.get(word)
        if word in _NOTHING and truth is None:
            return
        match kind:
            case Field.CONCEPT:
                self.name = value.strip()
            case Field.FLAGS:
                flags = {plain(flag) for flag in value.split(",")}
                self.is_kept |= "readonly" in flags
                status = Status.FORBIDDEN if "forbidden" in flags else None
            case Field.PART_OF_SPEECH if word in _PARTS_OF_SPEECH:
                if not (side and self.part_of_speech):  # The source's counts, since that is where a term is sought.
                    self.part_of_speech = _PARTS_OF_SPEECH[word]
            case Field.STATUS if FIELDS.get(word) == Field.KEPT:
                self.is_kept = True
            case Field.STATUS if (bare := re.sub("(?:term)?(?:admnsts)?$", "", word)) in _STATUSES:
                status = _STATUSES[bare]
            case Field.KEPT | Field.TRANSLATABLE if truth is not None:
                self.is_kept |= truth == (kind == Field.KEPT)
            case Field.EXACT_CASE if truth is not None:
                self.exact_case |= truth
            case Field.PREFERRED | Field.FORBIDDEN | Field.ADMITTED if truth is not None:
                status = Status[kind.name] if truth else None
            case Field.FORBIDDEN | Field.ADMITTED:
                texts = filter(None, map(tidied, re.split("[;,|\n]", value)))
                self.sides[side].extend(Term(text, Status[kind.name]) for text in texts)
            case _:
                self.unknown.append(value.strip())
        for term in terms if status and status != Status.UNSTATED else ():
            term.status = term.status if term.status == Status.FORBIDDEN else status or term.status
