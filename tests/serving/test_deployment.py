"""What `export --format tf-serving` writes. Each container's command is read from the files and run here."""

import dataclasses
import http.server
import json
import os
import random
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from click.testing import CliRunner
from google.protobuf import text_format
from ruamel.yaml import YAML

from components.release.version_folders import put_version, remove_version
from model.architecture import Architecture
from pipeline.cli.export import export
from serving.client import ROWS_PER_REQUEST
from serving.files import copy_file, copy_folder, place, remove, write_bytes
from serving.settings import DecodingSettings, Languages
from serving.version import Manifest, VersionFolder, versions_in
from tests.forking import running_server
from tests.loopback import listening

TOOLS = Path(__file__).parents[2] / ".toolchain/deployment/bin"
MANIFEST = Manifest("m", 1, Languages("zh", "en"), Architecture(1, 1, 32, 32, 2), 16, 700, DecodingSettings())
AWKWARD = "a b 'c' \"d\" $HOME $(e) `f` #g; *é"


@pytest.fixture(autouse=True)
def without_google_cloud(monkeypatch):
    """Opening gs:// searches for credentials, on the network too. `export` must only write the URI down."""
    monkeypatch.setattr("gcsfs.credentials.GoogleCredentials.connect", lambda *_, **__: pytest.fail("Opened gs://."))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def contents(folder):
    """Returns the bytes of each file of a version, except its manifest."""
    files = [file for file in folder.rglob("*") if file.is_file() and file.name != "manifest.json"]
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


class Project:
    """A configuration whose versions hold random bytes, which neither `export` nor the sidecar interprets."""

    def __init__(self, root, name="m", to=None):
        self.root, self.manifest = root, dataclasses.replace(MANIFEST, name=name)
        self.serving = root / "workspace/serving" / name
        self.to = to
        self.config = root / f"{name}.yaml"
        settings = {"name": name, "languages": {"source": "zh", "target": "en"}, "data": {"train": "corpus"}}
        write_bytes(self.config, json.dumps(settings | {"workspace": "workspace", "publish": {"to": to}}).encode())
        put_version(first := self.train(1), first.manifest(), self.serving, 1)

    @property
    def source(self):
        return place(self.to or self.serving)

    def train(self, number):
        folder = VersionFolder(self.root / f"trained/{number}")
        for file in ("saved_model.pb", "variables/variables.index", "variables/variables.data", "assets.extra/w.npz"):
            write_bytes(folder.path / file, random.Random(f"{number}{file}").randbytes(200_000))
        folder.write_manifest(dataclasses.replace(self.manifest, files=folder.digests()))
        return folder

    def publish(self, number):
        put_version(trained := self.train(number), trained.manifest(), self.source, number)


def deploy(out, *arguments):
    done = CliRunner().invoke(export, [*map(str, arguments), "--format=tf-serving", f"--out={out}"])
    assert done.exit_code == 0, done.exception
    return done


def services(out):
    return YAML(typ="safe").load(out / "compose.yaml")["services"]


def pod(out):
    deployment, _ = YAML(typ="safe").load_all(out / "kubernetes.yaml")
    return deployment["spec"]["template"]["spec"]


def unescaped(text):
    """Undoes the escaping for Compose and Kubernetes, which both read `$$` as `$` and would expand a lone one."""
    assert "$" not in text.replace("$$", "")
    return text.replace("$$", "$")


def on_this_machine(command, mounts):
    """Replaces each path in a container with the path that is mounted there."""
    pattern = re.compile(f"^({'|'.join(mounts)})(?=/|$)")
    return [pattern.sub(lambda found: str(mounts[found[1]]), unescaped(word)) for word in command]


def compose_sidecar(out):
    """Returns the sidecar's command, and the environment that Compose would give it."""
    service, mounts = services(out)["follow"], {}
    for volume in service["volumes"]:
        if isinstance(volume, str):
            mounts[volume.split(":")[1]] = out / volume.split(":")[0]
        else:
            mounts[volume["target"]] = unescaped(volume["source"])
    passed = {name: os.environ[name] for name in service["environment"] if name in os.environ}
    return on_this_machine(service["entrypoint"], mounts), with_tools(passed)


def with_tools(environment):
    assert (TOOLS / "rclone").exists(), "Run `make deployment-tools`."
    fixed = {"PATH": f"{TOOLS}:{os.environ['PATH']}", "FOLLOW_SECONDS": "0.1", "AWS_EC2_METADATA_DISABLED": "true"}
    return environment | fixed


def one_pass(command, environment):
    done = subprocess.run([*command[:2], "--once", *command[2:]], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


@contextmanager
def stopped_afterwards(command, environment):
    """Runs the command for the length of the block, and then checks that SIGTERM ends it and its children."""
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield process
            children = psutil.Process(process.pid).children(recursive=True)
            process.terminate()
            assert process.wait(60) == 0
            assert not psutil.wait_procs(children, 60)[1]
        finally:
            process.kill()


@contextmanager
def polling(models):
    """Looks at a folder as TF Serving does, to which any number is a version. Yields each state that it saw."""
    seen, done = [], threading.Event()

    def poll():
        while True:
            is_last = done.is_set()
            for name in filter(str.isdecimal, os.listdir(models)):
                try:
                    state = (int(name), contents(models / name))
                except FileNotFoundError:
                    state = (int(name), None)
                if state not in seen and (models / name).exists():  # Unless it was pruned while it was read.
                    seen.append(state)
            if is_last:
                return
            time.sleep(0.001)

    (thread := threading.Thread(target=poll)).start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def test_each_model_follows_publish_to_or_else_its_workspace(tmp_path):
    places = {"a": None, "b": str(tmp_path / AWKWARD), "c": f"s3://bucket/{AWKWARD}", "d": "gs://bucket/d/"}
    projects = [Project(tmp_path, name, to) for name, to in places.items()]

    done = deploy(out := tmp_path / "out", *(project.config for project in projects))

    assert done.stdout.splitlines() == [str(out / "models" / name / "1") for name in places]
    sources = [str(projects[0].serving), places["b"], places["c"], "gs://bucket/d"]
    expected = [word for name, source in zip(places, sources, strict=True) for word in (source, f"/models/{name}")]
    sidecar = services(out)["follow"]
    mounts = {volume["target"]: unescaped(volume["source"]) for volume in sidecar["volumes"][2:]}
    assert on_this_machine(sidecar["entrypoint"], mounts)[2:] == expected
    _, sidecar = pod(out)["containers"]
    disks = {volume["name"]: volume["hostPath"]["path"] for volume in pod(out)["volumes"] if "hostPath" in volume}
    mounts = {mount["mountPath"]: disks[mount["name"]] for mount in sidecar["volumeMounts"][2:]}
    assert on_this_machine(sidecar["command"], mounts)[2:] == expected


def test_one_versions_folder_or_no_follow_gives_a_fixed_deployment(tmp_path):
    project = Project(tmp_path)

    for out, arguments in {"one": [project.serving / "1"], "fixed": [project.config, "--no-follow"]}.items():
        deploy(tmp_path / out, *arguments)
        assert list(services(tmp_path / out)) == ["translation"]
        assert list(pod(tmp_path / out)) == ["containers"]
    deploy(tmp_path / "all", project.serving)
    assert "follow" in services(tmp_path / "all")
    assert "cannot follow memory://" in deploy(tmp_path / "other", project.config, "--set=publish.to=memory://m").stderr


def test_a_models_name_stays_text_or_is_refused(tmp_path):
    from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

    project = Project(tmp_path)
    version = VersionFolder(project.serving / "1")
    version.write_manifest(dataclasses.replace(version.manifest(), name=AWKWARD))
    deploy(out := tmp_path / "out", project.serving)

    (model,) = text_format.Parse(
        (out / "config/models.config").read_text(), ModelServerConfig()
    ).model_config_list.config
    assert (model.name, model.base_path) == (AWKWARD, f"/models/{AWKWARD}")
    assert unescaped(services(out)["follow"]["entrypoint"][-1]) == model.base_path

    version.write_manifest(dataclasses.replace(version.manifest(), name="../m"))
    refused = CliRunner().invoke(export, [str(version.path), "--format=tf-serving", f"--out={out}"])
    assert "cannot name a folder" in str(refused.exception)


def test_batching_takes_the_clients_requests_whole(tmp_path):
    deploy(tmp_path / "out", Project(tmp_path).config)
    settings = re.sub("#.*", "", (tmp_path / "out/config/batching.config").read_text())

    assert int(re.search(r"max_batch_size { value: (\d+)", settings)[1]) >= ROWS_PER_REQUEST
    assert "splitting" not in settings  # The file's comment says why.


def test_the_probe_fails_unless_every_model_is_served(tmp_path):
    deploy(out := tmp_path / "out", *(Project(tmp_path, name).config for name in "abc"))
    command = pod(out)["containers"][0]["readinessProbe"]["exec"]["command"]
    assert services(out)["translation"]["healthcheck"]["test"] == ["CMD", *command]
    served = set()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in {f"/v1/models/{name}/metadata" for name in served} else 404)
            self.end_headers()

    with listening(Handler) as server:
        command = on_this_machine(command, {"/config": out / "config", "8501": server.server_port})
        statuses = {}
        for served in ("bc", "ac", "ab", "abc"):
            statuses[served] = subprocess.run(command).returncode

    assert statuses == {"bc": 1, "ac": 1, "ab": 1, "abc": 0}
    assert subprocess.run(command).returncode == 1


def test_sigterm_reaches_a_server_that_has_no_handler(tmp_path):
    deploy(out := tmp_path / "out", Project(tmp_path).config)
    service, container = services(out)["translation"], pod(out)["containers"][0]
    assert service["entrypoint"] == container["command"]
    server, flags = tmp_path / "tensorflow_model_server", tmp_path / "flags"
    server.write_text('#!/bin/sh\necho "$@" > "$FLAGS.new"; mv "$FLAGS.new" "$FLAGS"; exec sleep 600')
    server.chmod(0o755)
    command = on_this_machine(service["entrypoint"], {"/config": out / "config"}) + service["command"]
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "FLAGS": flags}

    with stopped_afterwards(command, environment):
        wait_for(flags.exists)

    assert flags.read_text().split() == ["--port=8500", "--rest_api_port=8501", *service["command"]]
    server.write_text("#!/bin/sh\nexit 3")
    assert subprocess.run(command, env=environment).returncode == 3


@pytest.fixture(params=["disk", "s3"])
def project(request, tmp_path):
    """A project whose first version is published, and exported to `out`."""
    root = tmp_path if request.param == "disk" else request.getfixturevalue("bucket")
    project = Project(tmp_path, to=f"{root}/{AWKWARD}")
    project.publish(1)
    deploy(tmp_path / "out", project.config)
    return project


@pytest.mark.orchestrator
def test_a_published_version_arrives_whole_and_a_pruned_one_goes(project, tmp_path):
    models = tmp_path / "out/models/m"
    command, environment = compose_sidecar(tmp_path / "out")
    slowly = {"RCLONE_BWLIMIT": "1M"}  # So that the poller looks many times during each copy.

    with polling(models) as seen, stopped_afterwards(command, environment | slowly):
        unfinished = project.train(10)
        copy_folder(unfinished.path, project.source / "10", leave_out=(unfinished.graph,))
        project.publish(2)
        wait_for((models / "2").exists)
        assert not (models / "10").exists()

        copy_file(unfinished.graph, project.source / "10/saved_model.pb")
        remove_version(VersionFolder(project.source / "1"))
        wait_for(lambda: list(versions_in(models)) == [2, 10])

    assert seen == [(number, contents(tmp_path / f"trained/{number}")) for number in (1, 2, 10)]
    assert VersionFolder(models / "10").manifest() == unfinished.manifest()


@pytest.mark.orchestrator
def test_a_running_server_moves_to_a_real_version_that_is_published_on_s3(exported, bucket, tmp_path):
    project, version = Project(tmp_path, to=f"{bucket}/m"), VersionFolder(shutil.copytree(exported, tmp_path / "real"))
    version.write_manifest(dataclasses.replace(version.manifest(), files=version.digests()))
    remove(project.serving)
    put_version(version, version.manifest(), project.serving, 1)
    deploy(out := tmp_path / "out", project.config)

    with running_server(out / "models/m", "--no-playground") as url, stopped_afterwards(*compose_sidecar(out)):
        before = requests.post(f"{url}:predict", json={"instances": ["我爱数学。"]}).json()["predictions"]
        put_version(version, version.manifest(), project.source, 2)
        wait_for(lambda: requests.get(f"{url}/versions/2/metadata").ok)

        assert (
            requests.post(f"{url}/versions/2:predict", json={"instances": ["我爱数学。"]}).json()["predictions"]
            == before
        )
        mounts = {"/config": out / "config", "8501": urlsplit(url).port}
        probe = on_this_machine(services(out)["translation"]["healthcheck"]["test"][1:], mounts)
        assert subprocess.run(probe).returncode == 0
        assert subprocess.run([*probe, "/v1/models/other/metadata"]).returncode == 1


@pytest.mark.orchestrator
def test_nothing_is_removed_until_a_newer_version_is_in_place(project, tmp_path):
    models = tmp_path / "out/models/m"
    command, environment = compose_sidecar(tmp_path / "out")

    remove(project.source)
    assert "stays as it is" in one_pass(command, environment)
    copy_file(project.train(2).graph, project.source / "2/saved_model.pb")
    assert "could not be copied whole" in one_pass(command, environment)
    assert os.listdir(models) == ["1"]

    write_bytes(models / ".staging/2/left-by-a-kill", b"")
    remove(project.source / "2")
    project.publish(2)
    one_pass(command, environment)
    assert os.listdir(models) == ["2"]
    assert contents(models / "2") == contents(tmp_path / "trained/2")


@pytest.mark.orchestrator
def test_a_copy_that_differs_from_the_source_is_not_placed(tmp_path):
    project = Project(tmp_path)
    deploy(tmp_path / "out", project.config)
    project.publish(2)
    command, environment = compose_sidecar(tmp_path / "out")
    (faulty := tmp_path / "rclone").write_text(
        '#!/bin/bash\n"$REAL" "$@" || exit\n[[ $1 != copy ]] || printf fault 1<> "${!#}/variables/variables.data"'
    )
    faulty.chmod(0o755)

    log = one_pass(command, environment | {"PATH": f"{tmp_path}:{environment['PATH']}", "REAL": TOOLS / "rclone"})

    assert "could not be copied whole" in log
    assert os.listdir(tmp_path / "out/models/m") == ["1"]


@pytest.mark.orchestrator
def test_a_store_that_is_down_holds_up_neither_other_models_nor_a_stop(bucket, tmp_path):
    down, up = Project(tmp_path, "down", f"{bucket}/down"), Project(tmp_path, "up")
    deploy(tmp_path / "out", down.config, up.config)
    up.publish(2)
    command, environment = compose_sidecar(tmp_path / "out")

    with socket.socket() as store:
        store.bind(("127.0.0.1", 0))
        environment["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{store.getsockname()[1]}"
        assert "/down cannot be listed" in one_pass(command, environment)
        assert [list(versions_in(tmp_path / "out/models" / name)) for name in ("down", "up")] == [[1], [1, 2]]

        store.listen()
        store.settimeout(120)
        with stopped_afterwards(command, environment | {"RCLONE_TIMEOUT": "1h"}):
            unanswered, _ = store.accept()
        unanswered.close()


@pytest.mark.orchestrator
def test_a_new_pod_starts_from_its_image_and_catches_up(project, tmp_path):
    spec, out = pod(tmp_path / "out"), tmp_path / "out"
    volumes = {
        volume["name"]: Path(volume["hostPath"]["path"]) if "hostPath" in volume else tmp_path / "pod" / volume["name"]
        for volume in spec["volumes"]
    }
    secret = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    project.publish(2)
    seed, catch_up = spec["initContainers"]

    assert all(
        volumes[mount["name"]] == tmp_path / "pod" / Path(mount["mountPath"]).name for mount in seed["volumeMounts"]
    )
    (tmp_path / "pod").mkdir()
    in_image = {"/models": out / "models", "/config": out / "config", "/shared": tmp_path / "pod"}
    subprocess.run(on_this_machine(seed["command"], in_image), check=True)
    shutil.rmtree(out)
    assert os.listdir(volumes["models"] / "m") == ["1"]
    mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in catch_up["volumeMounts"]}
    subprocess.run(on_this_machine(catch_up["command"], mounts), env=with_tools(secret), check=True)

    assert contents(volumes["models"] / "m/2") == contents(tmp_path / "trained/2")
    assert spec["containers"][0]["volumeMounts"] == [{"name": "models", "mountPath": "/models", "readOnly": True}]


@pytest.mark.orchestrator
@pytest.mark.parametrize("follow", ["--follow", "--no-follow"])
def test_compose_and_the_kubernetes_schemas_accept_the_files(follow, tmp_path):
    import kubernetes_validate

    places = {"a": str(tmp_path / AWKWARD), "b": f"s3://bucket/{AWKWARD}", "c": "gs://bucket/c"}
    deploy(out := tmp_path / "out", *(Project(tmp_path, name, to).config for name, to in places.items()), follow)
    (out / ".env").write_text("AWS_ACCESS_KEY_ID=from-the-file\n")

    command = [TOOLS / "docker-compose", "config", "--format=json"]
    read = json.loads(subprocess.check_output(command, cwd=out, env=with_tools({"HOME": tmp_path})))["services"]

    assert read.keys() == services(out).keys()
    if follow == "--follow":  # Compose prints a literal `$` as `$$` again.
        assert unescaped(read["follow"]["volumes"][2]["source"]) == places["a"]
        assert unescaped(read["follow"]["entrypoint"][4]) == places["b"]
        assert read["follow"]["environment"]["AWS_ACCESS_KEY_ID"] == "from-the-file"
    for document in YAML(typ="safe").load_all(out / "kubernetes.yaml"):
        kubernetes_validate.validate(document, kubernetes_validate.utils.latest_version(), strict=True)


@pytest.mark.orchestrator
def test_compose_accepts_the_embedded_servers_file_and_publishes_only_on_loopback(tmp_path):
    command = [TOOLS / "docker-compose", "--profile=tls", "config", "--format=json"]

    done = subprocess.run(command, cwd=TOOLS.parents[2], env={"PROJECT": str(tmp_path)}, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    assert services["transloom"]["volumes"][0]["source"] == str(tmp_path)
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}
