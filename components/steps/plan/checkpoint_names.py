"""Which checkpoints `model.pretrained` may stand for."""

from components.settings import Job
from model.origin import Pretrained
from model.settings import AUTO, ModelSettings
from serving.settings import primary_language

_T5 = "google-t5/t5-small"
_T5_TARGETS = ("de", "fr", "ro")  # From English.


def own_model_keys(job: Job) -> list[str]:
    """Returns the settings with which the user has described a model of their own."""
    given = {"vocabulary.size": job.vocabulary.size, "embeddings": job.embeddings.are_pretrained}
    return [*(f"model.{key}" for key in job.model.size_keys()), *filter(given.get, given)]


def names_to_try(job: Job) -> list[str]:
    """Returns the checkpoints for the configuration, best first."""
    if job.model.pretrained != AUTO:
        return [job.model.pretrained] if job.model.pretrained else []
    if own_model_keys(job):
        return []
    source, target = map(primary_language, (job.languages.source, job.languages.target))
    # Some pairs have only a model of the later, larger generation.
    opus_mt = [f"Helsinki-NLP/opus-mt-{generation}{source}-{target}" for generation in ("", "tc-big-")]
    return [*opus_mt, _T5] if source == "en" and target in _T5_TARGETS else opus_mt


def is_asked_for(settings: ModelSettings, pretrained: Pretrained) -> bool:
    """Whether these settings still stand for a checkpoint that was chosen earlier."""
    name, revision = name_and_revision(str(settings.pretrained))
    # A branch or a tag may have moved on since it was pinned.
    is_other_commit = (
        revision is not None and len(revision) == len(pretrained.revision) and revision != pretrained.revision
    )
    is_same = name in (AUTO, pretrained.name) and not is_other_commit
    return is_same and settings.prefix in (None, pretrained.prefix)


def is_folder(wanted: str) -> bool:
    """Whether `model.pretrained` is a folder. Loading the configuration has made a local one absolute."""
    return wanted.startswith("/") or "://" in wanted


def name_and_revision(wanted: str) -> tuple[str, str | None]:
    name, _, revision = (wanted, "", "") if is_folder(wanted) else wanted.partition("@")
    return name, revision or None
