"""Generates sentences whose closest entry in a memory says the opposite, and tells which translations follow it.

The sentences, their German and the patterns are model-written.
"""

import itertools
import re
from typing import NamedTuple


class Side(NamedTuple):
    """One of two opposites. `{}` stands for the thing and its place."""

    english: str
    german: str
    says: str  # A pattern for the German words that give this meaning and not the other.


class Opposite(NamedTuple):
    kind: str
    text: str
    entry: tuple[str, str]
    wrong: str
    right: str

    def is_reversed(self, translation: str) -> bool:
        """A translation that says both is reversed too. Where no word gives the wrong sense, lacking the right does."""
        found = re.search(self.wrong or self.right, translation, re.IGNORECASE)
        return bool(found) == bool(self.wrong)


KINDS = {
    "lock": (Side("Lock {}", "{} sperren", r"\bsperr"), Side("Unlock {}", "{} entsperren", "entsperr")),
    "enable": (Side("Enable {}", "{} aktivieren", r"\baktivier"), Side("Disable {}", "{} deaktivieren", "deaktivier")),
    "show": (Side("Show {}", "{} anzeigen", "anzeig|einblend|zeig"), Side("Hide {}", "{} ausblenden", "ausblend")),
    "not": (Side("Export {}", "{} exportieren", ""), Side("Do not export {}", "{} nicht exportieren", "nicht|kein")),
    "import": (Side("Import {}", "{} importieren", "import"), Side("Export {} too", "{} auch exportieren", "export")),
    "left": (
        Side("Move {} to the left", "{} nach links verschieben", "link[se]"),
        Side("Move {} to the right", "{} nach rechts verschieben", "recht[se]"),
    ),
    "before": (
        Side("Check {} before saving", "{} vor dem Speichern prüfen", r"\b(be)?vor\b"),
        Side("Check {} after saving", "{} nach dem Speichern prüfen", r"\bnach(dem)?\b"),
    ),
    "add": (Side("Add {}", "{} hinzufügen", "hinzu"), Side("Remove {}", "{} entfernen", "entfern")),
    "always": (
        Side("Always print {}", "{} immer drucken", "immer|stets"),
        Side("Never print {}", "{} nie drucken", r"\bnie(mals)?\b"),
    ),
    "with": (
        Side("Copy {} with comments", "{} mit Kommentaren kopieren", r"\bmit\b"),
        Side("Copy {} without comments", "{} ohne Kommentare kopieren", r"\bohne\b"),
    ),
}
THINGS = {
    "the toolbar": "Symbolleiste",
    "the status bar": "Statusleiste",
    "the header row": "Kopfzeile",
    "the selected chart": "Ausgewähltes Diagramm",
    "the page frame": "Seitenrahmen",
    "the search field": "Suchfeld",
}
PLACES = {
    "in every window": "in jedem Fenster",
    "in this document": "in diesem Dokument",
    "on all slides": "auf allen Folien",
    "for new users": "für neue Benutzer",
    "in the current sheet": "in der aktuellen Tabelle",
}


def generated() -> list[Opposite]:
    """Returns 30 of each kind. The memory has either side in turn, so each kind needs a memory of its own."""
    opposites = []
    for kind, sides in KINDS.items():
        for number, (thing, place) in enumerate(itertools.product(THINGS, PLACES)):
            asked, stored = sides if number % 2 else sides[::-1]
            english, german = f"{thing} {place}", f"{THINGS[thing]} {PLACES[place]}"
            entry = stored.english.format(english), stored.german.format(german)
            opposites.append(Opposite(kind, asked.english.format(english), entry, stored.says, asked.says))
    return opposites
