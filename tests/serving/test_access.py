"""Who may ask the server: no web page without keys, no withdrawn key, and a limited key only for its models."""

import pytest
from click.testing import CliRunner

from model.errors import InputError
from pipeline.cli.serve import serve
from serving.server.keys import Access, ApiKeys
from tests.serving.test_guards import path_of, with_client


def statuses(headers, **settings):
    """Returns the status of a request to each route."""
    found = []

    async def walk(client):
        for route in client.app.router.routes():
            path = path_of(route)
            if path != "/suggest" and route.method != "OPTIONS":  # Suggestions are off, which is a 403 too.
                found.append((await client.request(route.method.replace("*", "POST"), path, headers=headers)).status)

    with_client(walk, opus_cat=True, **settings)
    return found


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example", "Origin": "http://evil.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "evil.example:8501"},
        {"Host": "localhost.evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Host": "evil.example@localhost"},
        {"Host": "192.0.2.7:8501"},
        {"Origin": "https://evil.example", "Sec-Fetch-Site": "same-site"},
        {"Origin": "http://localhost.evil.example"},
        {"Origin": "null"},
        {"Origin": "file://"},
    ],
    ids=str,
)
def test_without_keys_every_route_refuses_another_name_and_another_page(headers):
    assert set(statuses(headers)) == {403}


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Host": "LOCALHOST:8501", "Origin": "http://localhost:8501", "Sec-Fetch-Site": "same-origin"},
        {"Host": "[::1]:8501"},
        {"Host": "127.0.1.1"},
        {"Host": "mt.localhost."},
        {"Host": "host.docker.internal:8501"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "moz-extension://1234", "Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_real_clients_on_loopback_are_answered(headers):
    assert 403 not in statuses(headers)


def test_behind_a_proxy_any_name_is_answered_but_still_no_other_page():
    own = {"Host": "mt.example.com", "Origin": "https://mt.example.com"}

    assert 403 not in statuses(own, no_keys=True)
    assert set(statuses(own | {"Origin": "https://evil.example"}, no_keys=True)) == {403}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.7"])
def test_beyond_loopback_it_does_not_start_without_keys(tmp_path, host):
    def start(*flags):
        CliRunner().invoke(serve, [str(tmp_path), f"--host={host}", *flags], catch_exceptions=False)

    with pytest.raises(InputError, match=r"--api-key-file .*--no-keys"):
        start()
    with pytest.raises(InputError, match="holds no model"):
        start("--no-keys")


@pytest.mark.parametrize(
    ("content", "holds"),
    [(None, False), (b"", False), (b"new  # for CI", True), (b"new\nold one", True), (b"new\n\xff", False)],
)
def test_a_withdrawn_key_is_refused_whatever_became_of_the_file(tmp_path, content, holds):
    (file := tmp_path / "keys").write_text("old\n")
    keys = ApiKeys(file)

    file.unlink() if content is None else file.write_bytes(content)
    keys.reload()

    assert [bool(keys.accepts(key)) for key in ("old", "", "new")] == [False, False, holds]


def test_a_key_may_name_its_models_and_the_file_is_closed_to_others(tmp_path):
    (file := tmp_path / "keys").write_text("a#1\nb models=x, y  # Ann\nb\tmodels=z\nc models=x\nc\n")
    file.chmod(0o644)
    (keys := ApiKeys(file)).reload()

    assert [keys.accepts(key) for key in ("a#1", "b", "c")] == [Access(), Access(frozenset("xyz")), Access()]
    assert file.stat().st_mode & 0o777 == 0o640
