"""Starts a new Weblate site with its own PostgreSQL, and uses it as its administrator would."""

import html
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.serving.conftest import wait_for

TOOLCHAIN = Path(__file__).parents[2] / ".toolchain"


class Site:
    """A session in which the administrator has signed in."""

    def __init__(self, root, password):
        self._root, self._session = root, requests.Session()
        assert not self.submit("/accounts/login/", username="admin", password=password)

    def submit(self, path, **fields):
        """Sends a page's form, and returns the errors that the page then shows."""
        fields["csrfmiddlewaretoken"] = self._token_on(path)
        reply = self._session.post(self._root + path, fields, allow_redirects=False)
        reply.raise_for_status()
        return "" if reply.is_redirect else html.unescape(re.sub(r"<[^>]*>|\s+", " ", reply.text))

    def api(self, method, path, **options):
        headers = {"X-CSRFToken": self._token_on("/accounts/profile/")} if method != "GET" else {}
        reply = self._session.request(method, f"{self._root}/api/{path}", headers=headers, **options)
        assert reply.ok, reply.text[:2_000]
        return reply.json()

    def _token_on(self, path):
        return re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self._session.get(self._root + path).text)[1]


@contextmanager
def weblate_site(folder):
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        address = reserved.getsockname()
    domain, password = "{}:{}".format(*address), secrets.token_hex(16)
    with _postgresql() as sockets, (folder / "weblate.log").open("w") as log:
        environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parent),
            "DJANGO_SETTINGS_MODULE": "weblate_settings",
            "SITE_DATABASE_SOCKETS": str(sockets),
            "SITE_DATA": str(folder / "data"),
            "SITE_DOMAIN": domain,
        }
        weblate, options = TOOLCHAIN / "clients/bin/weblate", {"env": environment, "stdout": log, "stderr": log}
        for command in (["migrate"], ["createadmin", f"--password={password}"]):
            assert not subprocess.run([weblate, *command], **options).returncode, Path(log.name).read_text()[-3_000:]
        with _running(
            [weblate, "runserver", "--noreload", "--skip-checks", domain], socket.AF_INET, address, **options
        ):
            yield Site(f"http://{domain}", password)


@contextmanager
def _postgresql():
    """Yields the folder of its socket. It listens on no port."""
    home = TOOLCHAIN / "postgresql"
    assert home.exists(), "Run `make postgresql`."
    with tempfile.TemporaryDirectory() as name:
        folder, options = Path(name), {"cwd": name, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # It refuses to run as root, and another user may not be able to reach the checkout.
            home, options["user"] = shutil.copytree(home, folder / "home", symlinks=True), "nobody"
            shutil.chown(folder, "nobody")
        new = ["--username=weblate", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([home / "bin/initdb", "data", *new], check=True, **options)
        command = [home / "bin/postgres", "-D", "data", "-k", folder, "-F", "--listen_addresses="]
        # On SIGTERM it would wait for its clients.
        with _running(command, socket.AF_UNIX, str(folder / ".s.PGSQL.5432"), signal.SIGINT, **options):
            is_ready = [home / "bin/pg_isready", "--quiet", "--host", folder, "--username=weblate", "--dbname=postgres"]
            wait_for(lambda: not subprocess.run(is_ready).returncode)
            yield folder


@contextmanager
def _running(command, family, address, stop=signal.SIGTERM, **options):
    def listens():
        assert process.poll() is None, f"{command[0]} has ended."
        with socket.socket(family) as probe:
            return not probe.connect_ex(address)

    with subprocess.Popen(command, **options) as process:
        try:
            wait_for(listens)
            yield
        finally:
            process.send_signal(stop)
