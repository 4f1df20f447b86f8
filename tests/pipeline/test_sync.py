"""`sync`, `approve` and `savings` as commands, with a real model, a real server and git."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from sacrebleu.metrics import TER

from pipeline.config import load_job
from tests.serving.projects import serving

SMALL = Path(__file__).parents[2] / ".toolchain/small"
SYNC = 'sync: {files: [{source: "locales/zh/*.json", target: "locales/{lang}/*.json"}]}\n'


@pytest.fixture
def app(config, material, monkeypatch, tmp_path):
    """The first run's project, as a repository with three texts of which people have translated one."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(config.parent)
    config.write_text(config.read_text() + SYNC)
    (source, own), *others = material.test[:3]
    write("zh", {"first": source, "second": others[0].chinese, "third": others[1].chinese})
    write("en", {"first": own})
    return config


def write(language, texts):
    Path("locales", language).mkdir(parents=True, exist_ok=True)
    Path("locales", language, "app.json").write_text(json.dumps(texts, ensure_ascii=False, indent=2))


def read(language):
    return json.loads(Path("locales", language, "app.json").read_text())


def test_a_week_from_the_check_to_the_savings(app, transloom, page):
    assert "locales/en/app.json: second: missing" in transloom("sync", app, "--check", code=1).stdout
    bands = json.loads(transloom("sync", app, "--dry-run", "--json").stdout)["locales"]["en"]
    assert (bands["new"]["texts"], Path("transloom.lock").exists()) == (2, False)

    assert "en: 2 drafted, 1 adopted. 2 to review." in transloom("sync", app).stdout
    transloom("sync", app, "--check")
    assert "third (draft)" in transloom("approve", app).stdout
    assert "No draft waits under 'first'" in transloom("approve", app, "first", code=2).stderr
    transloom("approve", app, "third")
    drafts = read("en")
    write("en", drafts | {"second": (edited := "We <b>said</b> it otherwise.")})

    found = json.loads(transloom("savings", app, "--json").stdout)
    expected = TER().corpus_score([drafts["second"], drafts["third"]], [[edited, drafts["third"]]]).score
    assert (found["reviewed"], found["accepted_share"], found["ter"]) == (2, 0.5, pytest.approx(expected, abs=1e-3))
    page.goto(Path(found["page"]).as_uri())
    assert page.locator("h1").inner_text() == "50% of the reviewed drafts needed no change"


def test_an_edit_is_served_by_the_sync_that_finds_it(app, transloom):
    transloom("sync", app)
    write("en", read("en") | {"second": "We said it otherwise."})
    assert "1 edited" in transloom("sync", app).stdout

    asked = "".join(json.dumps({"text": text, "context": key}) + "\n" for key, text in list(read("zh").items())[1:])
    second, third = map(json.loads, transloom("translate", app, "--segments", stdin=asked).stdout.splitlines())
    assert (second["translation"], second["origin"], third["origin"]) == ("We said it otherwise.", "memory", "model")


@pytest.mark.small
def test_the_small_install_syncs_through_a_server(app):
    def small(*arguments, code=0):
        done = subprocess.run([SMALL / "bin/transloom", *arguments], capture_output=True, text=True, cwd=clone)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    assert sum(file.stat().st_blocks * 512 for file in SMALL.rglob("*") if not file.is_symlink()) < 190e6
    clone = shutil.copytree(app.parent, app.parent.with_name("clone"), ignore=shutil.ignore_patterns("workspace"))
    assert "savings" in small("--help")
    assert "second: missing" in small("sync", "job.yaml", "--check", code=1)
    assert "give --server" in small("sync", "job.yaml", code=2)
    assert "the small install lacks" in small("run", "job.yaml", code=2)
    with serving(app) as server:
        assert "new" in small("sync", "job.yaml", "--dry-run", "--server", server.root)
        assert "2 drafted" in small("sync", "job.yaml", "--server", server.root)
        assert "nothing has changed" in small("sync", "job.yaml", "--server", f"{server.root}/v1/models/toy")
    small("sync", "job.yaml", "--check")
    small("approve", "job.yaml", "--all")
    assert "100%" in small("savings", "job.yaml")
    assert not (clone / "workspace").exists()


def test_init_finds_the_usual_layouts_and_no_other_file(tmp_path, transloom):
    found = {
        "web/public/locales/en/*.json": "web/public/locales/{lang}/*.json",
        "app/src/main/res/values/strings.xml": "app/src/main/res/values-{lang}/strings.xml",
        "locale/django.pot": "locale/{lang}/LC_MESSAGES/django.po",
        "po/app.pot": "po/{lang}.po",
        "config/locales/devise.en.yml": "config/locales/devise.{lang}.yml",
        "ios/en.lproj/*.strings": "ios/{lang}.lproj/*.strings",
        "ios/Localizable.xcstrings": "ios/Localizable.xcstrings",
        "lib/l10n/app_en.arb": "lib/l10n/app_{lang}.arb",
        "src/main/resources/messages.properties": "src/main/resources/messages_{lang}.properties",
        "src/locale/messages.xlf": "src/locale/messages.{lang}.xlf",
        "docs/en/*.md": "docs/{lang}/*.md",
    }
    others = ["docs/fr/a.md", "package.json", "node_modules/x/locales/en.json", "src/i18n/en.ts", "db.properties"]
    others += ["web/public/locales/de/a.json", "locale/en/LC_MESSAGES/django.po", "data/en.json"]
    for name in (*found, *others):
        (path := tmp_path / name.replace("*", "a")).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("<resources><string name='a'>A</string></resources>")
    (tmp_path / ".gitignore").write_text("*.pyc")

    transloom("init", tmp_path, "--source=en", "--target=de")

    assert {files.source: files.target for files in load_job(tmp_path / "transloom.yaml").sync.files} == found
    assert (tmp_path / ".gitignore").read_text() == "*.pyc\n/workspace/\n"
    assert (tmp_path / ".gitattributes").read_text() == "transloom.lock merge=union\n"
