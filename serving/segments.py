"""A text with what is known about its use. Imports no TensorFlow."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

PLURAL_FORMS = ("zero", "one", "two", "few", "many", "other")  # CLDR's categories.
DRAFT = "draft"  # The origin of an approved translation that nobody has approved for this use.
DRAFT_CONFIDENCE = 0.5
MOST_CONTEXT_BYTES = 4_096


class Sense(NamedTuple):
    """What tells the uses of one source apart. Either part may be empty."""

    context: str = ""  # A `msgctxt`, a unit's id or a resource's key.
    plural_form: str = ""

    @property
    def binds(self) -> bool:
        """Whether a translation is for this context alone. A running number only tells the units of a file apart."""
        return bool(self.context) and not self.context.isdecimal()


class Segment(NamedTuple):
    """What is to be translated."""

    text: str
    context: str = ""
    plural_form: str = ""
    terms: Mapping[str, str] = MappingProxyType({})
