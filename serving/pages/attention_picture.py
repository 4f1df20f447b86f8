"""Attention weights as heat maps in a PNG or SVG file."""

import logging
import textwrap
from collections.abc import Sequence

import noto_cjk_sans_otc
from matplotlib import font_manager
from matplotlib.figure import Figure

from serving.pages.attention_maps import KINDS, Attended, View, labels
from serving.pages.plotting import saved, styled

CELL_INCHES, MARGIN_INCHES, MOST_INCHES, MOST_PIXELS = 0.2, 1.9, 24, 6_000
LONGEST_LABEL = 24


def attention_picture(texts: Sequence[Attended], view: View, kind: str) -> bytes:
    """Returns the heat maps as the bytes of an image file. kind: `png` or `svg`."""
    with styled(_cjk_font()):
        content, is_whole = saved(heat_maps(texts, view), kind)
    if not is_whole:
        logging.getLogger("transloom").warning("Warning: the fonts lack some characters. An .html file shows them all.")
    return content


def heat_maps(texts: Sequence[Attended], view: View) -> Figure:
    """Returns a figure with a row for each kind of attention and a column for each text."""
    kinds = [view.kind] if view.kind else list(KINDS)
    longest = max(max(attended.maps["cross"].weights.shape[2:]) for attended in texts)
    side = min(max(MARGIN_INCHES + CELL_INCHES * longest, 4.5), MOST_INCHES)
    figure = Figure((side * len(texts), side * len(kinds)), min(130, MOST_PIXELS / side / 3), layout="constrained")
    which = ", ".join(
        f"{name} {n}" if n else f"mean of {name}s" for name, n in (("layer", view.layer), ("head", view.head))
    )
    for kind, row in zip(kinds, figure.subplots(len(kinds), len(texts), squeeze=False), strict=True):
        most = max(attended.maps[kind].seen_as(view).max() for attended in texts)  # One scale, so that they compare.
        for attended, axes in zip(texts, row, strict=True):
            drawn = attended.maps[kind]
            figure.colorbar(axes.imshow(drawn.seen_as(view), cmap="Blues", vmin=0, vmax=most), shrink=0.6)
            keys, queries = (
                [_short(label, LONGEST_LABEL) for label in labels(pieces)] for pieces in (drawn.keys, drawn.queries)
            )
            size = min(9.5, 55 * (side - MARGIN_INCHES) / longest)
            axes.set_xticks(range(len(keys)), keys, rotation=90, fontsize=size)
            axes.set_yticks(range(len(queries)), queries, fontsize=size)
            text = "\n".join(
                textwrap.wrap(_short(attended.text, 200), int(side * (9 if attended.text.isascii() else 5)))
            )
            axes.set_title(f"{text}\n{KINDS[kind]}\n{which}")
    return figure


def _short(text: str, most: int) -> str:
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _cjk_font() -> str:
    font_manager.fontManager.addfont(path := str(noto_cjk_sans_otc.FONT_PATH))
    return font_manager.get_font(path).family_name
