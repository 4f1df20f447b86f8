"""The API keys, and how a request presents one."""

import base64
import hashlib
import hmac
import logging
import re
import stat
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from model.errors import InputError

log = logging.getLogger("transloom")

MAX_FILE_BYTES = 2**20
_LINE = re.compile(r"(?P<key>[!-~]+)(?:\s+models=(?P<models>[^\s,#]+(?:, *[^\s,#]+)*))?(?:\s+#.*)?")
_FORM = "a key is ASCII, without spaces. Only `models=NAME,NAME` and a `# comment` may follow it."


@dataclass(frozen=True)
class Access:
    """What a request may use. `models` is None for all of them."""

    models: frozenset[str] | None = None
    holder: bytes = field(default=b"", compare=False, repr=False)  # The key's digest. Empty on a server without keys.

    def allows(self, model: str) -> bool:
        return self.models is None or model in self.models

    def __or__(self, other: "Access") -> "Access":
        return Access(None if self.models is None or other.models is None else self.models | other.models, self.holder)


current_access = ContextVar("access", default=Access())  # noqa: B039  It is frozen. Each key check sets it anew.


class ApiKeys:
    """The keys in a file, one a line. Only their digests are kept, which also gives every comparison one length."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._access, self._faults = self._read()
        if self._faults:
            raise InputError(self._faults[0])
        if not self._access:
            raise InputError(
                f"{path}: it holds no key. Write one a line, such as the output of `openssl rand -hex 24`."
            )

    def accepts(self, key: str) -> Access | None:
        """Returns what the key may use, or None for a wrong one."""
        given = _digest(key)
        found = [access for digest, access in self._access.items() if hmac.compare_digest(given, digest)]
        return found[0] if found else None  # No early exit.

    def reload(self) -> None:
        """Only the keys that can be read now hold, so no fault in the file keeps a withdrawn one alive."""
        access, faults = self._read()
        if faults and faults != self._faults:
            log.warning("Warning: %s Until it is mended, %d key(s) hold.", faults[0], len(access))
        elif access != self._access:
            log.info("%s now holds %d key(s)", self._path, len(access))
        self._access, self._faults = access, faults
        self._hide_file()

    def _hide_file(self) -> None:
        """Takes away the right of all other users to read the file, which a shell's `>` gives them."""
        with suppress(OSError):  # A mounted secret cannot be changed, and only its own container sees it.
            if (mode := stat.S_IMODE(self._path.stat().st_mode)) & stat.S_IRWXO:
                self._path.chmod(mode & ~stat.S_IRWXO)
                log.info("%s could be read by every user of this machine, and no longer can.", self._path)

    def _read(self) -> tuple[dict[bytes, Access], list[str]]:
        """Returns what each key's digest may use, and the file's faults."""
        try:
            if self._path.stat().st_size > MAX_FILE_BYTES:
                return {}, [f"{self._path}: over {MAX_FILE_BYTES:,} bytes, so this is not a file of keys."]
            lines = [line.strip() for line in self._path.read_text("utf-8-sig").splitlines()]
        except OSError as error:
            return {}, [f"{self._path}: {error.strerror}. Give a file with one key a line."]
        except UnicodeError:  # Its own message would quote a byte of a key.
            return {}, [f"{self._path}: it is not UTF-8. Save it so."]
        found, faults = dict[bytes, Access](), []
        for number, line in enumerate(lines, 1):
            if not line or line.startswith("#"):
                continue
            if not (parsed := _LINE.fullmatch(line)) or "models=" in parsed["key"]:
                faults.append(f"{self._path}:{number}: {_FORM}")
                continue
            digest = _digest(parsed["key"])
            access = Access(frozenset(re.split(", *", parsed["models"])) if parsed["models"] else None, digest)
            found[digest] = found.get(digest, access) | access
        return found, faults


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
