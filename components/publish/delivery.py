"""Getting the served version to the real server, and checking that it answers."""

import time

import requests

from components.publish.folders import mirror
from components.workspace import Workspace
from serving.files import place


class NotServedError(Exception):
    pass


def deliver(workspace: Workspace) -> None:
    if to := workspace.job.publish.to:
        mirror(workspace.serving, place(to))


def verify(workspace: Workspace) -> None:
    settings, version = workspace.job.publish, workspace.served_version()
    if not settings.verify_url or version is None:
        return
    url = f"{settings.verify_url.rstrip('/').removesuffix(':predict')}/versions/{version}:predict"
    deadline = time.monotonic() + settings.verify_seconds
    while True:
        try:
            reply = requests.post(url, json={"instances": ["a"]}, timeout=max(1, deadline - time.monotonic()))
            if reply.ok and "predictions" in reply.json():
                return
            cause = f"HTTP {reply.status_code}"
        except requests.RequestException as error:
            cause = type(error).__name__
        if time.monotonic() >= deadline:
            raise NotServedError(
                f"Version {version} is published, but {url} did not answer within {settings.verify_seconds:g} s "
                f"({cause}). Check that the server is up and polls the base path."
            )
        time.sleep(0.5)
