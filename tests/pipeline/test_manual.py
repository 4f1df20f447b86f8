"""The manual says what the product does."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from components.settings import Job
from pipeline.cli.main import transloom
from pipeline.config import keys_of

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]}


def test_the_configuration_page_has_every_key_and_no_other():
    documented = set()
    for row in re.findall(r"(?m)^\| (`.*?) \|", PAGES[ROOT / "docs/configuration.md"]):
        first, *rest = re.findall(r"`([\w.]+)`", row)
        documented |= {first, *(first.rpartition(".")[0] + key if key[0] == "." else key for key in rest)}

    keys = {key for key in keys_of(Job) if key.count(".") < 2}
    assert documented == keys - {key.partition(".")[0] for key in keys if "." in key}


def test_every_command_is_listed_and_every_link_and_file_exists():
    assert [name for name in transloom.commands if f"`{name} " not in PAGES[ROOT / "docs/commands.md"]] == []
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            linked = (path.parent / file).resolve() if file else path
            assert linked.exists()
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(linked, ""))
            assert anchor in ["", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)]
        for file in re.findall(r"`((?:model|serving|components|pipeline|benchmarks|tests)/[\w/]+\.\w+)`", text):
            assert (ROOT / file).exists()


def test_the_python_examples_run(config, monkeypatch, capsys):
    monkeypatch.chdir(config.parent)
    config.rename("transloom.yaml")

    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", PAGES[ROOT / "docs/python.md"])), {"__name__": __name__})

    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("unchanged 1 ")
    assert lines[1] == "['I love machine learning.']"
    assert lines[-1] == "True"


def test_a_wheel_holds_every_file_of_the_packages(tmp_path):
    packages = ("pipeline", "components", "serving", "model")
    for name in packages:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    files = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)

    build = "import setuptools.build_meta as backend; backend.build_wheel('dist')"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=tmp_path, check=True, capture_output=True)

    (wheel,) = (tmp_path / "dist").iterdir()
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == files
