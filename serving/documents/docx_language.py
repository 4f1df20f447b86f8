"""Makes a Word document say its language and direction, which choose the proofing tools and the layout."""

import langcodes
from lxml import etree

from serving.documents.languages import is_right_to_left
from serving.documents.xml_trees import Element, name_of, tag_like

# Word refuses properties out of their order. These are the ones that come after each that is added here.
_AFTER_LANG = ("eastAsianLayout", "specVanish", "oMath", "rPrChange")
_LATER = {
    "lang": _AFTER_LANG,
    "rtl": ("cs", "em", "lang", *_AFTER_LANG),
    "bidi": (
        *("adjustRightInd", "snapToGrid", "spacing", "ind", "contextualSpacing", "mirrorIndents", "suppressOverlap"),
        *("jc", "textDirection", "textAlignment", "textboxTightWrap", "outlineLvl", "divId", "cnfStyle", "rPr"),
        *("sectPr", "pPrChange"),
    ),
}
_FIRST = ("docDefaults", "rPrDefault", "rPr", "pPr")
_EAST_ASIAN = ("ja", "ko", "zh")


def set_language(root: Element, tag: str) -> None:
    """root: of any part with text, or of the styles."""
    if name_of(root) == "styles":
        _child(_child(_child(_child(root, "docDefaults"), "rPrDefault"), "rPr"), "lang")
    language = langcodes.Language.get(tag).maximize()
    slot = "bidi" if is_right_to_left(tag) else "eastAsia" if language.language in _EAST_ASIAN else "val"
    for stated in root.iter(tag_like(root, "lang")):
        for name in dict.fromkeys(("val", slot)):
            stated.set(tag_like(root, name), f"{language.language}-{language.territory}")


def set_direction(paragraph: Element, tag: str) -> None:
    runs = [text.getparent() for text in paragraph.iter(tag_like(paragraph, "t"))]
    if not is_right_to_left(tag):
        for stated in [*paragraph.findall("{*}pPr/{*}bidi"), *(one for run in runs for one in run.findall("*/{*}rtl"))]:
            stated.getparent().remove(stated)
        return
    _child(_child(paragraph, "pPr"), "bidi").attrib.clear()
    for properties in (_child(run, "rPr") for run in runs):
        _child(properties, "rtl").attrib.clear()
        for name in ("b", "i", "sz"):  # Such a run takes its look from their twins for complex scripts.
            if (found := properties.find(f"{{*}}{name}")) is not None and properties.find(f"{{*}}{name}Cs") is None:
                found.addnext(etree.Element(f"{found.tag}Cs", found.attrib))


def _child(parent: Element, name: str) -> Element:
    """Returns the child of that name, which is added in its place if there is none."""
    if (child := parent.find(f"{{*}}{name}")) is None:
        later = (index for index, other in enumerate(parent) if name in _FIRST or name_of(other) in _LATER[name])
        parent.insert(next(later, len(parent)), child := etree.Element(tag_like(parent, name)))
    return child
