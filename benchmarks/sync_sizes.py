"""Times `sync` where nothing is to do: python benchmarks/sync_sizes.py [--keys 50000] [--formats json po xml]

Each format gets a generated repository with ten locales. A fresh clone lacks this machine's notes, as a CI runner
does. `--drafts` is the share of the entries that the lock calls drafts.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LOCALES = ["de", "fr", "es", "it", "nl", "pt", "sv", "da", "pl", "ja"]
WORDS = [
    "page",
    "draft",
    "image",
    "user",
    "site",
    "save",
    "open",
    "delete",
    "share",
    "the",
    "a",
    "this",
    "cannot",
    "your",
    "new",
    "all",
    "settings",
    "was",
    "not",
    "found",
]
PO_HEAD = 'msgid ""\nmsgstr ""\n"Language: {}\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'


def written(kind: str, locale: str, sources: dict[str, str]) -> str:
    texts = {key: source if locale == "en" else f"{source[::-1]} ({locale})" for key, source in sources.items()}
    if kind == "json":
        groups = dict[str, dict[str, str]]()
        for key, text in texts.items():
            groups.setdefault(key[:-2], {})[key] = text
        return json.dumps(groups, indent=2)
    if kind == "po":
        entries = (
            f'\n#: app/views.py:1\nmsgid "{sources[key]}"\nmsgstr "{text * (locale != "en")}"\n'
            for key, text in texts.items()
        )
        return PO_HEAD.format(locale) + "".join(entries)
    line, head, tail = {
        "xml": ('    <string name="{}">{}</string>\n', "<resources>\n", "</resources>\n"),
        "properties": ("{} = {}\n", "", ""),
        "strings": ('"{}" = "{}";\n', "", ""),
        "yml": ("  {}: {}\n", f"{locale}:\n", ""),
    }[kind]
    return head + "".join(line.format(*entry) for entry in texts.items()) + tail


def timed(folder: Path, *options: str) -> float:
    """The project has no model, so a sync that asked for one would fail."""
    command = [sys.executable, "-m", "pipeline.cli", "sync", str(folder / "transloom.yaml"), *options]
    started = time.monotonic()
    subprocess.run(
        command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"XDG_CACHE_HOME": f"{folder}.cache"}
    )
    return round(time.monotonic() - started, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keys", type=int, default=50_000)
    parser.add_argument("--drafts", type=float, default=0.02)
    parser.add_argument("--formats", nargs="+", default=["json", "xml", "po"])
    given, chance = parser.parse_args(), random.Random(1)
    sources = {f"key_{n:06}": " ".join([*chance.choices(WORDS, k=5), str(n)]).capitalize() for n in range(given.keys)}
    for kind in given.formats:
        with tempfile.TemporaryDirectory() as temporary:
            (folder := Path(temporary, "repository")).mkdir()
            for locale in ("en", *LOCALES):
                (folder / f"{locale}.{kind}").write_text(written(kind, locale, sources))
            files = [{"source": f"en.{kind}", "target": f"{{lang}}.{kind}"}]
            config = {"name": "app", "languages": {"source": "en", "target": LOCALES}, "sync": {"files": files}}
            (folder / "transloom.yaml").write_text(json.dumps(config))
            row = {"format": kind, "adopting": timed(folder)}
            lines = (lock := folder / "transloom.lock").read_text().splitlines()
            for number in chance.sample(range(1, len(lines)), int(given.drafts * len(lines)) * (kind != "po")):
                lines[number] = lines[number].replace('"approved"', '"draft"')[:-1] + ',{"origin":"model"}]'
            lock.write_text("\n".join([*lines, ""]))
            timed(folder)
            row |= {"sync": timed(folder), "check": timed(folder, "--check")}
            clone = shutil.copytree(folder, Path(temporary, "clone"))
            row |= {"check in a fresh clone": timed(clone, "--check"), "sync in a fresh clone": timed(clone)}
            print(json.dumps(row | {"lock MB": lock.stat().st_size // 10**6}), flush=True)


if __name__ == "__main__":
    main()
