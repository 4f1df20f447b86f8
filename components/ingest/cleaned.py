"""Applies the cleaning rules to parsed files."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from components.cleaning.rules import RULES, judge
from components.cleaning.signs import as_arrays
from components.corpus import parts
from components.corpus.hashing import is_among
from components.corpus.split import left_out_of
from components.ingest.describe import signs_folder
from components.ingest.sieve import Sieve
from components.settings import Job
from serving.files import Place

type Named = Sequence[tuple[str, Place]]  # Folders of parsed pairs, each with its file's name.


def judge_files(files: Named, job: Job) -> tuple[np.ndarray, list[str]]:
    """`rules.judge`, with rows counted through all the files."""
    broken, warnings = [np.empty(0, "uint8")], list[str]()
    for name, folder in files:
        signs = as_arrays(parts.read_rows([signs_folder(folder, job.languages)], None))
        found, told = judge(name, signs, parts.lines_of(folder), job)
        broken, warnings = [*broken, found], warnings + told
    return np.concatenate(broken), warnings


def clean(kept: Sieve, files: Named, job: Job, spared: np.ndarray) -> list[str]:
    """Returns warnings. spared: the hashes of pairs that are held out already, whose sets must stay comparable."""
    broken, warnings = judge_files(files, job)
    kept["broken"] = broken[kept["row"]]
    for number, rule in enumerate(RULES, 1):
        unwanted = kept["broken"] == number
        if rule not in ("empty", "too_long"):
            unwanted[unwanted] = ~is_among(kept["pair"][unwanted], spared)
        kept.drop(rule, unwanted)
    if job.cleaning.duplicate:
        kept.keep_highest("duplicate", "pair", kept["weight"])
    return warnings


def left_out(files: Named) -> dict[str, int]:
    return dict(sum((Counter(left_out_of(folder)) for _, folder in files), Counter()))
