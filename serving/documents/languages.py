"""Which language a file is in, and how each format spells the target's."""

import itertools
import logging
from collections.abc import Iterable

import langcodes

from model.errors import InputError
from serving.documents.document import Document
from serving.language_detection import guesses, may_be
from serving.language_tags import distance, language_of
from serving.settings import primary_language
from serving.text.number_formats import locale_of

log = logging.getLogger("transloom")

_TEXTS_JUDGED = 500
_SURE_BYTES, _SURE_PERCENT = 120, 90


class AlreadyTranslatedError(InputError):
    """A file's texts are in the target language."""


def is_language(label: str | None, wanted: str) -> bool:
    """Whether a label names this language in its script. A model for `zh` or `sr` writes the usual one."""
    found = language_of(label or "")
    return bool(found and distance(str(found), wanted) is not None and not _differ_in_script(found, wanted))


def _differ_in_script(found: langcodes.Language, wanted: str) -> bool:
    says_one = found.script or found.territory
    return bool(says_one) and found.maximize().script != langcodes.Language.get(wanted).maximize().script


def require_target(document: Document, label: str | None) -> None:
    """Raises `InputError` if the file says that its translations are in another language or script than the model's."""
    if not document.languages or not (found := language_of(label or "")):  # A template has a placeholder there.
        return
    if not is_language(label, target := document.languages.target):
        raise InputError(
            f"{document.name}: it is a translation into {label}, and this model writes {target}. Leave it out."
        )
    if found.territory and langcodes.Language.get(target).territory not in (None, found.territory):
        log.warning("Warning: %s is for %s, and this model writes %s.", document.name, label, target)


def require_source(
    document: Document, texts: Iterable[str], stated: str | None = None, hinted: str | None = None
) -> None:
    """Raises `InputError` unless the texts are in the model's source language.

    stated: what the file says beyond doubt. hinted: what it or its name may only seem to say, as a folder `hr` does.
    """
    if not document.languages:
        return
    source, target = document.languages.source, document.languages.target
    stated, hinted = (label if language_of(label or "") else None for label in (stated, hinted))
    if not (label := stated or _label_of(texts, hinted, source)) or is_language(label, source):
        return
    if is_language(label, target):
        raise AlreadyTranslatedError(f"{document.name}: it is in {label} already. Give the file in {source}.")
    raise InputError(f"{document.name}: it is in {label}, and this model reads {source}. Leave it out.")


def _label_of(texts: Iterable[str], hinted: str | None, source: str) -> str | None:
    """The texts overrule a hint, and count on their own only if there are enough of them."""
    if hinted and is_language(hinted, source):
        return hinted
    found = guesses(list(itertools.islice(texts, _TEXTS_JUDGED)))
    language = primary_language(source)
    if any(may_be(code, language) for code in list(found.percents)[: 1 if hinted else None]):
        # A guess tells neither a script nor close kin apart, so it does not overrule a hint at one of those.
        return hinted if hinted and may_be(primary_language(str(language_of(hinted))), language) else None
    code, percent = next(iter(found.percents.items()), (None, 0))
    return hinted or (code if found.is_reliable and found.size >= _SURE_BYTES and percent >= _SURE_PERCENT else None)


def require_languages(document: Document) -> None:
    """For a file that would not load without the target's name. A model at a URL does not tell it."""
    if not document.languages:
        raise InputError(f"{document.name}: this file has to name its new language. Give --source and --target.")


def target_tag(document: Document, separator: str = "-") -> str | None:
    """Returns the target's tag in its usual case, such as `pt-BR` or `pt_BR`."""
    if not document.languages:
        return None
    return str(langcodes.Language.get(document.languages.target, normalize=False)).replace("-", separator)


def is_right_to_left(tag: str) -> bool:
    return bool((locale := locale_of(tag)) and locale.character_order == "right-to-left")
