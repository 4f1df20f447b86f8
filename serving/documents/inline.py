"""Translates text that has a format's own codes in it. The model sees them as tags and placeholders."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from model.errors import InputError
from serving.documents.codes import Items, Shown, depth_of, joined
from serving.documents.document import COPIED, SKIPPED, TRANSLATED, Answer, Document, Place
from serving.documents.messages.syntax import PROSE, Syntax
from serving.documents.messages.translating import Message, attempted, checked_answers
from serving.segments import Sense
from serving.unpacking import MOST_NESTING


class Text(NamedTuple):
    """As a `Message`, but with codes. is_sound: the format's own check of a translation."""

    items: Items
    place: Place = 0
    sense: Sense = Sense()
    plural: Items | None = None
    is_sound: Callable[[Items], bool] = bool


class Translation(NamedTuple):
    """Text and codes. Those of a text that was skipped are its own."""

    items: Items
    answer: Answer
    is_changed: bool


def translate_items(
    document: Document, texts: Sequence[Text], syntax_of: Callable[[str], Syntax] = lambda _: PROSE
) -> list[Translation]:
    """Returns each text's translation, with all of its codes.

    If no hypothesis has them in place, each stretch between the codes is translated on its own.
    """
    if deep := next((text for text in texts if depth_of(text.items) > MOST_NESTING), None):
        raise InputError(f"{document.name}:{deep.place}: elements are nested over {MOST_NESTING} deep.")
    shown = [Shown(text.items) for text in texts]
    messages = list(map(partial(_message, syntax_of), texts, shown))
    results = [
        Translation(items := _parsed(text, one, answer.text) or one.items, answer, items is not one.items)
        for text, one, answer in zip(texts, shown, attempted(document, messages), strict=True)
    ]
    failed = [index for index, result in enumerate(results) if result.answer.outcome == SKIPPED]
    failed = [index for index in failed if len(shown[index].items) > 1 and messages[index].syntax is PROSE]
    stretches = [Message(item) for index in failed for item in shown[index].items if isinstance(item, str)]
    answers = iter(checked_answers(document, stretches))
    for index in failed:
        found = [next(answers) for item in shown[index].items if isinstance(item, str)]
        results[index] = _piecewise(texts[index], shown[index].items, found) or results[index]
    for message, result in zip(messages, results, strict=True):
        document.record(message.place, message.text, result.answer)
    return results


def _message(syntax_of: Callable[[str], Syntax], text: Text, shown: Shown) -> Message:
    plural = None if text.plural is None else Shown(text.plural).text

    def accepts(translation: str) -> bool:
        items = _parsed(text, shown, translation)
        return items is shown.items or bool(items and text.is_sound(items))

    # A further branch would repeat the codes, whose ids are unique.
    return Message(
        shown.text, text.place, text.sense, syntax_of(plural or shown.text), plural, accepts, not shown.codes
    )


def _parsed(text: Text, shown: Shown, translation: str) -> Items | None:
    """A plural form may have been translated from the form `other`."""
    return shown.parsed(translation) or (Shown(text.plural).parsed(translation) if text.plural else None)


def _piecewise(text: Text, source: Items, answers: list[Answer]) -> Translation | None:
    translated, outcomes = iter(answers), {answer.outcome for answer in answers}
    items = joined([next(translated).text if isinstance(item, str) else item for item in source])
    if SKIPPED in outcomes or not text.is_sound(items):
        return None
    flags = ("it was translated in pieces, between its codes",)
    answer = Answer("", TRANSLATED, min(answer.confidence for answer in answers), flags)
    return Translation(items, Answer("", COPIED) if outcomes == {COPIED} else answer, items != source)
