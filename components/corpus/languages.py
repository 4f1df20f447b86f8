"""Matches the language tags and names in a file with the wanted languages."""

from collections.abc import Iterable

from model.errors import InputError
from serving.files import printable
from serving.language_tags import LONGEST_NAME, as_declared, closest
from serving.settings import Languages

_MOST_CHOICES_NOTED = 10


class MissingLanguagesError(InputError):
    """A file names its languages, and the wanted pair is not among them."""


class Matcher:
    """Picks the wanted pair from each unit of one file, and remembers what else it met."""

    def __init__(self, name: str, languages: Languages | None, layouts: list[str] | None = None) -> None:
        """layouts: a list to which it adds a line for each of the first choices that it makes."""
        self._name, self._languages, self._layouts = name, languages, [] if layouts is None else layouts
        self._answers: dict[tuple[str, ...], tuple[int, int] | None] = {}

    def pick(self, labels: tuple[str, ...]) -> tuple[int, int] | None:
        """Returns the positions of the source and the target, or None.

        An empty label stands for whichever is not named.
        """
        if labels not in self._answers:
            self._answers[labels] = order = self._pick(tuple(map(as_declared, labels)))
            if order and len(self._answers) <= _MOST_CHOICES_NOTED:
                source, target = (
                    printable(labels[index][:LONGEST_NAME]) or "the side without a language" for index in order
                )
                self._layouts.append(f"{self._name}: {source} is the source and {target} the target.")
        return self._answers[labels]

    def _pick(self, labels: tuple[str, ...]) -> tuple[int, int] | None:
        if self._languages is None:
            return (0, 1) if len(labels) > 1 else None
        unnamed = [index for index, label in enumerate(labels) if not label] if len(labels) == 2 else []
        sources, targets = (closest(labels, tag) or unnamed for tag in (self._languages.source, self._languages.target))
        choices = ((source, target) for source in sources for target in targets if source != target)
        return next(choices, None)

    def require_a_match(self) -> None:
        """Raises `InputError` if the file had units and none of them was in the wanted languages."""
        if self._languages and self._answers and not any(self._answers.values()):
            raise missing_languages(
                self._name, self._languages, (label for labels in self._answers for label in labels)
            )


def missing_languages(name: str, wanted: Languages, labels: Iterable[str]) -> InputError:
    held = printable(", ".join(sorted(set(filter(None, labels)))[:40])) or "none that it names"
    return MissingLanguagesError(
        f"{name}: it has no pairs of {wanted.source} and {wanted.target}. Its languages are {held}. "
        "Check the languages that you gave, or leave this file out."
    )
