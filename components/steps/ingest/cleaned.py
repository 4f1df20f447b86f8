"""Applies the cleaning rules to parsed files."""

from collections import Counter
from functools import partial

import numpy as np

from components.corpus import parts
from components.corpus.cleaning.features import as_arrays
from components.corpus.cleaning.rules import RULES, judge
from components.corpus.hashing import is_among
from components.corpus.split import left_out_of
from components.dataset.dropped import Named
from components.dataset.inputs import RULES as RULES_VERSION
from components.release.plan import Plan
from components.release.upkeep import migration
from components.settings import Job
from components.steps.ingest.describe import features_folder
from components.steps.ingest.pair_filter import PairFilter
from components.workspace.records import VERDICTS, latest_record
from components.workspace.unused import UnusedFile


def judge_files(files: Named, job: Job, rules: int = RULES_VERSION) -> tuple[np.ndarray, list[str]]:
    """Applies `rules.judge` to each file. Returns the rule broken by each row of all the files, and the warnings.

    rules: their version, as `Inputs` has it.
    """
    broken, warnings = [np.empty(0, "uint8")], list[str]()
    for name, folder in files:
        earlier = migration.earlier_features(folder, job.languages) if rules < RULES_VERSION else None
        features = earlier or as_arrays(parts.read_rows([features_folder(folder, job.languages)], None))
        found, file_warnings = judge(name, features, parts.lines_of(folder), job)
        broken, warnings = [*broken, found], warnings + file_warnings
    return np.concatenate(broken), warnings


def drop_broken(
    kept: PairFilter, broken: np.ndarray, job: Job, spared: np.ndarray, corrections: np.ndarray | None = None
) -> None:
    """Drops from `kept` the pairs that break a cleaning rule and the duplicates.

    broken: the rule that each row breaks, as `judge_files` returns it.
    spared: the hashes of pairs that are held out already. Only `empty` and `too_long` drop these, so that their sets
    stay comparable.
    corrections: the hashes of pairs that no rule drops. Rows past those of `broken` are the corrections' own.
    """
    kept["broken"] = np.append(broken, np.uint8(0))[np.minimum(kept["row"], len(broken))]
    if corrections is not None:
        kept["broken"][kept["shorter"] == 0] = 1 + list(RULES).index("empty")
        kept["broken"][is_among(kept["pair"], corrections)] = 0
    for number, rule in enumerate(RULES, 1):
        unwanted = kept["broken"] == number
        if rule not in ("empty", "too_long"):
            unwanted[unwanted] = ~is_among(kept["pair"][unwanted], spared)
        kept.drop(rule, unwanted)
    if job.cleaning.duplicate:
        kept.keep_highest("duplicate", "pair", kept["weight"])


def cleaned_away(plan: Plan, kept: PairFilter, file_of_row: np.ndarray) -> list[UnusedFile]:
    """Returns the files that are new since the last verdict, and whose pairs have all broken a cleaning rule.

    file_of_row: the column `file` of `kept`, from before any row was dropped.
    """
    last, found = latest_record(plan.workspace, VERDICTS), []
    known = set(last.files.values() if last else ())
    per_file = partial(np.bincount, minlength=len(plan.inputs.train))
    sizes = per_file(file_of_row)
    dropped = {rule: per_file(file_of_row[rows]) for rule, rows in kept.dropped_rows.items() if rule in RULES}
    for number, file in enumerate(plan.inputs.train):
        counts = {rule: counted[number] for rule, counted in dropped.items() if counted[number]}
        if file.digest not in known and counts.keys() - {"empty"} and sum(counts.values()) == sizes[number]:
            causes = ", ".join(f"{count:,} {rule}" for rule, count in counts.items())
            reason = f"{file.corpus}: none of its pairs was used ({causes}). `transloom inspect` shows examples."
            found.append(UnusedFile(str(file.corpus), reason))
    return found


def left_out(files: Named) -> dict[str, int]:
    """Returns how many entries of these files are not pairs, by reason."""
    return dict(sum((Counter(left_out_of(folder)) for _, folder in files), Counter()))
