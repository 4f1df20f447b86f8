"""The keys under which the exported model finds a memory's entries. Imports no TensorFlow.

A text is looked up in three shapes in turn:
1. its literal text;
2. its text with a mark for the kind of each span, which finds the entries whose translation reorders the spans;
3. its text with one mark for any span, which finds the other entries.
So a translation that swaps `{a}` and `{b}` is never used for `%s` and `%d`, which must keep their order.

Each shape is tried with the request's context and plural form, with its context, with its form, and with neither.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import IntFlag
from typing import NamedTuple

from serving.memory.entries import LITERAL, TranslationMemory

IN_CONTEXT, IN_FORM = "\x1e", "\x1f"  # They end a key's context and its plural form.


class Doubt(IntFlag):
    """When a key's translation is only a draft."""

    ALWAYS = 1  # Its entries disagree.
    WITH_A_CONTEXT = 2  # They are all for other contexts.
    WITH_A_FORM = 4  # They are all for other plural forms.
    WITH_ONE_OF_SEVERAL_PLURALS = 8  # Nothing says which of the language's plural forms it is.


class Key(NamedTuple):
    shape: str
    sense: str
    entry: int
    doubts: int


def keys_of(memory: TranslationMemory) -> list[Key]:
    answering = range(len(memory)) if memory.answering is None else memory.answering
    templates = {entry: memory.templates[entry] for entry in answering if entry in memory.templates}
    literal = {entry: LITERAL + memory.sources[entry].strip() for entry in answering}
    return [
        *_keys(memory, literal, list(map(str.strip, memory.targets))),
        *_keys(memory, *({entry: found[part] for entry, found in templates.items()} for part in (0, 1))),
    ]


def best_entries(memory: TranslationMemory) -> dict[str, int]:
    """Returns the entry that stands for each source where no sense is asked for."""
    best = dict(zip(memory.sources, range(len(memory)), strict=True))
    for source, entries in _shared(dict(enumerate(memory.sources))).items():
        best[source] = _best(memory, entries, memory.targets)
    return best


type _Answers = Sequence[str] | Mapping[int, str]


def _shared(shapes: Mapping[int, str]) -> dict[str, list[int]]:
    """Returns the entries of each shape that has several."""
    counts, groups = Counter(shapes.values()), defaultdict[str, list[int]](list)
    for entry, shape in shapes.items():
        if counts[shape] > 1:
            groups[shape].append(entry)
    return groups


def _keys(memory: TranslationMemory, shapes: Mapping[int, str], answers: _Answers) -> Iterator[Key]:
    shared, plain = _shared(shapes), int(Doubt.WITH_ONE_OF_SEVERAL_PLURALS)
    for entry, shape in shapes.items():
        if shape not in shared and entry in memory.senses:
            shared[shape] = [entry]
        elif shape not in shared:
            yield Key(shape, "", entry, plain)
    for shape, entries in shared.items():
        groups = defaultdict[tuple[str, str], list[int]](list)
        for entry in entries:
            context, form = memory.sense_of(entry)
            for in_context in (context + IN_CONTEXT, ""):
                for in_form in (form + IN_FORM, ""):
                    groups[in_context, in_form].append(entry)
        for (in_context, in_form), group in groups.items():
            senses = list(map(memory.sense_of, group))
            doubts = Doubt.ALWAYS * (len({answers[entry] for entry in group}) > 1)
            doubts |= Doubt.WITH_A_CONTEXT * (not in_context and all(sense.binds for sense in senses))
            if not in_form:
                doubts |= Doubt.WITH_A_FORM if all(sense.plural_form for sense in senses) else plain
            yield Key(shape, in_context + in_form, _best(memory, group, answers), int(doubts))


def _best(memory: TranslationMemory, entries: list[int], answers: _Answers) -> int:
    """Prefers an entry that is for any context, then a correction, the most frequent translation, and the latest."""
    votes = Counter[str]()
    for entry in entries:
        votes[answers[entry]] += memory.votes[entry] if memory.votes else 1
    return max(entries, key=lambda entry: (not memory.sense_of(entry).binds, votes[answers[entry]], entry))
