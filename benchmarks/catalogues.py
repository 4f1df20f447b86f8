"""Fills emptied PO files from their own memory: python benchmarks/catalogues.py FOLDER [--languages de ru ar]

FOLDER holds */LANG/LC_MESSAGES/*.po, as Django's unpacked wheel does. Each catalogue is filled from its own memory,
and then from one of all its language's catalogues. The memory's answers do not depend on the weights, so those are
random. It exits with 1 if an entry is wrong and not fuzzy, or does not come back from its own catalogue's memory.
"""

import argparse
import itertools
import json
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import apache_beam as beam
import polib

from components.settings import Job
from components.steps.ingest.parse import parse_new_inputs
from components.steps.ingest.select import select
from components.steps.memory.choose import chosen_memory
from components.steps.plan.planning import make_plan
from components.steps.vocabulary.learn import learn_vocabulary
from model.bundle import ModelBundle
from model.tokenizer import Tokenizer
from model.transformer import Transformer
from model.weights import weights_of
from pipeline.config import job_from
from pipeline.demo.project import distinct_pairs
from serving.documents.document import Document
from serving.documents.po import translate_po
from serving.engines.session import LoadedModel
from serving.memory.entries import TranslationMemory
from serving.savedmodel.export import export_model
from serving.savedmodel.replacing import with_memory
from serving.version import Manifest, VersionFolder


class Filler:
    """An untrained model that takes the memory which a first run would make of some files."""

    def __init__(self, language: str, folder: Path) -> None:
        self._language, self._folder, self._runs = language, folder, itertools.count()
        job = self._job([folder])
        tokenizer = Tokenizer.joint(learn_vocabulary([*itertools.chain(*itertools.islice(distinct_pairs(), 200))], 700))
        model = ModelBundle(shape := job.model.shape(), tokenizer, weights_of(Transformer(shape, tokenizer.size)))
        manifest = Manifest("m", 1, job.languages, shape, 32, 700, replace(job.decoding, max_output_length=4))
        self._version = export_model(model, manifest, folder / "version", memory=TranslationMemory([], [], {}))
        self.model, self.languages = LoadedModel(self._version.path, warm_up=False), job.languages

    def _job(self, files: list[Path]) -> Job:
        (folder := self._folder / str(next(self._runs))).mkdir(parents=True)
        (folder / "test.tsv").write_text("No catalogue has this sentence.\t-\n")
        data = {"train": list(map(str, files)), "test": "test.tsv", "settle_seconds": 0}
        settings = {"name": "m", "languages": {"source": "en", "target": self._language}, "data": data}
        model = {"layers": 1, "width": 16, "feed_forward": 16, "heads": 2, "max_length": 256}
        return job_from(settings | {"model": model, "memory": {"exact": True}}, folder)

    def learn(self, files: list[Path]) -> VersionFolder:
        plan = make_plan(self._job(files), "attempt")
        parse_new_inputs(plan, beam.Pipeline("FnApiRunner"))
        memory = chosen_memory(plan, select(plan)).text
        self.model.take_memory_of(version := with_memory(self._version, memory, self._folder / str(next(self._runs))))
        return version

    def outcomes(self, file: Path) -> Counter[str]:
        """Counts the entries that people translated, by whether they come back the same and whether they are fuzzy."""
        theirs, emptied, counts = polib.pofile(str(file)), polib.pofile(str(file)), Counter[str]()
        for entry in emptied:
            entry.msgstr, entry.msgstr_plural, entry.fuzzy = "", dict.fromkeys(entry.msgstr_plural, ""), False
        filled = translate_po(Document(file.name, str(emptied).encode(), self.model, self.languages))
        for written, ours in zip(theirs, polib.pofile(filled.decode()), strict=True):
            if written.translated():
                is_same = (written.msgstr, written.msgstr_plural) == (ours.msgstr, ours.msgstr_plural)
                counts[outcome := ("same" if is_same else "wrong") + ", fuzzy" * ours.fuzzy] += 1
                if outcome == "wrong":
                    print(f"{file}:{written.linenum}: {ours.msgstr or ours.msgstr_plural!r}", file=sys.stderr)
        return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--languages", nargs="+", default=["de", "ru", "ar"])
    given, is_sound = parser.parse_args(), True
    for language in given.languages:
        if not (files := sorted(given.folder.resolve().glob(f"**/{language}/LC_MESSAGES/*.po"))):
            parser.error(f"{given.folder} has no catalogue for {language}.")
        with tempfile.TemporaryDirectory() as folder:
            filler, own = Filler(language, Path(folder)), Counter[str]()
            for file in files:
                filler.learn([file])
                own += filler.outcomes(file)
            filler.learn(files)
            shared = sum(map(filler.outcomes, files), Counter[str]())
        print(json.dumps({"language": language, "catalogues": len(files), "own": own, "shared": shared}), flush=True)
        is_sound &= own.keys() == {"same"} and "wrong" not in shared
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
