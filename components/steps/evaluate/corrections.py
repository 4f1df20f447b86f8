"""What became of the run's corrections, going by the answers of an exported version."""

import pyarrow as pa

from components.corpus.parts import read_rows
from components.dataset.selection import Selection
from components.metrics.results import MemoryResult
from components.release.memory import MemoryHashes
from components.release.plan import Plan, folders_of
from components.steps.evaluate.translating import Translations
from components.tables import strings, write_table
from serving.files import Place
from serving.version import VersionFolder


def read_corrections(plan: Plan, selection: Selection) -> pa.Table:
    """Returns the `source` and `target` of each correction, in their order of arrival."""
    approved = selection.approved
    if not approved or not len(rows := approved["row"].filter(approved["is_correction"])):
        return pa.table(dict.fromkeys(("source", "target"), pa.array([], pa.utf8())))
    return read_rows(folders_of(plan, plan.inputs.trainable), ["source", "target"], rows.to_numpy())


def memory_result(
    plan: Plan, version: VersionFolder, corrections: pa.Table, answers: Translations, path: Place
) -> MemoryResult:
    """Returns the figures of a version's memory, and writes the corrections to `path`, each with its `answer`."""
    given = [answers.corrected[source] for source in strings(corrections["source"])]
    write_table(path, corrections.append_column("answer", pa.array(given, pa.utf8())))
    served = sum(map(str.__eq__, given, strings(corrections["target"])))
    hashes = MemoryHashes.of(version)
    return MemoryResult(len(hashes.pairs), len(given), served, not hashes.has_entries_of(MemoryHashes.of(plan.served)))
