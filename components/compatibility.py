"""All that `components` keeps only for earlier releases: their names, and the forms that they stored."""

import functools
import hashlib
import json
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Any, NamedTuple

from model.old_names import OldNames, today
from model.training.recipes import PRESETS, Preset, Recipe

MOVED = {
    "components.cleaning": "",
    "components.cleaning.alignment": "components.corpus.cleaning.alignment",
    "components.cleaning.language": "components.corpus.cleaning.language",
    "components.cleaning.rules": "components.corpus.cleaning.rules",
    "components.cleaning.signs": "components.corpus.cleaning.features",
    "components.corpus.unpacking": "serving.unpacking",
    "components.embeddings": "",
    "components.embeddings.cbow": "components.corpus.cbow",
    "components.embeddings.component": "components.steps.embeddings.component",
    "components.embeddings.table": "components.store.starting_table",
    "components.embeddings.vector_file": "components.corpus.word_vectors",
    "components.evaluate": "",
    "components.evaluate.component": "components.steps.evaluate.component",
    "components.evaluate.evaluation": "components.steps.evaluate.evaluation",
    "components.evaluate.scoring": "components.metrics.scoring",
    "components.evaluate.significance": "components.metrics.significance",
    "components.export": "",
    "components.export.candidate": "components.steps.export.candidate",
    "components.export.component": "components.steps.export.component",
    "components.export.shortlisting": "components.steps.export.shortlisting",
    "components.gate": "",
    "components.gate.component": "components.steps.gate.component",
    "components.gate.verdict": "components.metrics.verdict",
    "components.ingest": "",
    "components.ingest.cleaned": "components.steps.ingest.cleaned",
    "components.ingest.component": "components.steps.ingest.component",
    "components.ingest.describe": "components.steps.ingest.describe",
    "components.ingest.dropped": "components.store.dropped",
    "components.ingest.inspection": "components.steps.ingest.inspection",
    "components.ingest.ledger": "components.store.ledger",
    "components.ingest.parse": "components.steps.ingest.parse",
    "components.ingest.select": "components.steps.ingest.select",
    "components.ingest.selection": "components.store.selection",
    "components.ingest.sieve": "components.steps.ingest.pair_filter",
    "components.ingest.work": "components.store.decisions",
    "components.learnt": "components.store.lineage",
    "components.plan": "",
    "components.plan.component": "components.steps.plan.component",
    "components.plan.glossary": "components.steps.plan.glossary",
    "components.plan.intake": "components.store.intake",
    "components.plan.planning": "components.steps.plan.planning",
    "components.plan.presets": "components.presets",
    "components.plan.survey": "components.store.inputs",
    "components.publish": "",
    "components.publish.component": "components.steps.publish.component",
    "components.publish.delivery": "components.store.delivery",
    "components.publish.folders": "components.store.version_folders",
    "components.publish.record": "components.steps.publish.record",
    "components.publish.versions": "components.store.versions",
    "components.records": "components.store.records",
    "components.report": "",
    "components.report.charts": "components.steps.report.charts",
    "components.report.component": "components.steps.report.component",
    "components.report.data_checks": "components.steps.report.data_checks",
    "components.report.details": "components.steps.report.details",
    "components.report.page": "components.steps.report.page",
    "components.report.sentences": "components.steps.report.sentences",
    "components.report.stored": "components.steps.report.stored",
    "components.tokenize": "",
    "components.tokenize.cache": "components.store.caches",
    "components.tokenize.component": "components.steps.tokenize.component",
    "components.tokenize.encode": "components.steps.tokenize.encode",
    "components.tokenize.masking": "components.corpus.masking",
    "components.tokenize.sample": "components.steps.tokenize.sample",
    "components.tokenize.shuffle": "components.steps.tokenize.shuffle",
    "components.tokenize.words": "components.steps.tokenize.words",
    "components.train": "",
    "components.train.child": "components.steps.train.child",
    "components.train.component": "components.steps.train.component",
    "components.train.curves": "components.steps.train.curves",
    "components.train.elsewhere": "components.steps.train.remote",
    "components.train.fit": "components.steps.train.fit",
    "components.train.job_folder": "components.steps.train.job_folder",
    "components.train.lessons": "components.steps.train.span_augmentation",
    "components.train.resuming": "components.steps.train.resuming",
    "components.train.shards": "components.steps.train.shards",
    "components.upkeep": "",
    "components.upkeep.ending": "components.steps.report.ending",
    "components.upkeep.erase": "components.store.erase",
    "components.upkeep.monitoring": "components.store.monitoring",
    "components.upkeep.prune": "components.store.prune",
    "components.vocabulary": "",
    "components.vocabulary.choose": "components.steps.vocabulary.choose",
    "components.vocabulary.component": "components.steps.vocabulary.component",
    "components.vocabulary.learn": "components.steps.vocabulary.learn",
    "components.workspace": "components.store.workspace",
}
RENAMED = {
    "components.cleaning.language": {"Seems": "components.corpus.cleaning.language:LanguageGuess"},
    "components.cleaning.signs": {"Signs": "components.corpus.cleaning.features:PairFeatures"},
    "components.corpus.formats.table": {
        name: f"components.corpus.formats.header:{name}" for name in ("HEADER_WITHIN", "find_header")
    },
    "components.corpus.languages": {
        name: f"serving.language_tags:{name}" for name in ("distance", "is_common", "language_of")
    },
    "components.corpus.locate": {"Trouble": "components.corpus.locate:InputProblem"},
    "components.embeddings.table": {"starting_table": "components.compatibility:starting_table"},
    "components.export.candidate": {"export_candidate": "components.compatibility:export_candidate"},
    "components.ingest.describe": {"signs_folder": "components.steps.ingest.describe:features_folder"},
    "components.ingest.parse": {"PAIRS_PER_PART": "components.corpus.split:PAIRS_PER_PART"},
    "components.ingest.select": {"LONGEST_PIECE": "components.corpus.cleaning.rules:LONGEST_PIECE"},
    "components.ingest.sieve": {"Sieve": "components.steps.ingest.pair_filter:PairFilter"},
    "components.ingest.work": {
        "Work": "components.compatibility:Work",
        "choose_work": "components.compatibility:choose_work",
        "must_improve": "components.compatibility:must_improve",
    },
    "components.learnt": {"Learnt": "components.store.lineage:Lineage"},
    "components.plan.intake": {"take_in": "components.store.intake:read_inputs"},
    "components.plan.planning": {"LARGEST_LOSS": "components.steps.plan.refusals:LARGEST_LOSS"},
    "components.plan.survey": {"Survey": "components.store.inputs:FileHashes"},
    "components.publish.versions": {
        "conclude": "components.store.versions:store_verdict",
        "settle": "components.store.commit:finish_commit",
    },
    "components.records": {
        "next_run": "components.compatibility:next_run",
        "last_finished": "components.compatibility:last_finished",
    },
    "components.tokenize.cache": {"vocabulary_digest": "components.compatibility:vocabulary_digest"},
    "components.tokenize.encode": {
        "Tokenized": "components.compatibility:Tokenized",
        "tokenize": "components.compatibility:tokenize",
        "training_tokens": "components.compatibility:training_tokens",
        "dev_tokens": "components.compatibility:dev_tokens",
    },
    "components.tokenize.sample": {"SCHEMA": "components.artifacts:SCHEMA"},
    "components.tokenize.words": {"encode_by_word": "components.compatibility:encode_by_word"},
    "components.train.fit": {"fit": "components.compatibility:fit"},
    "components.train.job_folder": {"write_job": "components.compatibility:write_job"},
    "components.train.lessons": {
        "Place": "components.steps.train.span_augmentation:Extent",
        **{name: f"components.steps.train.dictionary:{name}" for name in ("FEWEST_MEETINGS", "LOWEST_DICE")},
        "with_lessons": "components.compatibility:with_lessons",
    },
    "components.train.resuming": {
        "FIRST_PRESETS": "components.compatibility:FIRST_PRESETS",
        "training_key": "components.compatibility:training_key",
        "Checkpoints": "components.compatibility:checkpoints",
        "MOST_TIME_SPENT_SAVING": "model.training.checkpoint_file:MOST_TIME_SPENT_SAVING",
    },
    "components.train.shards": {"write_shards": "components.compatibility:write_shards"},
    "components.vocabulary.choose": {"choose_vocabulary": "components.compatibility:choose_vocabulary"},
}
MEMBERS = {
    "components.corpus.cleaning.alignment:misaligned_stretches": {"signs": "features"},
    "components.corpus.cleaning.rules:judge": {"signs": "features"},
    "components.store.inputs:Input": {"survey": "file_hashes", "is_surveyed": "has_file_hashes"},
    "components.store.selection:Selection": {"learnt": "lineage"},
    "components.store.workspace:Workspace": {"surveys": "file_hashes"},
}

# Stored forms.

FIRST_PRESETS = {
    "tiny": Preset(PRESETS["tiny"].shape, Recipe(4_000, 2_048, 3e-3, 300, 0.1), 6_000, 35, {"dropout": 0.2}),
    "small": Preset(PRESETS["small"].shape, Recipe(30_000, 4_096, 2e-3, 1_000, 0.3), 8_000, 60),
    "base": Preset(PRESETS["base"].shape, Recipe(100_000, 25_000, 7e-4, 4_000, 0.1), 32_000, 60),
    "big": Preset(PRESETS["big"].shape, Recipe(300_000, 25_000, 5e-4, 4_000, 0.3), 32_000, 60),
}


def earlier_presets(name: str) -> list[Preset]:
    """Returns the forms of a preset under which an unfinished training may have begun."""
    return [FIRST_PRESETS[name]] if name in FIRST_PRESETS else []


def rules_for(workspace: Any, earlier_inputs: Any, runs: Any) -> int | None:
    """Returns the earlier rules of choosing pairs while a training that began under them is unfinished.

    Its checkpoint or job folder is named after its recipe, which depends on how many pairs were chosen.
    """
    is_waiting = runs.numbers(["waiting"])[-1:] > runs.numbers(["published", "rejected"])[-1:]
    has_checkpoint = bool(today("serving.files:children")(workspace.checkpoints))
    return earlier_inputs.rules if earlier_inputs and (is_waiting or has_checkpoint) else None


def lines_of(rows_by_part: Iterable[int]) -> Any:
    """The earliest caches have no column of lines. Their files had a pair on every line."""
    import numpy as np

    return np.arange(sum(rows_by_part)) + 1


def earlier_features(folder: Any, languages: Any) -> dict[str, Any] | None:
    """Returns the pair features that the first release stored, if it did, filled up so that its rules result."""
    import numpy as np

    parts, stored = today("components.corpus:parts"), folder / f"signs-1-{languages.source}-{languages.target}"
    if not parts.is_complete(stored):
        return None
    features = today("components.corpus.cleaning.features:as_arrays")(parts.read_rows([stored], None))
    neither = np.zeros_like(features["is_prose"])
    return features | {"may_stay": neither[:, 0], "is_doubtful": neither, "part_seems": neither, "is_garbled": neither}


def weights_by_position(job: Any) -> str:
    """Returns the `weights` part of a fingerprint as earlier releases wrote it."""
    return json.dumps([[index, entry.weight] for index, entry in enumerate(job.data.train) if entry.weight != 1])


class PositionalWeights:
    """Reads fingerprints that give corpus weights by position in `data.train`, which does not say whose they are.

    The inputs of the earlier release's last run do say so. The first run after an upgrade stores what they say.
    """

    def __init__(self, workspace: Any, current: Any, last_record: Any, earlier_inputs: Any) -> None:
        self._workspace, self._current = workspace, current
        if last_record and (path := self._path(last_record.fingerprint)) and not path.exists():
            files = earlier_inputs.train if earlier_inputs else []
            if files and all(file.has_file_hashes(workspace) for file in files):
                earlier = today("components.store.inputs:weights_of_pairs")(files, workspace)
                today("components.tables:write_arrays")(path, vars(earlier))

    def weights_in(self, fingerprint: dict[str, str]) -> Any:
        """Returns the `PairWeights` that such a fingerprint stands for, or None if it is of today's form or unknown."""
        if not (path := self._path(fingerprint)):
            return None
        try:
            return type(self._current)(**today("components.tables:read_arrays")(path))
        except today("serving.files:DamagedFileError"):
            return self._current if fingerprint["weights"] == weights_by_position(self._workspace.job) else None

    def upgraded(self, fingerprint: dict[str, str], current: dict[str, str], pairs: Any) -> dict[str, str]:
        """Returns the fingerprint with today's `weights` part, if it gave each of these pairs today's weight."""
        weights = self.weights_in(fingerprint)
        is_same = weights is not None and (weights.of(pairs) == self._current.of(pairs)).all()
        return fingerprint | {"weights": current["weights"]} if is_same else fingerprint

    def _path(self, fingerprint: dict[str, str]) -> Any:
        if not (part := fingerprint.get("weights", "")).startswith("[["):
            return None
        return self._workspace.state / "earlier_weights" / f"{hashlib.sha256(part.encode()).hexdigest()[:16]}.npz"


# Functions and classes. Those that took a `Work` and a vocabulary now take a decision and a model or a tokenizer.


class Work(StrEnum):
    FRESH = "fresh"
    FINETUNE = "finetune"
    RETRAIN = "retrain"
    EXPORT = "export"


def choose_work(changed: Iterable[str], unlearnt: bool, arrived: bool, removed: bool) -> Work:
    if (changed := set(changed)) == {"decoding"}:
        return Work.EXPORT
    retrains = bool(changed & {"weights", "cleaning"})
    changes = today("components.store.decisions:Changes")(unlearnt or arrived, removed, retrains, changed)
    return Work(today("components.store.decisions:decide")(changes).work)


def must_improve(work: str, removed: bool) -> bool:
    return work == Work.FINETUNE or (work == Work.RETRAIN and not removed)


def _decision(work: str, removed: bool = False) -> Any:
    start = "new" if work in (Work.FRESH, Work.RETRAIN) else "served"
    train = {"export": "nothing", "finetune": "new_with_replay"}.get(work, "everything")
    require = "improvement" if must_improve(work, removed) else "no_regression"
    return today("components.store.decisions:Decision")(start, train, require, work == Work.FRESH)


def _tokenizer(vocabulary: Any) -> Any:
    """vocabulary: a SentencePiece model's bytes, or its processor."""
    content = vocabulary if isinstance(vocabulary, bytes) else vocabulary.serialized_model_proto()
    return today("model.tokenizer:Tokenizer").joint(content)


def _step(name: str) -> Callable:
    return today(f"components.steps.{name}")


def next_run(records: list) -> int:
    return records[-1].run + 1 if records else 1


def last_finished(records: list) -> Any:
    finished = today("components.store.records:FINISHED")
    return next((record for record in reversed(records) if record.status in finished), None)


def choose_vocabulary(plan: Any, selection: Any) -> bytes:
    return _step("vocabulary.choose:choose_tokenizer")(plan, selection).source.sentencepiece


def vocabulary_digest(vocabulary: bytes) -> str:
    return _tokenizer(vocabulary).digest


class Tokenized(NamedTuple):
    train: Any
    dev: Any
    too_long: int


def tokenize(plan: Any, selection: Any, vocabulary: bytes, pipeline: Any) -> Tokenized:
    train = today("pyarrow:concat_tables")(training_tokens(plan, selection, vocabulary, pipeline))
    return Tokenized(train, dev_tokens(plan, selection, vocabulary), len(selection.train) - len(train))


def training_tokens(plan: Any, selection: Any, vocabulary: bytes, pipeline: Any) -> Any:
    return _step("tokenize.encode:training_tokens")(plan, selection, _tokenizer(vocabulary), pipeline)


def dev_tokens(plan: Any, selection: Any, vocabulary: bytes) -> Any:
    return _step("tokenize.encode:dev_tokens")(plan, selection, _tokenizer(vocabulary))


def encode_by_word(texts: Any, processor: Any) -> Any:
    return _step("tokenize.words:encode_by_word")(texts, _tokenizer(processor).source)


def starting_table(job: Any, vocabulary: bytes, pairs: Any, held_out: Any) -> Any:
    return today("components.store.starting_table:starting_table")(job, _tokenizer(vocabulary), pairs, held_out)


def with_lessons(table: Any, processor: Any, seed: int) -> Any:
    return _step("train.span_augmentation:with_span_examples")(table, _tokenizer(processor), seed)


def write_shards(tables: Any, processor: Any, seed: int, folder: Any) -> Any:
    return _step("train.shards:write_shards")(tables, _tokenizer(processor), seed, folder)


def training_key(plan: Any, work: str, recipe: Recipe, vocabulary: bytes) -> str:
    return _step("train.resuming:training_key")(plan, _decision(work), recipe, _tokenizer(vocabulary))


def checkpoints(plan: Any, work: str, recipe: Recipe, vocabulary: bytes) -> Any:
    return _step("train.resuming:StoredCheckpoint")(plan, training_key(plan, work, recipe, vocabulary))


def write_job(plan: Any, work: str, shards: Any, dev: Any, vocabulary: bytes, start: Any, folder: Any) -> Any:
    model = today("model.bundle:ModelBundle")(plan.job.model.shape(), _tokenizer(vocabulary), start or {})
    return _step("train.job_folder:write_job")(plan, _decision(work), model, shards, dev, folder)


def fit(plan: Any, work: str, table: Any, dev: Any, vocabulary: bytes, embeddings: Any = None) -> Any:
    start = today("components.store.models:starting_model")(plan, _decision(work), _tokenizer(vocabulary), embeddings)
    tables = [table] if isinstance(table, today("pyarrow:Table")) else table
    trained, summary = _step("train.fit:train_model")(plan, _decision(work), start, tables, dev)
    return trained.weights, summary


def export_candidate(
    plan: Any, selection: Any, weights: Any, vocabulary: bytes, recipe: Any, path: Any, shortlist: Any = None
) -> None:
    model = today("model.bundle:ModelBundle")(plan.job.model.shape(), _tokenizer(vocabulary)).trained(weights, recipe)
    _step("export.candidate:write_candidate")(plan, selection, model, path, shortlist)


def _give_the_summary_its_work(module: Any) -> None:
    initialise = module.Summary.__init__

    def with_either(summary: Any, *arguments: Any, work: str | None = None, **keywords: Any) -> None:
        initialise(summary, *arguments, **keywords | ({"decision": work} if work else {}))
        if isinstance(summary.decision, str):
            object.__setattr__(summary, "decision", _decision(summary.decision, summary.removed_pairs > 0))

    module.Summary.__init__ = functools.wraps(initialise)(with_either)
    module.Summary.work = property(lambda summary: Work(summary.decision.work))


def _give_inputs_their_snapshot_folder(module: Any) -> None:
    module.Input.split_snapshot = lambda self, workspace: workspace.snapshots / self.digest


PATCHES = {
    "components.store.inputs": _give_inputs_their_snapshot_folder,
    "components.store.selection": _give_the_summary_its_work,
}
OLD_NAMES = OldNames(MOVED, RENAMED, MEMBERS, PATCHES)
