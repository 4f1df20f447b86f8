"""Fetches a URL once."""

import hashlib
import logging
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import requests

from model.errors import InputError
from serving.files import Place, replacing

log = logging.getLogger("transloom")

_MEGABYTE = 2**20


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def download_folder_name(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:16]


def download(url: str, folder: Place) -> Place:
    name = PurePosixPath(urlsplit(url).path).name.lstrip(".") or "corpus"
    path = folder / download_folder_name(url) / name
    if path.exists():
        return path
    log.info("Downloading %s", url, extra={"starts_step": True})
    try:
        # Some corpus sites refuse the default agent of `requests`.
        with requests.get(url, stream=True, timeout=30, headers={"User-Agent": "transloom"}) as reply:
            reply.raise_for_status()
            with replacing(path) as file:
                megabytes = -(-int(reply.headers.get("Content-Length", 0)) // _MEGABYTE) or None
                for block in reply.iter_content(_MEGABYTE):
                    file.write(block)
                    log.debug(
                        f"{name}, in MB", extra={"progress": (-(-reply.raw.tell() // _MEGABYTE), megabytes, "Megabyte")}
                    )
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise InputError(f"{url}: the download failed ({cause}). Check the URL, or give a local copy.") from error
    return path
