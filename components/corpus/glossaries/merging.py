"""Turns a termbase's concepts into what the glossary says about each source term."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from components.corpus.glossaries.concepts import Concept, Status, Term
from model.errors import InputError
from serving.files import printable
from serving.glossary import MAX_TERM_CHARACTERS, MAX_TERMS, Entry, Glossary, PartOfSpeech, fault_in

MAX_TRANSLATIONS = 100  # Of one term, with the admitted and the forbidden ones.
_MAX_CONCEPTS = 10 * MAX_TERMS
_ORDER: tuple[PartOfSpeech, ...] = ("noun", "verb", "other", "")  # The first entry that fits a sentence is taken.


@dataclass
class _Use:
    """A term as one part of speech."""

    statuses: dict[str, Status] = field(default_factory=dict)  # Of its translations, in the order of the file.
    exact_case: bool = False

    def having(self, *statuses: Status) -> list[str]:
        return [text for status in statuses for text, own in self.statuses.items() if own == status]

    @property
    def allowed(self) -> list[str]:
        return self.having(Status.PREFERRED, Status.UNSTATED, Status.ADMITTED)


class Merged:
    """The glossary of one file, with a note on each kind of thing in it that is not used as it stands."""

    def __init__(self, path: str, concepts: Iterable[Concept]) -> None:
        self._path, self._uses = path, dict[str, dict[PartOfSpeech, _Use]]()
        self._lines = defaultdict[str, list[int]](list)
        self._unknown = ""
        named = dict[str, Concept]()
        for count, concept in enumerate(concepts, 1):
            if count > _MAX_CONCEPTS:
                raise self._too_many(concept)
            if concept.unknown:
                self._unknown = self._unknown or f"a value that is not understood, such as {concept.unknown[0][:40]!r}"
                self._lines[f"have {self._unknown}"].append(concept.line)
            if not concept.name:
                self._add(concept)
            elif (first := named.setdefault(concept.name, concept)) is not concept:
                _join(first, concept)
        for concept in named.values():
            self._add(concept)

    @property
    def glossary(self) -> Glossary:
        """It is sorted, and a plain entry is a string, since stored fingerprints have its JSON."""
        return {term: _entries(uses) for term, uses in sorted(self._uses.items())}

    @property
    def notes(self) -> list[str]:
        return [
            printable(f"{self._path}: {len(lines):,} of its entries {what}. The first is on line {min(lines)}.")
            for what, lines in self._lines.items()
        ]

    def _add(self, concept: Concept) -> None:
        sources, targets = concept.sides
        if concept.left_out not in ("", "blank"):
            self._lines[f"are left out as `{concept.left_out}`"].append(concept.line)
        elif sources and (targets or concept.is_kept):
            for term in (*sources, *targets):
                if fault := fault_in(term.text):
                    raise self._error(
                        concept,
                        f"{term.text[:40]!r} is no term, since {fault}. A term is one line of up to "
                        f"{MAX_TERM_CHARACTERS} characters. Put sentences in the corpus.",
                    )
            for source in dict.fromkeys(term.text for term in sources):
                self._add_term(source, concept)
        elif (sources or targets) and concept.is_a_bare_pair:
            raise self._error(concept, "one side is empty. Give the term and its translation, or remove it.")
        elif sources or targets:
            self._lines["are left out, since they lack one of the two languages"].append(concept.line)

    def _add_term(self, source: str, concept: Concept) -> None:
        if len(self._uses) == MAX_TERMS and source not in self._uses:
            raise self._too_many(concept)
        use = self._uses.setdefault(source, {}).setdefault(concept.part_of_speech, _Use())
        before, targets = use.allowed[:1], concept.sides[1]
        # An abbreviation that both languages have is its own translation, whatever its long form's is.
        is_shared = len(concept.sides[0]) > 1 and any(
            term.text == source and term.status != Status.FORBIDDEN for term in targets
        )
        if concept.is_kept or is_shared:
            targets = [Term(source, Status.PREFERRED), *(term for term in targets if term.text != source)]
        best = min(targets, key=lambda term: term.status)
        if before and best.text not in use.statuses and best.status == use.statuses[before[0]] != Status.ADMITTED:
            if concept.is_a_bare_pair:
                raise self._error(concept, f"{source!r} is already translated as {before[0]!r}. Keep one.")
            self._lines["translate an earlier term in another way, which is then only admitted"].append(concept.line)
        use.exact_case |= concept.exact_case
        for term in targets:
            known = use.statuses.get(term.text, term.status)
            use.statuses[term.text] = min(known, term.status)
            if known != term.status and Status.FORBIDDEN in (known, term.status):
                self._lines["both allow and forbid a translation, which is then allowed"].append(concept.line)
        if len(use.statuses) > MAX_TRANSLATIONS:
            raise self._error(concept, f"{source!r} has over {MAX_TRANSLATIONS} translations. Remove some.")

    def _too_many(self, concept: Concept) -> InputError:
        return self._error(concept, f"a glossary holds up to {MAX_TERMS:,} terms. Shorten it.")

    def _error(self, concept: Concept, text: str) -> InputError:
        return InputError(f"{self._path}:{concept.line}: {text}")


def _join(first: Concept, other: Concept) -> None:
    for side, more in zip(first.sides, other.sides, strict=True):
        side += more
    first.part_of_speech = first.part_of_speech or other.part_of_speech
    first.exact_case |= other.exact_case
    first.is_kept |= other.is_kept


def _entries(uses: dict[PartOfSpeech, _Use]) -> str | tuple[Entry, ...]:
    """What is only forbidden, for no part of speech, is forbidden for each."""
    general = uses[""] if len(uses) > 1 and "" in uses and not uses[""].allowed else _Use()
    entries = []
    for part in (part for part in _ORDER if uses.get(part, general) is not general):
        use, allowed = uses[part], uses[part].allowed
        forbidden = dict.fromkeys(
            one for one in (*use.having(Status.FORBIDDEN), *general.statuses) if one not in allowed
        )
        entries.append(Entry("".join(allowed[:1]), part, use.exact_case, tuple(allowed[1:]), tuple(forbidden)))
    return entries[0].target if entries == [Entry(entries[0].target)] else tuple(entries)
