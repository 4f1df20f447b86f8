"""The XML files that hold one language's texts: those of Android, .NET and Apple's plurals."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

from components.corpus.formats.resources import android_text
from components.corpus.locale_files.base import Change, Known, Translate, Wanted
from components.corpus.locale_files.outline import Path
from components.corpus.locale_files.plurals import with_forms
from components.corpus.locale_files.xml_files import XmlFile, raw_of, set_raw
from serving.documents import android, resx, stringsdict
from serving.documents.senses import sense_of_key
from serving.documents.xml_trees import Element, fill, name_of, serialized
from serving.segments import PLURAL_FORMS, Sense


class AndroidFile(XmlFile):
    root_name, places_texts = "resources", True

    def read(self) -> None:
        super().read()
        self._strings = dict[str, Element]()
        for path, element, _ in self.elements():
            if len(path) == 2 or element.tag == "string":
                key = ".".join(path).removeprefix("string ").removeprefix("plurals ").removeprefix("string-array ")
                self._strings[key], self.paths[key] = element, path
                self.texts[key] = android_text(element) or "".join(element.itertext()).strip(' \t\r\n"')
                if len(element):
                    self.raws[key] = raw_of(element)

    def elements(self) -> Iterator[tuple[Path, Element, Element]]:
        for unit in self.root.iterchildren("*"):
            name = f"{unit.tag} {unit.get('name')}" + (f" {product}" if (product := unit.get("product")) else "")
            yield (name,), unit, unit
            if len(unit) and unit.tag in ("string-array", "plurals"):
                for index, item in enumerate(unit.iterchildren("item")):
                    yield (name, item.get("quantity") or str(index)), item, item

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        wanted, others = self._wanted
        return with_forms(wanted, others, self.document.language_tags[1], target.texts if target else {})

    @cached_property
    def _wanted(self) -> tuple[dict[str, Wanted], list[str]]:
        """An array's references are entries too, since each item counts by its place."""
        senses, wanted = android.senses_in(self.root), {}
        for key, string in self._strings.items():
            if android.is_wanted(string):
                wanted[key] = Wanted(self.texts[key], senses[string])
            elif self.texts[key] and string.tag == "item" and any(map(android.is_wanted, string.getparent())):
                wanted[key] = Wanted(self.texts[key], senses[string], is_frame=True)
        return wanted, [key for key, entry in wanted.items() if entry.sense.plural_form == "other"]

    def drafted(self, target: Self | None, change: Change, translate: Translate) -> Self:
        """What is not translated stays out, since Android falls back to it and its linter refuses a copy."""
        fresh = super().drafted(target, change, translate)
        for key, given in change.given.items():
            if (string := fresh._strings.get(key)) is not None:
                set_raw(string, given.raw) if given.raw else fill(string, android.with_escapes([given.text]))
        fresh = fresh.like(serialized(fresh.root, fresh.document.content)) if change.given else fresh
        if target and () in target.outline.children:
            return fresh
        unwanted = {*fresh.outline.children.get((), ())} - {self.paths[key][:1] for key in self._wanted[0]}
        return fresh.like(fresh.encoded(fresh.outline.without(unwanted)))


class ResxFile(XmlFile):
    root_name = "root"

    def read(self) -> None:
        super().read()
        self._data = {data.get("name", ""): data for data in self.root.iterchildren("data") if resx.is_text(data)}
        self.texts = {key: data.findtext("value", "") for key, data in self._data.items()}
        self.paths = {key: (f"data {key}",) for key in self._data}

    def elements(self) -> Iterator[tuple[Path, Element, Element]]:
        return (((f"{name_of(one)} {one.get('name')}",), one, one) for one in self.root.iterchildren("*"))

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        texts = ((key, text) for key, text in self.texts.items() if text.strip() and resx.is_wanted(self._data[key]))
        return {key: Wanted(text, sense_of_key([key])) for key, text in texts}


class StringsdictFile(XmlFile):
    root_name = "plist"

    def read(self) -> None:
        super().read()
        self._senses, self._others = dict[str, Sense](), list[str]()
        for path, _, value in self.elements():
            if value.tag == "string" and value.text and path[1:] and not path[-1].endswith("TypeKey"):
                is_form = path[-1] in PLURAL_FORMS and stringsdict.is_plural(value.getparent())
                self.texts[key := ".".join(path)], self.paths[key] = value.text, path
                self._senses[key] = Sense(path[0], path[-1] * is_form)
                self._others += [key] * (is_form and path[-1] == "other")

    def elements(self) -> Iterator[tuple[Path, Element, Element]]:
        holders: list[tuple[Path, Element]] = [((), holder) for holder in self.root.findall("dict")]
        for above, holder in holders:
            for name, value in stringsdict.members_of(holder).items():
                yield (path := (*above, name)), next(value.itersiblings("*", preceding=True)), value
                holders += [(path, value)] * (value.tag == "dict")

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        wanted = {key: Wanted(text, self._senses[key]) for key, text in self.texts.items()}
        return with_forms(wanted, self._others, self.document.language_tags[1], target.texts if target else {})

    def is_spare(self, key: str, source: Self) -> bool:
        """A translator may choose other variables than the source's."""
        return self.paths[key][:1] in source.outline.nodes
