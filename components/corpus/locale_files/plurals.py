"""The forms that a plural has in the target, where each form is an entry of its own."""

from collections.abc import Callable, Collection, Mapping

from components.corpus.locale_files.base import Wanted
from serving.documents.plural_forms import categories_of
from serving.segments import PLURAL_FORMS


def with_forms(
    wanted: dict[str, Wanted],
    others: Collection[str],
    language: str,
    present: Mapping[str, str],
    key_of: Callable[[str, str], str] = lambda key, form: key.removesuffix("other") + form,
) -> dict[str, Wanted]:
    """others: the key of each plural's form `other`. present: the target's texts."""
    wanted = dict(wanted) if others else wanted
    for key in others:
        other = wanted[key]
        needed = categories_of(language, other.sense.context.endswith("_ordinal"))
        keys = {form: key_of(key, form) for form in PLURAL_FORMS}
        is_begun = any(map(present.get, keys.values()))
        for form, own in keys.items():
            if own in wanted:  # Programs take `zero` in any language. A new plural keeps all the source's forms.
                wanted[own] = wanted[own]._replace(is_optional=is_begun and form not in (*needed, "zero", "other"))
            elif form in needed or own in present:
                wanted[own] = Wanted(other.text, other.sense._replace(plural_form=form), form not in needed)
    return wanted
