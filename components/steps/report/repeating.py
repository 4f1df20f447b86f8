"""What it takes to repeat a run in a new workspace."""

import shlex
from collections.abc import Iterable
from contextlib import suppress

from components.dataset.inputs import Input
from components.workspace.records import Record
from model.errors import InputError

CONFIG = "repeat.yaml"
# A repetition must not publish, notify or write anywhere but in its own workspace.
_APART = ("workspace=repeat", "publish=null", "notify=null", "metadata=null", "training.job_folder=null")
_CHOSEN_FOR_THE_TIME = ("batch_tokens", "warmup_steps", "dropout", "rdrop")


def repeat_command(record: Record) -> str:
    """A training that was limited by time is repeated with the steps that it made."""
    overrides, recipe = list(_APART), record.training.get("recipe", {})
    if recipe.get("minutes") and "steps" in record.training:
        overrides += ["training.minutes=null", f"training.steps={record.training['steps']}"]
        overrides += [f"training.{key}={recipe[key]}" for key in _CHOSEN_FOR_THE_TIME]
    if (pretrained := record.pretrained) and not pretrained.name.startswith("/") and "://" not in pretrained.name:
        overrides.append(f"model.pretrained={pretrained.name}@{pretrained.revision}")
    return shlex.join(["transloom", "run", CONFIG, *(f"--set={override}" for override in overrides)])


def checksums(inputs: Iterable[Input]) -> dict[str, str | None]:
    """Returns the SHA-256 of each file, or None for one that is no longer what the run read."""
    found: dict[str, str | None] = {}
    for file in inputs:
        digests: list = [None] * len(file.corpus.streams)
        with suppress(InputError):
            now = [stream.digest() for stream in file.corpus.streams]
            digests = now if file.corpus.digest(now) == file.digest else digests
        found |= zip(map(str, file.corpus.streams), digests, strict=True)
    return found
