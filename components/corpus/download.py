"""Fetches a URL once."""

import hashlib
import itertools
import logging
from email.message import Message
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from model.errors import InputError
from serving.files import Place, children, replacing
from serving.urls import RequestError, Url

log = logging.getLogger("transloom")

_MEGABYTE = 2**20
_GZIP_MAGIC = b"\x1f\x8b"
_RETRY = Retry(
    4,
    connect=1,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.5,
    retry_after_max=60,
    raise_on_status=False,
)


def download_folder_name(url: str) -> str:
    return hashlib.sha256(Url.parse(url).revealed().encode()).hexdigest()[:16]


def download(url: str, folder: Place) -> Place:
    """Returns the path of the URL's copy under `folder`, and downloads it first if there is none."""
    folder /= download_folder_name(url := Url.parse(url))
    if copies := [child for child in children(folder) if not child.name.startswith(".")]:
        return copies[0]
    log.info("Downloading %s", url, extra={"starts_step": True})
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
            # Some corpus sites refuse the default agent of `requests`.
            with url.requested(session.get, stream=True, timeout=30, headers={"User-Agent": "transloom"}) as reply:
                reply.raise_for_status()
                return _saved(url, reply, folder)
    except RequestError as error:
        raise InputError(f"{url}: the download failed ({error}). Check the URL, or give a local copy.") from None


def _saved(url: str, reply: requests.Response, folder: Place) -> Place:
    blocks, name = reply.iter_content(_MEGABYTE), _file_name(url, reply)
    first = next(blocks, b"")
    if first.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html")):
        raise InputError(f"{url}: this is a web page, perhaps to log in. Give the file's own URL, or a local copy.")
    if "gzip" in reply.headers.get("Content-Encoding", "") and not first.startswith(_GZIP_MAGIC):
        name = name.removesuffix(".gz")  # The server had it unpacked on the way.
    megabytes = -(-int(reply.headers.get("Content-Length", 0)) // _MEGABYTE) or None
    with replacing(folder / name) as file:
        for block in itertools.chain([first], blocks):
            file.write(block)
            log.debug(f"{name}, in MB", extra={"progress": (-(-reply.raw.tell() // _MEGABYTE), megabytes, "Megabyte")})
    return folder / name


def _file_name(url: str, reply: requests.Response) -> str:
    """Returns the name that the server gives, or else that of the last or the first URL: the first with a suffix."""
    (headers := Message())["Content-Disposition"] = reply.headers.get("Content-Disposition", "")
    paths = (
        headers.get_filename("").replace("\\", "/").replace("\0", ""),
        urlsplit(reply.url).path,
        urlsplit(url).path,
    )
    names = [PurePosixPath(path).name.lstrip(".")[-60:] for path in paths]
    return next((name for name in names if PurePosixPath(name).suffix), names[-1] or "corpus")
