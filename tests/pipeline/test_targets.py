"""A configuration with several targets."""

import json

import pytest
import requests

from components.dataset.intake import read_inputs
from components.workspace.folders import Workspace
from model.errors import InputError
from pipeline.cli.each_target import targets_of
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from tests.serving.projects import serving

CONFIG = """
name: shop
languages: {source: zh, target: [en, de, fr]}
data: {train: corpus, settle_seconds: 0}
vocabulary: {size: 700}
model: {layers: 1, width: 32, feed_forward: 32}
training: {steps: 20, batch_tokens: 256}
"""


@pytest.fixture
def several(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "a.yaml").write_text(CONFIG)
    return tmp_path / "a.yaml"


def write_memory(path, rows, tags):
    units = (
        "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in zip(tags, row, strict=True))
        for row in rows
    )
    path.write_text(f"<tmx><body>{''.join(f'<tu>{unit}</tu>' for unit in units)}</body></tmx>")


def test_each_target_gets_a_name_and_places_of_its_own(several):
    overrides = ["publish={to: s3://b/out/, verify_url: 'http://h/v1/models/shop'}", "data.test=s3://b/{target}.tsv"]

    jobs = [load_job(several, target.overrides) for target in targets_of(several, overrides)]

    assert [(job.name, job.languages.target) for job in jobs] == [(f"shop-{tag}", tag) for tag in ("en", "de", "fr")]
    assert (jobs[1].publish.to, jobs[1].publish.verify_url) == ("s3://b/out/shop-de", "http://h/v1/models/shop-de")
    assert jobs[1].data.test[0].path == "s3://b/de.tsv"
    assert load_job(several, ["languages.target=[de]"]).name == "shop-de"
    assert targets_of(several, [], "de_AT")[0].overrides == ("languages.target=de",)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("keep.runs=2", "Choose one with the override languages.target=en"),
        ("languages.target=es", "--set languages.target: es is not among"),
        ("languages.target=[de, DE]", "a language twice"),
        ("languages.target=[de, 1]", "a list of 1 to"),
        ("languages.target=[]", "a list of 1 to"),
        ("languages.target=[de, g3rman]", "not a language tag"),
    ],
)
def test_a_wrong_choice_of_targets_is_explained(several, override, message):
    with pytest.raises(InputError, match=message):
        load_job(several, [override])


def test_a_file_for_another_target_is_passed_over_and_one_for_none_is_not(several):
    for tag in ("de", "fr"):
        write_memory(several.parent / f"corpus/{tag}-memory.tmx", [("文件", f"Text {tag}")], ("zh", tag))
    workspace = Workspace(load_job(several, ["languages.target=fr"]))

    inputs = read_inputs(workspace)

    assert ([file.corpus.streams[0].plain_name.name for file in inputs.train], inputs.warnings) == (
        ["fr-memory.tmx"],
        [],
    )
    german = [(f"这是第{number}个句子。", f"Das ist der Satz mit der Nummer {number}.") for number in range(30)]
    write_pairs(several.parent / "corpus/unnamed.tsv", german)
    assert read_inputs(workspace).warnings[0].startswith("Taken to be for de and skipped: ")
    write_memory(several.parent / "corpus/other.tmx", [("文件", "Archivo")], ("zh", "es"))
    with pytest.raises(InputError, match="no pairs of zh and fr"):
        read_inputs(workspace)


def test_init_takes_several_targets_and_one_failure_stops_no_other(transloom, tmp_path):
    transloom("init", tmp_path, "--source=en", "--target=de", "--target=fr")
    (runs := tmp_path / "workspace/state/en-de/runs").mkdir(parents=True)
    (runs / "000001.json").write_text("{")

    done = transloom("history", tmp_path / "transloom.yaml", "--json", code=2)

    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["name"], line.get("status"), line.get("runs")) for line in lines] == [
        ("en-de", "failed", None),
        ("en-fr", None, []),
    ]
    assert "1 of 2 targets failed: en-de." in done.stderr


@pytest.mark.slow
def test_three_targets_are_trained_served_and_scheduled(several, generated, transloom, tmp_path):
    rows = [
        (zh, en, f"Das ist der Satz mit der Nummer {number}.", f"Voici la phrase qui porte le numéro {number}.")
        for number, (zh, en) in enumerate(generated[:100])
    ]
    write_memory(tmp_path / "corpus/all.tmx", rows, ("zh", "en", "de", "fr"))
    several.write_text(CONFIG + "cleaning: {doubtful: false, misaligned: false}\nmemory: {exact: true}\n")
    names = ["shop-en", "shop-de", "shop-fr"]

    results = [json.loads(line) for line in transloom("run", several, "--json").stdout.splitlines()]

    assert [(result["name"], result["status"]) for result in results] == [(name, "published") for name in names]
    assert transloom("translate", several, stdin=f"{rows[0][0]}\n").stdout == "\t".join(rows[0][1:]) + "\n"
    with serving(several) as server:
        for tag, expected in zip(("en", "de", "fr"), rows[0][1:], strict=True):
            reply = requests.post(f"{server.root}/translate", json={"q": rows[0][0], "source": "zh", "target": tag})
            assert reply.json() == {"translatedText": expected}
    transloom("schedule", several, "--orchestrator=airflow", f"--out={tmp_path / 'dags'}")
    for name in names:
        assert f"'--set=languages.target={name[-2:]}'" in (tmp_path / f"dags/transloom_{name}.py").read_text()
    transloom("export", several, "--format=tf-serving", f"--out={tmp_path / 'out'}")
    assert {folder.name for folder in (tmp_path / "out/models").iterdir()} == {*names}
