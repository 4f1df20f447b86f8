"""Getting the served version to the real server, and checking that it answers."""

import time

import requests

from components.release.version_folders import mirror
from components.workspace.folders import Workspace
from model.errors import ExpectedError
from serving.client import key_header, model_url
from serving.files import place
from serving.object_stores import check_reachable
from serving.urls import RequestError


class NotServedError(ExpectedError):
    pass


def deliver(workspace: Workspace) -> None:
    """Mirrors the workspace's versions to `publish.to`, if that is set."""
    if to := workspace.job.publish.to:
        check_reachable("publish.to", to)
        with workspace.publishing():
            mirror(workspace.serving, place(to))


def verify(workspace: Workspace) -> None:
    """Waits for `publish.verify_url` to answer with the served version. Raises `NotServedError` if it does not."""
    settings = workspace.job.publish
    if not settings.verify_url or workspace.served_version() is None:
        return
    deadline = time.monotonic() + settings.verify_seconds
    while True:
        version = workspace.served_version()  # A server skips a version that corrections have followed at once.
        url = model_url(settings.verify_url, f"/versions/{version}:predict")
        try:
            seconds = max(1, deadline - time.monotonic())
            with url.requested(
                requests.post, json={"instances": ["a"]}, headers=key_header(), timeout=seconds
            ) as reply:
                if reply.ok and "predictions" in reply.json():
                    return
                cause = f"HTTP {reply.status_code}"
        except RequestError as error:
            cause = str(error)
        if time.monotonic() >= deadline:
            raise NotServedError(
                f"Version {version} is published, but {url} did not answer within {settings.verify_seconds:g} s "
                f"({cause}). Check that the server is up and polls the base path."
            )
        time.sleep(0.5)
