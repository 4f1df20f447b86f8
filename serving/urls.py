"""URLs and other settings whose secret part is not in their text.

Whatever prints, stores or sends such a value gets only its public part, since that is all that the string holds. The
secret stays in the process that read it, and only `revealed` gives it out.
"""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

import requests
import urllib3

from model.errors import InputError

# A password that nobody has escaped may hold a slash, and is then told from a port by its letters.
_URI = re.compile(
    r"(?is)(?P<scheme>[a-z][a-z0-9+.-]*://)(?P<user>[^/?#]*@|[^/?#:\[]*:(?!\d*(?:[/?#]|$)).*@)?"
    r"(?P<host>[^/?#]*)(?P<path>[^?#]*)(?P<query>.*)"
)
_MARK = re.compile(r"#hidden-[0-9a-f]{12}$")
_VARIABLE = re.compile(r"\$\w+|\$\{\w+\}")
_NAME_OF_A_SECRET = re.compile("(?i)secret|passw|token|key|sig|auth")
_secrets: dict[str, str] = {}  # By public text, so that a value that was stored and read again finds its own.
_is_requesting = ContextVar("is_requesting", default=False)

for _logger in ("urllib3.connection", "urllib3.connectionpool", "urllib3.poolmanager", "urllib3.util.retry"):
    logging.getLogger(_logger).addFilter(lambda record: not _is_requesting.get())  # They quote the path and query.


class RequestError(InputError):
    """A request has failed. Its text is only the cause, such as `HTTP 404`."""


class Sealed(str):
    """A text without its secret."""

    @classmethod
    def hiding(cls, whole: str, public: str, known_by: str) -> Self:
        """known_by: what tells it from other values. Its digest is shown, so it must hold no password."""
        sealed = cls(f"{public}#hidden-{hashlib.sha256(known_by.encode(errors='replace')).hexdigest()[:12]}")
        _secrets[str(sealed)] = whole
        return sealed

    @classmethod
    def of(cls, text: str, name: str) -> Self:
        """Returns the value of a setting that is secret as a whole."""
        return cls(text) if _MARK.search(text) else cls.hiding(text, "", name)

    @property
    def has_secret(self) -> bool:
        return bool(_MARK.search(self))

    def revealed(self) -> str:
        """Returns it as it was written."""
        if self.has_secret and self not in _secrets:
            raise InputError(f"{self}: its secret is known only to a process that has read the configuration.")
        return _secrets.get(self, str(self))


class Url(Sealed):
    """An HTTP URL without its user, password and query. `$NAME` in it stands for a variable of the environment."""

    @classmethod
    def parse(cls, text: str, hides_path: bool = False) -> Self:
        """hides_path: for a webhook, whose path is its key."""
        if _MARK.search(text) or not (uri := _URI.fullmatch(text)):
            return cls(text)
        public = uri["scheme"] + uri["host"] + ("/" if hides_path else uri["path"])
        return cls(text) if public == text else cls.hiding(text, public, uri["host"] + uri["path"] + uri["query"])

    def with_path(self, change: Callable[[str], str]) -> "Url":
        uri = _URI.fullmatch(whole := self.revealed())
        assert uri is not None
        return Url.parse(whole[: uri.start("path")] + change(uri["path"]) + uri["query"])

    @property
    def may_be_stored(self) -> bool:
        """Whether all that it hides is variables and plain words, as in `/hook` and `?format=tsv`."""
        uri = _URI.fullmatch(self.revealed())
        if not uri or not self.has_secret:
            return True
        user, _, password = (uri["user"] or "").removesuffix("@").partition(":")
        rest = (uri["path"] if uri["path"] not in self else "") + uri["query"]
        rest = _VARIABLE.sub("", re.sub(rf"[\w-]+=(?:{_VARIABLE.pattern})(?=&|$)", "", rest))
        is_plain = not re.search(r"[^a-z/?&=._\d-]|\d\w|\w{16}", rest) and not _NAME_OF_A_SECRET.search(rest)
        return is_plain and not _VARIABLE.sub("", password or user)

    @contextmanager
    def requested(self, send: Callable[..., requests.Response], **options: Any) -> Iterator[requests.Response]:
        """Yields the reply to `send`, such as `requests.get`. A failure, also in the block, raises `RequestError`."""
        requesting = _is_requesting.set(True)
        try:
            with send(os.path.expandvars(self.revealed()), **options) as reply:
                yield reply
        except (requests.RequestException, urllib3.exceptions.HTTPError, UnicodeError) as error:
            refusal = getattr(error, "response", None)
            # The libraries' errors quote the URL, so not even a traceback may have them.
            raise RequestError(type(error).__name__ if refusal is None else f"HTTP {refusal.status_code}") from None
        finally:
            _is_requesting.reset(requesting)


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def sealed(location: str) -> str:
    """Returns a `Url` for one, and any other location as it is."""
    return Url.parse(location) if is_url(location) else location


def refuse_credentials(location: str) -> None:
    """Raises `InputError` if a URI of any kind has a password or a token, for places that cannot keep one secret."""
    if not (uri := _URI.fullmatch(location)):
        return
    is_http, user = is_url(location), uri["user"] or ""
    if ":" in user or "=" in uri["query"] or (is_http and (user or uri["query"])):
        raise InputError(
            f"{without_secrets(location)}: this URI cannot hold a password or a token. Give the store its credentials "
            "through the environment."
        )


def without_secrets(text: str) -> str:
    """Returns text that could not be parsed, with only the host of each URI in it."""
    return re.sub(r"(?i)([a-z][a-z0-9+.-]*://)(?:\S*@)?([^/?#\s]*)\S*", r"\1\2/…", text)
