"""Keeps the highest version of a model loaded."""

import logging
from collections.abc import Callable
from typing import NamedTuple

from model.errors import InputError
from serving.files import Place
from serving.loader import LoadedModel

log = logging.getLogger("transloom")


class Servable(NamedTuple):
    version: int
    model: LoadedModel


class ModelSource:
    """A new version loads before the old one goes, and one that fails to load leaves the old one serving."""

    def __init__(self, name: str, find_versions: Callable[[], dict[int, Place]]) -> None:
        self.name = name
        self._find_versions = find_versions
        version, path = max(find_versions().items())
        self.current = Servable(version, LoadedModel(path))
        self.ended: dict[int, str] = {}  # Each with its error, or "" if it was replaced.

    def poll(self) -> None:
        try:
            versions = self._find_versions()
        except Exception as error:  # Each remote file system has errors of its own.
            log.warning("Version %d keeps serving: the versions cannot be listed (%s)", self.current.version, error)
            return
        highest = max(versions, default=self.current.version)
        if highest == self.current.version or self.ended.get(highest):
            return
        try:
            loaded = Servable(highest, LoadedModel(versions[highest]))
        except InputError as error:
            self.ended = {**self.ended, highest: str(error)}
            log.warning("Version %d keeps serving: %s", self.current.version, error)
            return
        self.ended, self.current = {**self.ended, self.current.version: ""}, loaded
        log.info("Now serving version %d", highest)
