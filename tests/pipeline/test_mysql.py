"""Lineage in a real MySQL server, which `make mysql` fetches and these tests start on loopback."""

import getpass
import json
import logging
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pymysql
import pytest

from components.settings import MySqlSettings
from model.errors import InputError
from pipeline.demo.project import write_pairs
from pipeline.metadata_store import check_metadata_store, probe_mysql

pytestmark = pytest.mark.orchestrator

MYSQLD = Path(__file__).parents[2] / ".toolchain/mysql/bin/mysqld"
VARIABLE = "TRANSLOOM_MYSQL_PASSWORD"
PASSWORD = "sésame-4711 'ouvre'"
MARK = b"same-4711"  # A part of it that no encoding or quoting changes.
CONFIG = """
name: toy
languages: {source: zh, target: en}
data: {train: 语料, settle_seconds: 0}
vocabulary: {size: 700}
model: {layers: 1, width: 32, feed_forward: 64, max_length: 32}
training: {steps: 150, batch_tokens: 256, learning_rate: 0.01}
decoding: {beam_size: 1}
metadata: {mysql: {host: 127.0.0.1, port: %d, database: lineage, user: %s}}
"""


def free_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        return reserved.getsockname()[1]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server with the accounts `native`, `modern` (with MySQL's default plugin) and `reader`."""
    assert MYSQLD.exists(), "Run `make mysql`."
    folder, port = tmp_path_factory.mktemp("mysql"), free_port()
    command = [MYSQLD, "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder / 'data'}"]
    command += ["--innodb-redo-log-capacity=8M", "--performance-schema=OFF", f"--log-error={folder / 'server.log'}"]
    subprocess.run([*command, "--initialize-insecure"], check=True)
    command += ["--bind-address=127.0.0.1", f"--port={port}", "--socket=socket", "--mysqlx=OFF", "--skip-log-bin"]

    def query(statement, *values):
        with closing(pymysql.connect(host="127.0.0.1", port=port, user="root")) as connection:
            cursor = connection.cursor()
            cursor.execute(statement, values or None)
            return cursor.fetchall()

    with subprocess.Popen([*command, "--mysql-native-password=ON"]) as process:
        try:
            while f"port: {port}" not in (log := (folder / "server.log").read_text()):
                assert process.poll() is None, log
                time.sleep(0.2)
            query("CREATE USER modern IDENTIFIED BY %s", PASSWORD)
            for user in ("native", "reader"):
                query(f"CREATE USER {user} IDENTIFIED WITH mysql_native_password BY %s", PASSWORD)
            for database in ("lineage", "other"):
                query(f"GRANT ALL ON {database}.* TO native, modern")
            query("GRANT SELECT ON lineage.* TO reader")
            yield SimpleNamespace(port=port, query=query)
        finally:
            process.kill()


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv(VARIABLE, PASSWORD)


@pytest.fixture
def job_file(server, generated, tmp_path):
    def write(user):
        write_pairs(tmp_path / "语料/a.tsv", generated[:1_000])
        (tmp_path / "job.yaml").write_text(CONFIG % (server.port, user))
        return tmp_path / "job.yaml"

    return write


def settings(server, **changes):
    return MySqlSettings(**{"host": "127.0.0.1", "port": server.port, "database": "other", "user": "native", **changes})


def problem(mysql):
    with pytest.raises(InputError) as raised:
        check_metadata_store(mysql)
    message = str(raised.value)
    assert message.startswith("metadata.mysql: ")
    assert "\n" not in message
    assert MARK.decode() not in message
    return message


def files_with_the_password(folder):
    return [path for path in folder.rglob("*") if path.is_file() and MARK in path.read_bytes()]


def test_a_whole_run_keeps_its_lineage_in_mysql(server, job_file, transloom, tmp_path):
    done = transloom("run", job_file("native"), "--json")

    assert json.loads(done.stdout)["status"] == "published"
    complete = 3
    executions = "lineage.Execution e JOIN lineage.Type t ON t.id = e.type_id"
    steps = server.query(f"SELECT SUBSTRING_INDEX(t.name, '.', -1), e.last_known_state FROM {executions}")
    expected = (
        "Plan Ingest Vocabulary Tokenize StatisticsGen ExampleValidator Train Export Evaluate Gate Publish Report"
    )
    assert set(steps) >= {(step, complete) for step in expected.split()}

    def artifacts(step, event):
        events = "JOIN lineage.Event v ON v.execution_id = e.id JOIN lineage.Artifact a ON a.id = v.artifact_id"
        rows = f"SELECT a.id FROM {executions} {events} WHERE t.name LIKE %s AND v.type = %s"
        return set(server.query(rows, f"%.{step}", event))

    read, written = 3, 4
    assert artifacts("Train", written) & artifacts("Export", read)
    assert artifacts("Export", written) & artifacts("Publish", read)
    assert not list(tmp_path.rglob("metadata.sqlite"))
    assert not files_with_the_password(tmp_path)
    tables = [table for (table,) in server.query("SHOW TABLES FROM lineage")]
    stored = [server.query(f"SELECT * FROM lineage.`{table}`") for table in tables]
    assert MARK.decode() not in done.stdout + done.stderr + repr(stored)


def test_mysqls_default_plugin_stops_a_run_at_once_with_the_sql_that_fixes_it(server, job_file, transloom, tmp_path):
    (line,) = transloom("run", job_file("modern"), code=2).stderr.splitlines()

    assert line.startswith(f"Error: metadata.mysql: modern@127.0.0.1:{server.port}/lineage: ")
    assert "caching_sha2_password" in line
    assert not files_with_the_password(tmp_path)

    task = [sys.executable, "-P", "-m", "pipeline.orchestrators.airflow_task", job_file("modern")]
    done = subprocess.run([*task, "--step=Train", "--attempt=a"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (2, line)
    assert "Traceback" not in done.stderr
    assert MARK.decode() not in done.stdout + done.stderr

    server.query(
        line[line.index("ALTER USER") :].partition(";")[0].replace("'...'", "%s").replace("'%'", "'%%'"), PASSWORD
    )
    check_metadata_store(settings(server, user="modern"))


def test_each_other_fault_has_its_own_message(server, monkeypatch):
    assert "no MySQL server answers" in problem(settings(server, port=free_port()))
    assert "OTHER_VARIABLE is not set" in problem(settings(server, password_variable="OTHER_VARIABLE"))
    assert "GRANT ALL ON `other`.* TO 'reader'@'%';" in problem(settings(server, user="reader"))
    assert "database name" in problem(settings(server, database="my-lineage"))
    assert "host is empty" in problem(settings(server, host=""))

    monkeypatch.setenv(VARIABLE, PASSWORD + "!")
    refused = problem(settings(server))
    assert "the login was refused" in refused
    assert "IDENTIFIED WITH mysql_native_password" in refused


def test_the_password_stays_out_of_a_debug_log(server, caplog):
    import ml_metadata  # noqa: F401  Its logger has to exist before it is given a level.

    caplog.set_level(logging.DEBUG, logger="absl")

    check_metadata_store(settings(server))

    assert "MetadataStore with DB connection initialized" in caplog.text
    assert MARK.decode() not in caplog.text


def test_doctors_probe_checks_the_right_to_write_and_creates_nothing(server):
    server.query("DROP DATABASE IF EXISTS other")

    assert probe_mysql(settings(server)).startswith("8.4")
    assert ("other",) not in server.query("SHOW DATABASES")
    with pytest.raises(InputError, match="may not write"):
        probe_mysql(settings(server, user="reader", database="lineage"))
