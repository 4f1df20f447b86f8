"""What all figures share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from matplotlib.figure import Figure

BLUE, GREY, GOOD, BAD = "#2456c4", "#8590a2", "#17693a", "#a82a20"


@contextmanager
def styled(*fonts: str) -> Iterator[None]:
    """Applies the figures' common style. fonts: fallbacks for the characters that the default font lacks."""
    style = {
        "font.family": ["DejaVu Sans", *fonts],
        "font.size": 9.5,
        "text.parse_math": False,  # A dollar in a user's text is a dollar.
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10.5,
        "legend.frameon": False,
        "svg.hashsalt": "transloom",
    }
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        yield


def saved(figure: Figure, kind: str) -> tuple[bytes, bool]:
    """Returns the figure as `png` or `svg` bytes, and whether the fonts had every character."""
    with warnings.catch_warnings(record=True, action="always") as raised:
        figure.savefig(file := io.BytesIO(), format=kind, metadata={"Date": None} if kind == "svg" else None)
    return file.getvalue(), not any("missing from font" in str(warning.message) for warning in raised)
