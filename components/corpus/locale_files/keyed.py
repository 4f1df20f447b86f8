"""Files of keys and values: Java's properties and Apple's strings, and what JSON and YAML share with them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

from components.corpus.locale_files.base import Change, Known, Translate, Wanted
from components.corpus.locale_files.outline import Node, Outline, OutlinedFile, Path
from components.corpus.locale_files.plurals import with_forms
from serving.documents import apple_strings, properties
from serving.documents.keyed import Value, own_setting, plurals_in
from serving.documents.senses import sense_of_key
from serving.segments import PLURAL_FORMS, Sense

SLASH_COMMENT = r"//[^\r\n]*|/\*(?s:(?!\*/).)*+\*/"


class KeyedFile(OutlinedFile):
    """A file with one language's texts. Its keys are the paths of its values, joined by dots."""

    adds_forms = True
    # Each value inside a list, as it is written. One that is no text, such as an item's id, must move with its item.
    listed: Mapping[str, str] = {}

    def translatable(self, values: list[Value]) -> list[Value]:
        return values

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        wanted, others = self._wanted
        fixed = {key: Wanted(text, Sense(key), is_frame=True) for key, text in self.listed.items() if key not in wanted}
        if target:
            gone = (target.listed.keys() & known.keys()).difference(target.texts, wanted) if target.listed else ()
            target.texts |= {key: text for key, text in target.listed.items() if key in fixed or key in gone}
        wanted = wanted | fixed if fixed else wanted
        return with_forms(wanted, others, self.document.language_tags[1], target.texts if target else {})

    def updated(self, target: Self | None, change: Change, translate: Translate) -> Self:
        self.wanted(result := super().updated(target, change, translate), {})
        return result

    @cached_property
    def _wanted(self) -> tuple[dict[str, Wanted], list[str]]:
        """It is the same for every language."""
        values = self.translatable([Value(0, 0, text, str, self.paths[key]) for key, text in self.texts.items()])
        values = [value for value in values if value.text.strip() and not own_setting(self.document, value)]
        plurals = plurals_in([value for value in values if self.adds_forms]).values()
        wanted = {".".join(value.path): Wanted(value.text, sense_of_key(value.path)) for value in values}
        return wanted, [".".join(forms["other"].path) for forms in plurals]

    def is_spare(self, key: str, source: Self) -> bool:
        """i18next finds the variants of a key by a suffix, as in `friend_male` and `file_2`."""
        stems = (key[:index] for index, letter in enumerate(key) if letter == "_")
        is_variant = any(f"{stem}{suffix}" in source.texts for stem in stems for suffix in ("", "_other"))
        is_form = key.rpartition(".")[2] in PLURAL_FORMS and key.rpartition(".")[0] in source.texts
        return is_variant or is_form


class PropertiesFile(KeyedFile):
    def read(self) -> None:
        self._values = properties.values_in(self.document, self.document.decoded())
        self.texts = {value.path[0]: value.text for value in self._values}
        self.paths = {key: (key,) for key in self.texts}
        self.raws = {key: text for key, text in self.texts.items() if "'" in text}  # MessageFormat writes it twice.
        self.texts |= {key: properties.syntax_of(text).as_stored(text) for key, text in self.raws.items()}
        self.raws = {key: text for key, text in self.raws.items() if text != self.texts[key]}

    @cached_property
    def outline(self) -> Outline:
        nodes = {
            value.path: Node(value.member.start + len(lead) - len(lead.lstrip()), value.end)
            for value in self._values
            if value.member and (lead := value.member.lead)
        }
        return Outline(self.document.decoded(), nodes, r"[#!][^\r\n]*")


class StringsFile(KeyedFile):
    adds_forms = False

    def read(self) -> None:
        self._nodes = dict[Path, Node]()
        for value, extent in apple_strings.entries_in(self.document, self.document.decoded()):
            self.texts[value.path[0]], self._nodes[value.path] = value.text, Node(*extent)
        self.paths = {key: (key,) for key in self.texts}

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.document.decoded(), self._nodes, SLASH_COMMENT)
