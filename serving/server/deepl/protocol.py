"""What DeepL's routes share: how they take a key, how they refuse, and their options."""

from collections.abc import Collection, Mapping

from serving.server.bodies import Fields
from serving.server.errors import ApiError
from serving.server.routes import Protocol, error_under

_FORBIDDEN = "Forbidden. Send the header `Authorization: DeepL-Auth-Key KEY` with one of this server's keys."
PROTOCOL = Protocol(
    error_under("message"), "auth_key", 403, _FORBIDDEN, _FORBIDDEN, 128 * 1_024, "POST, GET, PUT, PATCH, DELETE"
)
QUOTA_EXCEEDED = 456
SWITCH = ("0", "1", "false", "true")
HINTS = {
    "formality": ("default", "prefer_more", "prefer_less"),  # These two ask for nothing where a model has no choice.
    "enable_beta_languages": SWITCH,
}
# DeepL's `context` is the text around, and only a hint. A segment's context is a key, so the two are kept apart.
_ALWAYS_FREE = ("source_lang", "target_lang", "glossary_id", "glossary_ids", "context", PROTOCOL.key_field)


def options_in(fields: Fields, choices: Mapping[str, Collection[str]], free: Collection[str]) -> dict[str, str]:
    """Returns the options that are set, in lower case.

    choices: the values that can be honoured. Any other is an error, and so is any other field that is not `free`.
    """
    given = {name: value for name, value in fields.items() if value not in (None, "", [])}
    options = {name: value for name, value in given.items() if name not in (*_ALWAYS_FREE, *free)}
    for name, value in options.items():
        if name not in choices:
            raise ApiError(f"Parameter '{name[:40]}' is not supported by this server.")
        if str(value).lower() not in choices[name]:
            raise ApiError(f"Value for '{name}' not supported. This server takes {', '.join(choices[name])}.")
    return {name: str(value).lower() for name, value in options.items()}


def is_on(options: dict[str, str], name: str, default: str = "0") -> bool:
    return options.get(name, default) in ("1", "true")
