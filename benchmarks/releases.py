"""Replays Wagtail's releases in German: python benchmarks/releases.py WHEELS FOLDER

WHEELS holds Wagtail's wheels. The first release's catalogues become a repository in FOLDER, with the project that
`init` writes. For each later one, msgmerge brings in its English, `sync` drafts, the translators' texts from the
wheels take the drafts' places, and `run` trains. A draft that they never translated stays unreviewed. It exits with 1
if a person's text is lost, msgfmt refuses a file, a stale guess is left, or `savings` disagrees with sacreBLEU.
"""

import argparse
import json
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import polib
from sacrebleu.metrics import TER

ENGLISH, GERMAN = "/locale/en/LC_MESSAGES/", "/locale/de/LC_MESSAGES/"


def catalogues(wheel: Path, language: str) -> dict[str, bytes]:
    with zipfile.ZipFile(wheel) as archive:
        names = (name for name in archive.namelist() if language in name and name.endswith(".po"))
        return {name: archive.read(name) for name in names if "/test/" not in name}


def forms(entry: polib.POEntry) -> list[str]:
    return [text for _, text in sorted(entry.msgstr_plural.items())] or [entry.msgstr]


def use(name: str, entry: polib.POEntry) -> tuple:
    return name, entry.msgctxt, entry.msgid, entry.msgid_plural


def translated(files: dict[str, bytes]) -> dict[tuple, list[str]]:
    entries = ((name, entry) for name, content in files.items() for entry in polib.pofile(content.decode()))
    return {use(name, entry): forms(entry) for name, entry in entries if entry.translated()}


class Replay:
    def __init__(self, folder: Path) -> None:
        self.folder, self.faults, self.reviewed = folder, list[str](), list[tuple[str, str]]()

    def transloom(self, *arguments: str) -> dict:
        command = [sys.executable, "-m", "pipeline.cli", *arguments]
        done = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, text=True)
        return json.loads(done.stdout.splitlines()[-1]) if "--json" in arguments else {}

    def files(self, language: str) -> dict[str, bytes]:
        paths = sorted(self.folder.glob(f"wagtail/**{language}*.po"))
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}

    def put(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)

    def merge(self, english: dict[str, bytes]) -> int:
        """Does what Django's makemessages does, and returns the number of fuzzy guesses."""
        self.put(english := {name: english[name] for name in english.keys() & self.files(ENGLISH).keys()})
        for name in (name for name in english if (self.folder / name.replace(ENGLISH, GERMAN)).exists()):
            command = ["msgmerge", "-q", "--previous", "--update", "--backup=none", name.replace(ENGLISH, GERMAN), name]
            subprocess.run(command, cwd=self.folder, check=True)
        return sum(bool(entry.previous_msgid) for _, entry in self.entries())

    def entries(self) -> list[tuple[str, polib.POEntry]]:
        files = self.files(GERMAN).items()
        return [(name, one) for name, content in files for one in polib.pofile(content.decode()) if not one.obsolete]

    def sync(self) -> dict:
        before, started = translated(self.files(GERMAN)), time.monotonic()
        result = self.transloom("sync", "transloom.yaml", "--json")
        seconds, after = time.monotonic() - started, self.files(GERMAN)
        self.faults += result["failed"]
        english = self.files(ENGLISH).items()
        wanted = {
            use(name.replace(ENGLISH, GERMAN), one) for name, text in english for one in polib.pofile(text.decode())
        }
        now = translated(after)
        self.faults += [f"lost: {key}" for key, texts in before.items() if key in wanted and now.get(key) != texts]
        self.faults += [f"stale: {name} {entry.msgid}" for name, entry in self.entries() if entry.previous_msgid]
        for name in after:
            checked = subprocess.run(
                ["msgfmt", "--check", "--use-fuzzy", "-o", "-", name], cwd=self.folder, capture_output=True
            )
            self.faults += [checked.stderr.decode()] * bool(checked.returncode)
        if self.transloom("sync", "transloom.yaml", "--json")["written"]:
            self.faults.append("A second sync has changed a file.")
        counts = {name: count for name, count in result["locales"]["de"].items() if count}
        return counts | {"seconds": round(seconds)}

    def review(self, work: dict[tuple, list[str]]) -> dict:
        pairs = list[tuple[str, str]]()
        for name in self.files(GERMAN):
            catalogue = polib.pofile(self.folder / name)
            if drafts := [one for one in catalogue if one.fuzzy and not one.obsolete and use(name, one) in work]:
                for entry in drafts:
                    pairs += zip(forms(entry), final := work[use(name, entry)], strict=True)
                    entry.msgstr, entry.msgstr_plural = (
                        ("", dict(enumerate(final))) if entry.msgid_plural else (final[0], {})
                    )
                    entry.flags.remove("fuzzy")
                catalogue.save()
        self.reviewed += pairs
        self.sync()
        found = self.transloom("savings", "transloom.yaml", "--json")
        if (found["reviewed"], found["ter"]) != (len(self.reviewed), ter(self.reviewed)):
            self.faults.append(f"savings has {found}, and sacreBLEU {ter(self.reviewed)} on {len(self.reviewed)}.")
        return {"reviewed": len(pairs), "accepted": sum(draft == final for draft, final in pairs), "ter": ter(pairs)}


def ter(pairs: list[tuple[str, str]]) -> float | None:
    return round(TER().corpus_score([p[0] for p in pairs], [[p[1] for p in pairs]]).score, 4) if pairs else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheels", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--releases", nargs="+", default=["6.3", "7.0", "7.2", "7.4.5"])
    parser.add_argument("--later", default="8.1.1", help="A release that only gives the translators' later work.")
    given = parser.parse_args()
    wheels = [given.wheels / f"wagtail-{release}-py3-none-any.whl" for release in (*given.releases, given.later)]
    replay = Replay(given.folder)
    replay.put(catalogues(wheels[0], ENGLISH) | catalogues(wheels[0], GERMAN))
    replay.transloom("init", ".", "--source", "en", "--target", "de")
    for number, release in enumerate(given.releases):
        started = time.monotonic()
        run = replay.transloom("run", "transloom.yaml", "--json")
        row = {
            "release": release,
            "weights": run["parts"]["weights"]["outcome"],
            "run": round(time.monotonic() - started),
        }
        row["guesses"] = replay.merge(catalogues(wheels[number], ENGLISH)) if number else 0
        row["sync"] = replay.sync()
        work = {
            key: texts
            for wheel in wheels[number:][::-1]
            for key, texts in translated(catalogues(wheel, GERMAN)).items()
        }
        print(json.dumps(row | replay.review(work)), flush=True)
    print(json.dumps(replay.transloom("savings", "transloom.yaml", "--json") | {"faults": replay.faults}))
    sys.exit(bool(replay.faults))


if __name__ == "__main__":
    main()
