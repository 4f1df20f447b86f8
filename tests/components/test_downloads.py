"""Corpora at a URL, from a real server on the loopback address."""

import gzip
import http.server

import pytest

from model.errors import InputError
from tests.components.reading import PAIRS, kept
from tests.components.test_formats import delimited
from tests.loopback import listening

CSV = delimited(PAIRS, ";").encode()


@pytest.fixture
def site():
    """Returns a function that gives the URL of a server which sends these replies in turn."""
    waiting = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = waiting.pop(0)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def replying(*replies):
        waiting.extend(replies)
        return f"http://127.0.0.1:{server.server_port}"

    with listening(Handler) as server:
        yield replying
    assert not waiting


@pytest.mark.parametrize(
    "replies",
    [
        [(302, {"Location": "/files/a.csv.gz?signed=1"}, b""), (200, {}, gzip.compress(CSV))],
        [(200, {"Content-Disposition": 'attachment; filename="../../a.csv"'}, CSV)],
        [(302, {"Location": "/a.csv.gz"}, b""), (200, {"Content-Encoding": "gzip"}, gzip.compress(CSV))],
        [(503, {}, b""), (302, {"Location": "/a.csv"}, b""), (503, {"Retry-After": "0"}, b""), (200, {}, CSV)],
    ],
    ids=["redirect", "disposition", "unpacked-on-the-way", "busy"],
)
def test_a_download_takes_the_name_that_the_server_gives_and_outlasts_a_busy_one(inspected, site, replies):
    assert kept(inspected({}, path=f"{site(*replies)}/latest")) == PAIRS


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {}, b"<!DOCTYPE html><p>Log in"), "a web page"),
        ((200, {}, b"Down for\nmaintenance\n"), "found 1 tab-separated"),
        ((200, {"Content-Length": 999}, b"a\tb\n"), "the download failed"),
    ],
)
def test_only_what_could_be_read_is_kept(project, site, generated, reply, message):
    good = (200, {}, delimited(generated[:50], "\t").encode())
    project.overrides = [f"data.train={site(reply, good)}/a.tsv"]

    with pytest.raises(InputError, match=message):
        project.plan()

    assert sum(project.run().pairs.values()) == 50
    assert project.plan().unchanged_because
