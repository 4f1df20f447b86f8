"""A text with what is known about its use. Imports no TensorFlow."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

PLURAL_FORMS = ("zero", "one", "two", "few", "many", "other")  # CLDR's categories.
DRAFT = "draft"  # The origin of an approved translation that nobody has approved for this use.


class Sense(NamedTuple):
    """What tells the uses of one source apart. Either part may be empty."""

    context: str = ""  # A `msgctxt`, a unit's id or a resource's key.
    plural_form: str = ""


class Segment(NamedTuple):
    """What is to be translated."""

    text: str
    context: str = ""
    plural_form: str = ""
    terms: Mapping[str, str] = MappingProxyType({})
