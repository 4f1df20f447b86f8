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
from model.settings import DeviceKind
from pipeline.graph import build_steps
from pipeline.orchestrators.airflow_task import SKIPPED
from pipeline.orchestrators.train_device import preset_depends_on_machine, with_train_device


@dataclass(frozen=True)
class DagOptions:
    """The options of `transloom schedule` that shape an Airflow DAG."""

    cron: str
    retries: int
    retry_seconds: int
    train_queue: str | None
    train_pool: str | None
    train_device: DeviceKind | None = None


def write_dag(job: Job, config: Path, overrides: Sequence[str], options: DagOptions, out: Path) -> Path:
    """Writes a job's DAG file into `out`, and returns its path."""
    arguments = [str(config.absolute()), *(f"--set={override}" for override in overrides)]
    if options.train_device:
        arguments.append(f"--train-device={options.train_device}")
    steps = Pipeline(job.name, "", components=build_steps(job)).components  # Only a pipeline links them.
    values = {
        "dag_id": f"transloom_{job.name}",
        "cron": options.cron,
        "command": [sys.executable, "-I", "-m", "pipeline.orchestrators.airflow_task", *arguments],
        "folder": str(Path.cwd()) if any(not override.startswith("languages.") for override in overrides) else "/",
        "upstream": {step.id: sorted(node.id for node in step.upstream_nodes) for step in steps},
        "task_options": _task_options(job, options),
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


def _task_options(job: Job, options: DagOptions) -> dict[str, dict[str, str]]:
    """Returns the queue and the pool of each step that has its own."""
    train = {"queue": options.train_queue, "pool": options.train_pool}
    steps = ["Train", "Synthesize"] if job.synthetic.kinds else ["Train"]
    by_step = {step: {key: value for key, value in train.items() if value} for step in steps}
    if options.train_queue and preset_depends_on_machine(with_train_device(job, options.train_device)):
        by_step["Plan"] = {"queue": options.train_queue}  # So that it sees the device that Train will have.
    return by_step
