"""Finds the keys that are not up to date. It needs no model, and changes nothing."""

import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from components.dataset.synced.lock import Line, Lock
from components.dataset.synced.repository import read_lock
from components.dataset.synced.standing import Need
from components.settings import Job
from pipeline.sync.locales import repositories
from pipeline.sync.seals import unbroken_seal

_LINES_FOR_A_PROCESS, _MOST_PROCESSES = 20_000, 4


class Findings(NamedTuple):
    needs: list[tuple[Need, Line]]
    faults: list[str]


def check(jobs: Sequence[Job]) -> tuple[Findings, bool]:
    """Also returns whether the lock has the marks of a conflict. Large locales are read side by side."""
    known = read_lock(jobs[0])
    jobs = [job for job in jobs if not unbroken_seal(job, known)]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    size = sum(map(len, known.sections.values()))
    if (count := min(len(jobs), cores, _MOST_PROCESSES, size // _LINES_FOR_A_PROCESS)) < 2:
        return _findings(jobs, known), known.has_conflicts
    shares = [jobs[n * len(jobs) // count : (n + 1) * len(jobs) // count] for n in range(count)]
    with ProcessPoolExecutor(count - 1) as pool:
        others = pool.map(_findings, shares[1:])
        found = [_findings(shares[0], known), *others]
    needs, faults = ([item for part in found for item in part[side]] for side in (0, 1))
    return Findings(needs, list(dict.fromkeys(faults))), known.has_conflicts  # type: ignore[arg-type]


def _findings(jobs: Sequence[Job], known: Lock | None = None) -> Findings:
    found = Findings([], [])
    for repository in repositories(jobs, known or read_lock(jobs[0])):
        found.faults.extend(fault for fault in repository.faults.values() if fault not in found.faults)
        for survey in repository.surveys.values():
            for key, need in survey.needs.items():
                source = survey.wanted[key].text if key in survey.wanted else ""
                found.needs.append((need, Line(survey.name, survey.locale, key, "", source, "", {})))
    return found
