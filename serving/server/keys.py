"""The API keys, and how a request presents one."""

import base64
import hashlib
import hmac
import logging
from contextlib import suppress
from pathlib import Path

from model.errors import InputError

log = logging.getLogger("transloom")

MAX_FILE_BYTES = 2**20


class ApiKeys:
    """The keys in a file, one a line. Only their digests are kept, which also gives every comparison one length."""

    def __init__(self, path: Path) -> None:
        self._path, self._problem = path, ""
        self._digests = self._read()
        if not self._digests:
            raise InputError(
                f"{path}: it holds no key. Write one a line, such as the output of `openssl rand -hex 24`."
            )

    def accepts(self, key: str) -> bool:
        given = _digest(key)
        return sum(hmac.compare_digest(given, digest) for digest in self._digests) > 0  # No early exit.

    def reload(self) -> None:
        """An emptied file refuses everyone. One that cannot be read changes nothing, as it may be being replaced."""
        try:
            digests, self._problem = self._read(), ""
        except InputError as error:
            if self._problem != str(error):
                log.warning("Warning: %s The earlier keys still hold.", error)
            self._problem = str(error)
            return
        if digests != self._digests:
            self._digests = digests
            log.info("%s now holds %d key(s)", self._path, len(digests))

    def _read(self) -> frozenset[bytes]:
        try:
            if self._path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{self._path}: over {MAX_FILE_BYTES:,} bytes, so this is not a file of keys.")
            lines = [line.strip() for line in self._path.read_text("utf-8-sig").splitlines()]
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}. Give a file with one key a line.") from None
        except UnicodeError:  # Its own message would quote a byte of a key.
            raise InputError(f"{self._path}: it is not UTF-8. Save it so.") from None
        for number, line in enumerate(lines, 1):
            if not line.startswith("#") and not all("!" <= character <= "~" for character in line):
                raise InputError(f"{self._path}:{number}: a key is ASCII, without spaces. Give a comment its own line.")
        return frozenset(_digest(line) for line in lines if line and not line.startswith("#"))


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()


def key_in(authorization: str) -> str | None:
    """Returns the key in an Authorization header. Under Basic, it is the password."""
    scheme, _, value = authorization.strip().partition(" ")
    if scheme.lower() in ("bearer", "deepl-auth-key"):
        return value.strip()
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).decode().partition(":")[2]
    return None
