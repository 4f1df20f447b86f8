"""Translates messages, and checks each translation before a format may write it.

A message is first asked for as it stands, which is how the memory has it. If that answer does not fit, or the message
has branches, each stretch is asked for with its codes named, and then for its next hypotheses. If none fits, the source
stays.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from serving.documents import flags
from serving.documents.codes import Items
from serving.documents.document import COPIED, DRAFTED, FROM_MEMORY, SKIPPED, TRANSLATED, Answer, Document, Place
from serving.documents.messages import checks
from serving.documents.messages.branches import Branches, Stretch, lacks_its_number
from serving.documents.messages.choosing import UNKNOWN_WITH_BARS
from serving.documents.messages.placeholders import UNKNOWN, WithBars
from serving.documents.messages.syntax import PROSE, Syntax, choices_in, flat
from serving.documents.messages.tokens import with_tokens
from serving.documents.plural_forms import numbers_of
from serving.segments import Sense

HYPOTHESES = 5
_LONGEST_RETRIED = 2_000  # Characters. Only a text's last sentence differs much between its hypotheses.
_MOST_NUMBERS_SPELT_OUT = 4  # A form for so few may do without its count. msgfmt has the same rule.
_FEWEST_WORDS_OF_A_COPY = 2  # With fewer in lower case, it may be a name.
_RETRIED = "the model's first choice did not fit"


class Message(NamedTuple):
    """A text of a file, as it stands there once the file's own escapes are undone."""

    text: str
    place: Place = 0
    sense: Sense = Sense()
    syntax: Syntax = PROSE
    plural: str | None = None  # The source of the form `other`, if this is one of several plural forms.
    accepts: Callable[[str], bool] | None = None  # The format's own check of a translation.
    adds_forms: bool = True  # Whether a plural inside it may get further branches.
    proposal: Answer | None = None  # Is checked in the place of the model's first answer.


# Answers messages, and may ask the model for some through `checked_answers`.
type Steering = Callable[[Document, Sequence[Message]], list[Answer]]


def translate_messages(document: Document, messages: Sequence[Message]) -> list[Answer]:
    """Returns each message's answer. The document counts them, and notes those that are left or look wrong."""
    answers = attempted(document, messages)
    for message, answer in zip(messages, answers, strict=True):
        document.record(message.place, message.text, answer)
    return answers


def attempted(document: Document, messages: Sequence[Message]) -> list[Answer]:
    """Does `translate_messages` without counting."""
    return (document.steering or checked_answers)(document, messages)


def checked_answers(document: Document, messages: Sequence[Message]) -> list[Answer]:
    messages = [message._replace(syntax=_readable(message)) for message in messages]
    asked = [message for message in messages if not message.proposal]
    stored = [message.syntax.as_stored(message.text) for message in asked]
    first = iter(document.ask(stored, [message.sense for message in asked]))
    jobs = [_Job(document, message, message.proposal or next(first)) for message in messages]
    for step in (_with_examples, _with_codes, _with_next_hypotheses):
        waiting = [job for job in jobs if not job.answer]
        step(document, [(job, stretch) for job in waiting for stretch in job.branches.stretches if stretch.needs_words])
        for job in waiting:
            job.assemble()
    return [job.answer or job.fallback or Answer(job.message.text, SKIPPED) for job in jobs]


type _Work = list[tuple["_Job", Stretch]]


def _with_examples(document: Document, work: _Work) -> None:
    work = [(job, stretch) for job, stretch in work if stretch.with_example]
    for (_, stretch), answer in zip(work, document.ask([one.with_example or "" for _, one in work]), strict=True):
        if answer.outcome != SKIPPED:
            stretch.confidence = answer.confidence
            stretch.take(answer.text, is_first_choice=True, has_example=True)


def _with_codes(document: Document, work: _Work) -> None:
    # A stretch whose example worked is asked again only if all the others of its message have a translation too.
    work = [(job, stretch) for job, stretch in work if not stretch.found or job.is_complete]
    senses = [job.message.sense._replace(plural_form=stretch.form) for job, stretch in work]
    for (_, stretch), answer in zip(work, document.ask([one.shown.text for _, one in work], senses), strict=True):
        if answer.outcome != SKIPPED:
            stretch.confidence = answer.confidence
            stretch.take(answer.text, is_first_choice=True)


def _with_next_hypotheses(document: Document, work: _Work) -> None:
    stretches = [
        stretch for job, stretch in work if job.wants_hypotheses and len(stretch.shown.text) <= _LONGEST_RETRIED
    ]
    found = document.hypotheses([stretch.shown.text for stretch in stretches], HYPOTHESES)
    for stretch, hypotheses in zip(stretches, found, strict=True):
        for hypothesis in hypotheses:
            stretch.take(hypothesis, is_first_choice=False)


class _Job:
    """A message on its way. It has an `answer` once one has passed the checks."""

    def __init__(self, document: Document, message: Message, first: Answer) -> None:
        self._document, self.message, self._syntax = document, message, message.syntax
        self.answer: Answer | None = None
        self.fallback: Answer | None = None  # One that is sound, but may have the wrong plural form or be a copy.
        self._words_copied = 0
        syntax, form, (source, target) = self._syntax, message.sense.plural_form, document.language_tags
        own = syntax.parse(message.text)
        plural = syntax.parse(message.plural) if message.plural else own
        is_replaced = message.plural not in (None, message.text) and lacks_its_number(
            form, with_tokens(own, syntax, source), with_tokens(plural, syntax, source), target
        )
        first = first._replace(text=syntax.from_stored(first.text))
        self.branches = Branches(syntax, source, target, message.adds_forms)
        if first.outcome in (FROM_MEMORY, DRAFTED) and self._can_stand(first.text, own, plural):
            self.answer = first
            return
        is_whole = first.outcome in (TRANSLATED, COPIED) and not is_replaced and not choices_in(own)
        if is_whole and self._is_sound(first.text):
            self.fallback = first
            if first.outcome == TRANSLATED:
                self._doubt(first)
            if form in ("", "other") and not self._words_copied:
                self.answer = self.fallback
                return
        is_plural = is_replaced or (message.plural == message.text and form != "one")
        self._items = self.branches.prepared(plural if is_replaced else own, form, is_plural)
        self._source = syntax.written(self._items)
        if not self._words_copied and not any(stretch.with_example for stretch in self.branches.stretches):
            self.answer = self.fallback

    def _is_sound(self, translation: str) -> bool:
        source, language = self.message.text, self._document.language_tags[0]
        return checks.keeps_tokens(self._syntax, language, source, translation) and self._fits(source, translation)

    def _doubt(self, answer: Answer) -> None:
        """A model that is unsure of a text often prefers to repeat it, and its next hypothesis is a translation."""
        source, language = self.message.text, self._document.language_tags[0]
        self.fallback = answer._replace(flags=flags.raised(self._document, source, answer.text))
        copied = flags.words_left(source, source, language) if answer.text == source else 0
        self._words_copied = copied if copied >= _FEWEST_WORDS_OF_A_COPY else 0

    def _can_stand(self, translation: str, own: Items, plural: Items) -> bool:
        form, (_, target) = self.message.sense.plural_form, self._document.language_tags
        may_spell_out = form and len(numbers_of(form, target)) <= _MOST_NUMBERS_SPELT_OUT and form != "other"
        needed = [] if may_spell_out else plural
        return (
            checks.can_stand_for(self._syntax, translation, needed, [own, plural])
            and not self.branches.lacks_forms(checks.parsed(self._syntax, translation) or [])
            and (self.message.accepts or bool)(translation)
        )

    def _fits(self, source: str, translation: str) -> bool:
        return checks.keeps_structure(self._syntax, source, translation) and (self.message.accepts or bool)(translation)

    @property
    def wants_hypotheses(self) -> bool:
        return not self.fallback or self._words_copied > 0

    def _is_no_copy(self, translation: str) -> bool:
        language = self._document.language_tags[0]
        return not self._words_copied or 2 * flags.words_left(self._source, translation, language) <= self._words_copied

    @property
    def is_complete(self) -> bool:
        return all(stretch.found for stretch in self.branches.stretches)

    def assemble(self) -> None:
        """Tries the best translation of each stretch, then the second of each, and so on."""
        stretches = self.branches.stretches
        for rank in range(max(len(stretch.found) for stretch in stretches) * self.is_complete):
            chosen = {stretch: stretch.found[min(rank, len(stretch.found) - 1)] for stretch in stretches}
            items = self.branches.assembled(self._items, {one: found[0] for one, found in chosen.items()}.__getitem__)
            if self._fits(self._source, text := self._syntax.written(items)) and self._is_no_copy(text):
                outcome = TRANSLATED if any(stretch.needs_words for stretch in stretches) else COPIED
                pairs = ((flat(stretch.shown.items), flat(found)) for stretch, (found, _) in chosen.items())
                raised = tuple(dict.fromkeys(flag for pair in pairs for flag in flags.raised(self._document, *pair)))
                raised += () if all(is_first_choice for _, is_first_choice in chosen.values()) else (_RETRIED,)
                self.answer = Answer(text, outcome, min(stretch.confidence for stretch in stretches), raised)
                return


def _readable(message: Message) -> Syntax:
    """A source that does not parse is not in that syntax after all."""
    if all(checks.parsed(message.syntax, text) is not None for text in (message.text, message.plural or "")):
        return message.syntax
    return UNKNOWN_WITH_BARS if isinstance(message.syntax, WithBars) else UNKNOWN
