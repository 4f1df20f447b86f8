"""Answers the messages that a format's translator finds in a source file, and asks the model only for some."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from components.dataset.synced import lock
from components.dataset.synced.lock import Line
from components.dataset.synced.standing import BY_RULE, LEAST_LIKENESS, Survey, likeness
from pipeline.sync.approved import Approved
from pipeline.sync.guiding import merged, with_same_change
from pipeline.sync.translator import Translator
from serving.documents.document import COPIED, DRAFTED, FROM_MEMORY, SKIPPED, TRANSLATED, Answer, Document
from serving.documents.messages.translating import Message, checked_answers
from serving.segments import Sense

type Asked = Mapping[str, Line | None]  # Each key, with the pair that a person last had for it.
type _Use = tuple[str, Sense]

_WORST_FIRST = (SKIPPED, TRANSLATED, DRAFTED, FROM_MEMORY, COPIED)


class Answering:
    """It keeps its answers, so a file can be written twice for the price of once."""

    def __init__(self, survey: Survey, model: Translator, known: Approved) -> None:
        self._survey, self._model, self._known = survey, model, known
        self._made, self._outcomes = dict[_Use, Answer](), defaultdict[str, set[str]](set)
        self.guided = set[str]()  # The keys whose old translation has changed the model's.

    def outcome_of(self, key: str) -> str:
        """A paragraph may have several messages, as for the title of a link."""
        return min(self._outcomes[key], key=_WORST_FIRST.index, default=COPIED)

    def answers(
        self, asked: Asked, kept: Mapping[str, Line], document: Document, messages: Sequence[Message]
    ) -> list[Answer]:
        """A message of any other key gets its own text, which is never copied into the target."""
        owners, new = list(map(self._keys_of, messages)), dict[_Use, tuple[str, Message]]()
        for message, keys in zip(messages, owners, strict=True):
            if (own := [key for key in keys if key in asked]) and (message.text, message.sense) not in self._made:
                new[message.text, message.sense] = own[0], message
        if new:
            self._made |= self._asked(document, new, asked)
        answers = list[Answer]()
        for message, keys in zip(messages, owners, strict=True):
            line = next((kept[key] for key in keys if key in kept), None)
            answers.append(self._settled(message, line) if line else Answer(message.text, COPIED))
            for key in (key for key in keys if key in asked):
                answers[-1] = self._made[message.text, message.sense]
                self._outcomes[key].add(answers[-1].outcome)
        return answers

    @cached_property
    def _keys_of(self) -> Callable[[Message], list[str]]:
        return self._survey.source.key_finder(self._survey.wanted)

    def _settled(self, message: Message, line: Line) -> Answer:
        """The outcome only decides whether the format marks it."""
        source = self._survey.source
        is_own = source.places_texts or (is_a_copy(line) and not source.is_named_by_key(line.key))
        text = message.text if is_own else line.notes.get("raw", line.target)
        return Answer(text, TRANSLATED if line.state in (lock.DRAFT, lock.WORKING) else COPIED)

    def _asked(self, document: Document, new: dict[_Use, tuple[str, Message]], asked: Asked) -> dict[_Use, Answer]:
        messages, guides = dict[_Use, Message](), dict[_Use, Line]()
        for use, (key, message) in new.items():
            entry, old = self._survey.wanted[key], asked[key]
            if self._survey.source.is_named_by_key(key) and entry.text != message.text:
                message = message._replace(text=entry.text, plural=None)
            if not any(map(str.isalpha, message.text)):
                message = message._replace(proposal=Answer(message.text, COPIED))
            elif message.syntax.as_stored(message.text).split() == entry.text.split():  # It has no codes of the format.
                message = message._replace(proposal=self._known.answer_for(entry.text, entry.sense))
                guides |= {use: old} if old and likeness(old.source, entry.text) >= LEAST_LIKENESS else {}
            messages[use] = message
        if not all(message.proposal for message in messages.values()):
            document.terms = self._model.terms
        made = dict(zip(messages, checked_answers(document, list(messages.values())), strict=True))

        guides = {use: old for use, old in guides.items() if made[use].outcome in (TRANSLATED, SKIPPED)}
        before, guided = document.ask([old.source for old in guides.values()], [sense for _, sense in guides]), {}
        for (use, old), first in zip(guides.items(), before, strict=True):
            (key, _), plain = new[use], messages[use].syntax.as_stored(made[use].text)
            repaired = with_same_change(old.source, self._survey.wanted[key].text, old.target)
            if not repaired and made[use].outcome == TRANSLATED and plain != first.text:
                repaired = merged(first.text, old.target, plain)
            if repaired and repaired != plain:
                guided[use] = messages[use]._replace(proposal=Answer(repaired, TRANSLATED, made[use].confidence))
                self.guided.add(key)
        checked = zip(guided, checked_answers(document, list(guided.values())), strict=True)
        return made | {use: answer for use, answer in checked if answer.outcome != SKIPPED}


def is_a_copy(line: Line) -> bool:
    return line.state == lock.COPIED and line.notes.get("origin") == BY_RULE
