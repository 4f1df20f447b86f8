"""Finds out whether a place can be used, and puts an object store's refusal into one line.

s3fs and gcsfs treat a missing bucket as an empty one, so a command has to ask before it reads.
"""

import glob
import itertools
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fsspec.asyn import sync
from upath import UPath

from model.errors import InputError
from serving.files import place
from serving.urls import refuse_credentials

PROBE_SECONDS = 30
PROBE_FILE = ".transloom-write-check"
_GCS = ("gs", "gcs")
_S3 = ("s3", "s3a")

_NO_AWS_CREDENTIALS = "no AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
_NO_GOOGLE_CREDENTIALS = (
    "Google Cloud credentials are missing or no longer valid. "
    "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`."
)
_NO_BUCKET = "the bucket does not exist. Create it, or correct its name."
_REFUSED = "access was refused ({}). Check the credentials, and what they may do in this bucket."
_NO_ANSWER = "the object store cannot be reached ({}). Check the network, and the endpoint if you have set one."
_S3_CREDENTIAL_CODES = {"ExpiredToken", "InvalidToken", "TokenRefreshRequired", "AuthorizationHeaderMalformed"}

# gcsfs logs a traceback for every error that it raises, and Python prints those of a logger without a handler.
logging.getLogger("gcsfs").addHandler(logging.NullHandler())


class UnreachableError(InputError):
    """A place that a setting names cannot be used. `problem` gives the cause and the fix without the place."""

    def __init__(self, setting: str, location: str, problem: str) -> None:
        super().__init__(setting, location, problem)
        self.problem = problem

    def __str__(self) -> str:
        return ": ".join(filter(None, self.args))


def check_reachable(setting: str, location: str, inside: str = "") -> None:
    """Raises unless the bucket of this file, folder or glob answers. Other places pass, as does an empty folder.

    inside: the subfolder to ask about, where a command uses only that.
    """
    if location.partition("://")[0] not in (*_S3, *_GCS):
        return
    refuse_credentials(location)
    with _blaming(setting, location):
        remote = place(location) / inside if inside else place(location)
        assert not isinstance(remote, Path)
        try:
            _list_one_object(remote)
        except FileNotFoundError:
            raise UnreachableError(setting, location, _NO_BUCKET) from None
        except OSError as error:
            # The right to read one file does not include the right to list its bucket.
            if isinstance(error, TimeoutError) or not _is_file(remote):
                raise


def check_writable(setting: str, location: str, inside: str = "") -> str | None:
    """Raises unless a file can be made in this folder, or in its subfolder `inside`.

    It makes no folder and removes its file. Returns a warning if the store does not allow that removal.
    """
    check_reachable(setting, location, inside)
    folder = place(location) / inside if inside else place(location)
    if isinstance(folder, Path):
        _check_local_folder(setting, location, folder)
        return None
    probe = folder / PROBE_FILE
    with _blaming(setting, location, "it cannot be written, because "):
        probe.fs.pipe_file(probe.path, b"")
    try:
        with suppress(FileNotFoundError):  # Another command's check may have removed it.
            probe.fs.rm_file(probe.path)
    except OSError:
        return f"The credentials may not delete, which pruning needs, so the empty file {probe} stays."
    return None


def store_problem(error: BaseException) -> str | None:
    """Returns the cause and the fix if this is an object store's refusal or silence, and otherwise None."""
    if isinstance(error, InputError):
        return None
    # s3fs raises a built-in error, whose cause is botocore's.
    cause = error.__cause__ if isinstance(error, OSError) and error.__cause__ else error
    libraries = {kind.__module__.partition(".")[0] for kind in type(cause).__mro__}
    if "botocore" in libraries:
        return _s3_problem(cause, refused=isinstance(error, PermissionError))
    if libraries & {"gcsfs", "google"} or (isinstance(error, OSError) and str(error).startswith("Forbidden: ")):
        return _gcs_problem(error)
    return None


def _s3_problem(error: BaseException, refused: bool) -> str | None:
    from botocore import exceptions

    if isinstance(error, exceptions.NoCredentialsError):
        return _NO_AWS_CREDENTIALS
    if isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError):
        return _NO_ANSWER.format(_one_line(error).partition("?")[0].replace('"', ""))
    if isinstance(error, exceptions.ParamValidationError):
        return "this is not a valid name for a bucket or an object. Correct the URI."
    if not isinstance(error, exceptions.ClientError):
        return f"the AWS settings cannot be used ({_one_line(error)}). Check the AWS_ variables and ~/.aws."
    code = error.response.get("Error", {}).get("Code")
    if code == "NoSuchBucket":
        return _NO_BUCKET
    return _REFUSED.format(code) if refused or code in _S3_CREDENTIAL_CODES else None


def _gcs_problem(error: BaseException) -> str | None:
    from gcsfs.retry import HttpError
    from google.auth.exceptions import GoogleAuthError, TransportError

    if isinstance(error, TransportError):
        return _NO_ANSWER.format(_one_line(error))
    # Without credentials gcsfs goes on anonymously, and Google then answers 401.
    if isinstance(error, GoogleAuthError) or (isinstance(error, HttpError) and error.code == 401):
        return _NO_GOOGLE_CREDENTIALS
    return _REFUSED.format(_one_line(str(error).partition("\n")[2]) or 403) if isinstance(error, OSError) else None


def _list_one_object(remote: UPath) -> None:
    """Lists only under the place itself, since credentials are often limited to a prefix."""
    bucket, *parts = remote.path.strip("/").split("/")
    prefix = "".join(f"{part}/" for part in itertools.takewhile(lambda part: not glob.has_magic(part), parts))
    store = remote.fs
    if remote.protocol in _S3:
        request = {"Bucket": bucket, "Prefix": prefix, "MaxKeys": 1, **store.req_kw}
        sync(store.loop, store._call_s3, "list_objects_v2", timeout=PROBE_SECONDS, **request)
    else:
        sync(store.loop, store._call, "GET", "b/{}/o", bucket, timeout=PROBE_SECONDS, prefix=prefix, maxResults=1)


def _is_file(remote: UPath) -> bool:
    with suppress(Exception):
        return remote.is_file()
    return False


def _check_local_folder(setting: str, location: str, folder: Path) -> None:
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        problem = f"it cannot be written ({error.strerror}). Give a folder that this user may write to."
        raise UnreachableError(setting, location, problem) from error


@contextmanager
def _blaming(setting: str, location: str, lead: str = "") -> Iterator[None]:
    """Reports any failure in the block as an `UnreachableError`, so the block must hold only a request to a store."""
    try:
        yield
    except UnreachableError:
        raise
    except Exception as error:
        if isinstance(error, TimeoutError):
            problem = _NO_ANSWER.format(f"no answer in {PROBE_SECONDS} seconds")
        else:
            problem = store_problem(error) or (
                f"the request failed ({_one_line(error.__cause__ or error)}). Check the URI and the store's settings."
            )
        raise UnreachableError(setting, location, lead + problem) from error


def _one_line(text: object) -> str:
    return " ".join(str(text).split())[:300].rstrip(".")
