"""A project of several targets whose versions are copies of one export, and a server for it."""

import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

from serving.settings import Languages
from serving.version import VersionFolder
from tests.forking import transloom_command

KEY = "k3y-for-the-tests"


def copy_without_warm_up(export, folder):
    """A server then prepares only the signatures that it is asked for, and each takes most of a second."""
    version = VersionFolder(shutil.copytree(export, folder))
    version.warm_up_requests.unlink()
    return version


def write_project(folder, export, source, served, unserved=()):
    for target in served:
        version = copy_without_warm_up(export, folder / f"workspace/serving/shop-{target}/1")
        version.write_manifest(replace(version.manifest(), name=f"shop-{target}", languages=Languages(source, target)))
    (folder / "keys.txt").write_text(f"\ufeff# The team's\r\n{KEY}\r\n")
    languages = f"{{source: {source}, target: [{', '.join([*served, *unserved])}]}}"
    (config := folder / "transloom.yaml").write_text(f"name: shop\nlanguages: {languages}\ndata: {{train: corpus}}\n")
    return config


@contextmanager
def serving(config, *flags):
    """Yields the server's root URL, and the files that its two outputs go to."""
    folder, command = config.parent, transloom_command("serve", config, "--port=0", *flags)
    with (
        (folder / "access.log").open("w") as access_log,
        subprocess.Popen(command, cwd=folder, stdout=access_log, stderr=subprocess.PIPE, text=True) as server,
    ):
        try:
            line = server.stderr.readline()
            assert line.startswith("Serving"), line
            root = line.split()[-1].partition("/v1/")[0]
            yield SimpleNamespace(root=root, folder=folder, process=server, access_log=folder / "access.log")
        finally:
            server.terminate()
