"""What the commands do without a model."""

import json
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from model.errors import InputError
from pipeline.cli.evaluate import evaluate
from pipeline.config import load_job
from tests import forking

WITHOUT_TENSORFLOW = """
import sys
from pipeline.cli.main import main
hidden = dict.fromkeys(["tensorflow", "keras", "tfx", "apache_beam"])
assert not hidden.keys() & sys.modules.keys()
sys.modules.update(hidden)
main()
"""


def light(*arguments, cwd):
    command = [*forking.python("bare"), "-c", WITHOUT_TENSORFLOW, *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=120)


def test_init_writes_a_valid_configuration_and_overwrites_nothing(tmp_path):
    assert light("init", "new", "--source", "no", cwd=tmp_path).returncode == 0
    assert light("init", "new", cwd=tmp_path).returncode == 2
    job = load_job(tmp_path / "new/transloom.yaml")
    assert (job.name, job.memory.kinds, job.decoding.engine) == ("no-en", ["exact", "fuzzy"], "ctranslate2")
    assert all(Path(entries[0].path).is_dir() for entries in (job.data.train, job.data.corrections))


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["run", "--set", "data.train=missing.tsv"], "missing.tsv: no such file"),
        ({"a.zh": "1\n2\n", "a.en": "1\n"}, ["run"], "has 2 lines"),
        ({}, ["run"], "data.train is empty"),
        ({"a.tsv": "\n\tonly a target\n"}, ["run"], "data.train is empty"),
        ({}, ["run", "--set", "modle.preset=tiny"], "Did you mean model?"),
        ({}, ["serve"], "holds no model"),
        ({}, ["translate"], "holds no model"),
        ({}, ["rollback"], "no published version"),
    ],
)
def test_a_users_fault_is_one_line_and_never_waits_for_tensorflow(tmp_path, files, arguments, message):
    (tmp_path / "job.yaml").write_text("{name: m, languages: {source: zh, target: en}, data: {train: corpus}}")
    (tmp_path / "corpus").mkdir()
    for name, text in files.items():
        (tmp_path / "corpus" / name).write_text(text)

    done = light(*arguments, "job.yaml", cwd=tmp_path)

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    assert message in done.stderr


def test_inspect_counts_shows_and_dumps_without_beam(tmp_path):
    (tmp_path / "a.csv").write_text("A;B\nGröße;Size\nOK;OK\n", "cp1252")
    arguments = ["inspect", "a.csv", "--source", "en", "--target", "de", "--columns", "B,A", "--encoding", "cp1252"]

    shown, counted, dumped = (light(*arguments, *more, cwd=tmp_path).stdout for more in ([], ["--json"], ["--dump"]))

    assert "untranslated: 1\n  line 3" in shown
    assert json.loads(counted).items() >= {"pairs": 2, "kept": 1, "dropped": {"untranslated": 1}}.items()
    assert json.loads(dumped) == {"source": "Size", "target": "Größe"}


def test_evaluate_compares_files_and_refuses_misaligned_ones(tmp_path, generated):
    references = [target for _, target in generated[:50]]
    files = {
        "reference": references,
        "worse": [line.rpartition(" ")[0] for line in references],
        "short": references[1:],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))
    arguments = ["evaluate", "--references", "reference", "--target", "en", "--json", "--hypotheses"]

    result = json.loads(light(*arguments, "reference", "--baseline", "worse", cwd=tmp_path).stdout)
    misaligned = light(*arguments, "short", cwd=tmp_path)

    assert (result["bleu"], result["chrf"]) == pytest.approx((100, 100))
    assert result["p_value"] < 0.01
    assert misaligned.returncode == 2
    assert "has 50 lines for 49 translations" in misaligned.stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.po", 'msgid "A"\nmsgstr "B"\n'),
        ("a.txt", '# A note\nmsgid "A"\nmsgstr "B"\n'),
        ("a.de", '<?xml version="1.0"?>\n<xliff/>\n'),
        ("a.out", '{"source": "A", "translation": "B"}\n'),
        ("a.tsv", "A\tB\n"),
        ("a.csv", "A,B\n"),
    ],
)
def test_evaluate_scores_no_other_format_as_lines(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    (tmp_path / "plain").write_text("B\n" * content.count("\n"))

    for option in ("--hypotheses", "--references", "--baseline"):
        files = {"--hypotheses": "plain", "--references": "plain", option: name}
        arguments = ["--target=de", *(f"{flag}={tmp_path / file}" for flag, file in files.items())]
        with pytest.raises(InputError, match=f"{name}: it is .*one translation on each line"):
            CliRunner().invoke(evaluate, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("direction", "system", "references", "bleu", "chrf"),
    [
        ("zh-en", "Online-B", "A", 28.7512, 58.2272),
        ("zh-en", "Online-B", "B", 21.1243, 52.8584),
        ("zh-en", "Online-B", "AB", 33.3162, 59.3891),
        ("en-zh", "Online-B", "A", 49.1039, 44.3515),
        ("en-zh", "JDExploreAcademy", "A", 49.6689, 44.5811),
    ],
)
def test_evaluate_reproduces_wmt22(transloom, shared_data, direction, system, references, bleu, chrf):
    stem, target = shared_data / "wmt22" / f"generaltest2022.{direction}", direction[-2:]
    options = [f"--references={stem}.ref.{name}.{target}" for name in references]

    done = transloom("evaluate", f"--hypotheses={stem}.hyp.{system}.{target}", *options, "--target", target, "--json")

    result = json.loads(done.stdout)
    assert (round(result["bleu"], 4), round(result["chrf"], 4)) == (bleu, chrf)
