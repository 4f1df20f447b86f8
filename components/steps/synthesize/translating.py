"""The Beam job in which a second model translates the texts that its cache lacks, a part at a time."""

import itertools
import logging
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.utils.shared import Shared

from components.corpus import parts
from components.corpus.hashing import is_among
from components.dataset.selection import ChosenTexts
from components.models.second_models import StoredSecondModel
from components.release.plan import Plan, folders_of
from components.runners import running
from components.settings import Synthesis
from components.steps.synthesize.progress import watching
from components.tables import no_hashes, read_table, strings, write_table
from serving.client import alternatives
from serving.files import Place, place

if TYPE_CHECKING:
    from serving.engines.session import LoadedModel

log = logging.getLogger("transloom")

# A killed run loses the parts that were under way. A large text has larger ones, so that its cache has few files.
FEWEST_IN_A_PART, MOST_IN_A_PART, ENOUGH_PARTS = 512, 20_000, 1_000


def translate_missing(plan: Plan, texts: ChosenTexts, waiting: Place, pipeline: beam.Pipeline) -> dict[Synthesis, int]:
    """Fills the caches, and returns how many texts each model had to translate. waiting: a folder for the work."""
    work, sizes, counts = list[tuple[str, int, str, str]](), dict[Place, int](), dict.fromkeys(texts.rows, 0)
    for kind, chosen in texts.rows.items():
        stored = StoredSecondModel(plan.workspace, kind, second := plan.second_models[kind])
        # Each part is read whole, so that a damaged one shows while there is time to translate it again.
        cached = np.concatenate([no_hashes(), *(table["hash"].to_numpy() for _, table in stored.translations.parts())])
        if not len(missing := chosen.filter(~is_among(chosen["hash"].to_numpy(), cached))):
            continue
        log.info(f"{second.name} translates {len(missing):,} of {len(chosen):,} texts")
        model, counts[kind] = stored.exported(), len(missing)
        for table in _in_parts(plan, kind, missing):
            done = stored.translations.path_for(table["hash"].to_numpy())
            write_table(given := waiting / kind / done.name, table, "lz4")
            work.append((str(model.path), second.beam_size, str(given), str(done)))
            sizes[done] = len(table)
    if work:
        with watching(sizes), running(pipeline) as root:  # Only paths pass between workers.
            _ = root | beam.Create(work) | "Translate" >> beam.ParDo(_TranslatePart())
    return counts


def _in_parts(plan: Plan, kind: Synthesis, chosen: pa.Table) -> Iterator[pa.Table]:
    """Yields the `hash` and `text` of the chosen rows."""
    of_a_pair, rows = chosen["of_a_pair"].to_numpy(), chosen["row"].to_numpy()
    text_folders = [file.folder(plan.workspace) for file in plan.inputs.texts[kind]]
    tables = itertools.chain(
        parts.rows_by_part(text_folders, ["hash", "text"], np.sort(rows[~of_a_pair])),
        parts.rows_by_part(
            folders_of(plan, plan.inputs.trainable), ["source_hash", "source"], np.sort(rows[of_a_pair])
        ),
    )
    size = int(np.clip(len(chosen) // ENOUGH_PARTS, FEWEST_IN_A_PART, MOST_IN_A_PART))
    for table in tables:
        table = pa.table([table[0], table[1].cast(pa.large_string())], ["hash", "text"])
        yield from (table.slice(start, size) for start in range(0, len(table), size))


class _Loaded:
    """The models of one worker process. The engine uses every core itself, so the worker's threads share them."""

    def __init__(self) -> None:
        self._models, self._lock = dict[str, "LoadedModel"](), threading.Lock()

    def model(self, path: str) -> "LoadedModel":
        from serving.engines.loading import load_model

        with self._lock:
            if path not in self._models:
                self._models[path] = load_model(place(path), warm_up=False)
            return self._models[path]


class _TranslatePart(beam.DoFn):
    """Takes a model, a beam size, and the paths of a part and of its translation. It is safe to repeat."""

    def __init__(self) -> None:
        self._shared = Shared()

    def setup(self) -> None:
        self._loaded = self._shared.acquire(_Loaded)

    def process(self, task: tuple[str, int, str, str]) -> None:
        model, beam_size, given, done = task
        table = read_table(place(given))
        found = alternatives(self._loaded.model(model), strings(table["text"]), beam_size, 1)
        translations = [best[0].translation if best else "" for best in found]
        write_table(place(done), table.append_column("translation", pa.array(translations, pa.large_string())))

    def teardown(self) -> None:
        Shared().acquire(_Loaded)  # Beam keeps the latest shared object alive, and Train needs the memory.
        self._loaded = _Loaded()
