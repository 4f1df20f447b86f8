"""Writes a DAG for Airflow 3. Airflow has an environment of its own, and each task calls transloom's."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from pprint import pformat
from string import Template

from tfx.orchestration.pipeline import Pipeline

from components.settings import Job
from pipeline.graph import build_steps
from pipeline.orchestrators.airflow_task import SKIPPED


@dataclass(frozen=True)
class DagOptions:
    cron: str
    retries: int
    retry_seconds: int
    train_queue: str | None
    train_pool: str | None


def write_dag(job: Job, config: Path, overrides: Sequence[str], options: DagOptions, out: Path) -> Path:
    arguments = [str(config.absolute()), *(f"--set={each}" for each in overrides)]
    train_options = {"queue": options.train_queue, "pool": options.train_pool}
    steps = Pipeline(job.name, "", components=build_steps(job)).components  # Only a pipeline links them.
    values = {
        "dag_id": f"transloom_{job.name}",
        "cron": options.cron,
        "command": [sys.executable, "-I", "-m", "pipeline.orchestrators.airflow_task", *arguments],
        "folder": str(Path.cwd()) if overrides else "/",
        "upstream": {step.id: sorted(node.id for node in step.upstream_nodes) for step in steps},
        "train_options": {key: value for key, value in train_options.items() if value},
        "retries": options.retries,
        "retry_seconds": options.retry_seconds,
        "tasks_at_once": 2 if job.metadata.mysql else 1,  # SQLite takes one writer.
        "skipped": SKIPPED,
    }
    template = Template(files(__package__).joinpath("airflow_dag.py.template").read_text())
    path = out / f"transloom_{job.name.replace('.', '_')}.py"
    literals = {key: pformat(value, width=110, sort_dicts=False) for key, value in values.items()}
    path.write_text(template.substitute(literals), encoding="utf-8")
    return path
