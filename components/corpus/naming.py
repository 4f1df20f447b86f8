"""The language that a resource file's usual name gives, as in `values-de/strings.xml` or `messages_de.properties`."""

import re
from pathlib import PurePosixPath

from serving.language_tags import closest, is_common, language_of
from serving.settings import Languages

_TAG = (
    r"(?P<tag>[a-z]{2,3}(?:[-_](?:[A-Z][a-z]{3}|r?[A-Za-z]{2}|\d{3})){0,2}(?:[_@](?:formal|informal|latin|cyrillic))?)"
)
_IN_A_NAME = [re.compile(pattern) for pattern in (_TAG, rf"(?P<rest>.+)\.{_TAG}", rf"(?P<rest>.+?)[-_]{_TAG}")]
_IN_A_FOLDER = [re.compile(pattern) for pattern in (_TAG, rf"{_TAG}\.lproj", rf"(?P<rest>values)-{_TAG}")]
_FOLDERS_TRIED = 3


def language_in_name(name: PurePosixPath, languages: Languages) -> tuple[str, str]:
    """Returns the name that this file shares with those of other languages, and its language or else ""."""
    parts = [*name.parent.parts, name.stem]
    # Android writes a script as `values-b+sr+Latn`, and Xcode's `Base` has the language of development.
    parts = [part.replace("values-b+", "values-").replace("+", "-") for part in parts if part != "Base.lproj"]
    suffix = {".pot": ".po", ".yml": ".yaml", ".xliff": ".xlf"}.get(name.suffix.lower(), name.suffix.lower())
    found = []
    for index in reversed(range(len(parts))[-1 - _FOLDERS_TRIED :]):
        for pattern in _IN_A_NAME if index == len(parts) - 1 else _IN_A_FOLDER:
            if match := pattern.fullmatch(parts[index]):
                tag, rest = re.sub("-r(?=[A-Z]{2})", "-", match["tag"]), match.groupdict().get("rest")
                is_wanted = any(closest([tag], wanted) for wanted in (languages.source, languages.target))
                if is_wanted or ((language := language_of(tag)) and is_common(language)):
                    shared = "/".join([*parts[:index], *filter(None, [rest]), *parts[index + 1 :]])
                    # `de/how_to.json` is German, but `de/messages.fr.json` is French.
                    is_loose = pattern is _IN_A_NAME[-1] and not is_wanted and suffix != ".properties"
                    found.append((is_loose, shared + suffix, tag))
    return min(found, key=lambda reading: reading[0])[1:] if found else ("/".join(parts) + suffix, "")
