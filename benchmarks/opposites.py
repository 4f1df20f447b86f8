"""Generates sentences whose closest entry in a memory says the opposite, and tells which translations follow it."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

import yaml

SETS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))


class Opposite(NamedTuple):
    text: str
    entry: tuple[str, str]
    wrong: str  # A pattern, like `right`.
    right: str

    def is_reversed(self, translation: str) -> bool:
        """A translation that says both is reversed too. Where no word gives the wrong sense, lacking the right does."""
        found = re.search(self.wrong or self.right, translation, re.IGNORECASE)
        return bool(found) == bool(self.wrong)


def generated(kinds: list, things: dict[str, str], places: dict[str, str]) -> list[list[Opposite]]:
    """Returns the opposites of each kind. The memory has either side in turn."""

    def one(sides: list, number: int, thing: str, place: str) -> Opposite:
        (asked, _, right), (source, target, wrong) = sides if number % 2 else sides[::-1]
        english, german = f"{thing} {place}", f"{things[thing]} {places[place]}"
        return Opposite(asked.format(english), (source.format(english), target.format(german)), wrong, right)

    frames = list(itertools.product(things, places))
    return [[one(sides, number, *frame) for number, frame in enumerate(frames)] for sides in kinds]
