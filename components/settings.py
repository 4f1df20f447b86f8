"""The sections of the configuration that the steps own, and the whole of it as one job."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, is_dataclass
from pathlib import PurePosixPath
from typing import Any, Literal, get_args

from model.errors import InputError
from model.settings import ModelSettings, TrainingSettings, bounded
from model.tokens import FIRST_TEXT
from model.training.recipes import PRESETS
from serving.settings import MAX_BEAM_SIZE, DecodingSettings, Languages, primary_language
from serving.urls import Sealed, Url, refuse_credentials, sealed

Synthesis = Literal["back_translate", "distil"]
LANGUAGE, WILDCARD = "{lang}", re.compile(r"(\*\*/|\*)")
_CREDENTIAL = re.compile("secret|password|token|connection_string|(?<!kms_)key")  # A KMS key is given by its name.


def _is_column(column: int | str) -> bool:
    return column >= 1 if isinstance(column, int) else bool(column.strip())


def _check_encoding(name: str) -> None:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"there is no encoding called {name!r}; write one such as utf-16 or gb18030") from None


@dataclass(frozen=True)
class CorpusEntry:
    """An entry under `data`.

    `path` is a file, glob, folder or URL. `source` and `target` are the files of two languages.
    """

    path: str | None = None
    source: str | None = None
    target: str | None = None
    columns: tuple[int | str, int | str] | None = None
    encoding: str = "utf-8"
    weight: float = bounded(1.0, gt=0, le=100)
    unapproved: bool = False

    def __post_init__(self) -> None:
        for key in ("path", "source", "target"):
            object.__setattr__(self, key, getattr(self, key) and sealed(getattr(self, key)))
        if self.columns:  # A position may be in quotes.
            numbered = (
                int(column) if isinstance(column, str) and column.isdecimal() else column for column in self.columns
            )
            object.__setattr__(self, "columns", tuple(numbered))
        if (bool(self.path), bool(self.source), bool(self.target)) not in ((True, False, False), (False, True, True)):
            raise ValueError("give either `path`, or both `source` and `target`")
        if self.columns and (not self.path or len({*self.columns}) < 2 or not all(map(_is_column, self.columns))):
            raise ValueError("`columns` goes with `path`, and takes two different names, or positions counted from 1")
        _check_encoding(self.encoding)


@dataclass(frozen=True)
class DataSettings:
    """The `data` section: the corpora to train, validate and test on, the pairs to exclude, and corrections."""

    train: tuple[CorpusEntry, ...]
    dev: tuple[CorpusEntry, ...] = ()
    test: tuple[CorpusEntry, ...] = ()
    exclude: tuple[CorpusEntry, ...] = ()
    conflicts: Literal["both", "latest"] = "both"
    settle_seconds: float = bounded(2.0, ge=0, le=3_600)
    corrections: tuple[CorpusEntry, ...] = ()
    other_targets: tuple[str, ...] = ()  # A file that is for one of these languages, and not for ours, is no fault.

    def __post_init__(self) -> None:
        for tag in self.other_targets:
            primary_language(tag)

    @property
    def entries(self) -> tuple[CorpusEntry, ...]:
        return (*self.train, *self.dev, *self.test, *self.exclude, *self.corrections)


@dataclass(frozen=True)
class MemorySettings:
    """The `memory` section: how the exported model uses the pairs of `data.train`, and how many it may hold."""

    exact: bool = False
    max_entries: int = bounded(2_000_000, ge=1)
    fuzzy: bool = False

    @property
    def kinds(self) -> list[str]:
        """The kinds of match that are on. With none, a memory holds only the corrections."""
        return [kind for kind in ("exact", "fuzzy") if getattr(self, kind)]


@dataclass(frozen=True)
class SynthesisSettings:
    """One way of making pairs: the second model, and the monolingual text that it translates."""

    model: str = field(metadata={"min_length": 1})  # A folder of ours, or whatever `model.pretrained` may be.
    text: tuple[str, ...] = ()
    encoding: str = "utf-8"
    weight: float = bounded(1.0, gt=0, le=100)
    beam_size: int = bounded(2, ge=1, le=MAX_BEAM_SIZE)
    prefix: str | None = field(default=None, metadata={"max_length": 200})

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", tuple(map(sealed, self.text)))
        _check_encoding(self.encoding)
        if not all(self.text):
            raise ValueError("`text` takes a file, glob, folder or URL, or a list of them, and none may be empty")


@dataclass(frozen=True)
class SyntheticSettings:
    """The `synthetic` section: pairs that a reverse model or a teacher makes from text without a translation."""

    back_translate: SynthesisSettings | None = None
    distil: SynthesisSettings | None = None

    def __post_init__(self) -> None:
        if self.back_translate and not self.back_translate.text:
            raise ValueError("back_translate needs `text`, the files of text in the target language")

    @property
    def kinds(self) -> dict[Synthesis, SynthesisSettings]:
        """The settings of each kind that is on."""
        return {kind: settings for kind in get_args(Synthesis) if (settings := getattr(self, kind))}


@dataclass(frozen=True)
class SyncedFiles:
    """An entry of `sync.files`. Each wildcard of the target stands for what the source's has matched."""

    source: str = field(metadata={"min_length": 1})
    target: str = field(metadata={"min_length": 1})
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        _check_encoding(self.encoding)
        for side in ("source", "target"):
            object.__setattr__(self, side, re.sub(r"\*\*(?!/)", "**/*", getattr(self, side)))
        if WILDCARD.findall(self.source) != WILDCARD.findall(self.target):
            raise ValueError("give `target` the same wildcards as `source`, in the same order")
        if LANGUAGE not in self.target and self.target != self.source:
            raise ValueError(f"`target` needs {LANGUAGE} where its name has the language")
        if any(os.path.isabs(path) or "://" in path for path in (self.source, self.target)):
            raise ValueError("these paths are relative to the configuration, since the lock is shared")


@dataclass(frozen=True)
class SyncSettings:
    """The `sync` section: a repository's locale files, and the keys whose source is always copied."""

    files: tuple[SyncedFiles, ...] = ()
    copy: tuple[str, ...] = ()
    folder: str = ""  # Where the paths start and the lock lies. The configuration's own is filled in.


@dataclass(frozen=True)
class CleaningSettings:
    """The `cleaning` section: which rules drop training pairs, and their limits."""

    min_characters: int = bounded(1, ge=1)
    max_characters: int | None = bounded(None, ge=1)
    misaligned: bool = True
    untranslated: bool = True
    wrong_language: bool = True
    length_ratio: bool = True
    max_ratio: float = bounded(3.0, gt=1)
    placeholders: bool = True
    duplicate: bool = True
    held_out: Literal["source", "either"] = "source"
    garbled: bool = True
    max_unchanged: float = bounded(0.4, ge=0, le=1)
    doubtful: bool = True  # New pairs that seem to be no translations are held for review.


@dataclass(frozen=True)
class BeamSettings:
    """The `beam` section: the runner of Ingest, Synthesize and Tokenize, and its options."""

    runner: Literal["embedded", "flink", "spark", "dataflow"] = "embedded"
    parallelism: int | None = bounded(None, ge=1, le=10_000)
    options: dict[str, bool | int | float | str | list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        secrets = {name: value for name, value in self.options.items() if _CREDENTIAL.search(name)}
        hidden = {name: Sealed.of(value, name) for name, value in secrets.items() if isinstance(value, str)}
        object.__setattr__(self, "options", self.options | hidden)
        if wrong := [name for name in self.options if not re.fullmatch(r"\w+", name)]:
            raise ValueError(f"write the option {wrong[0]} without dashes, as in flink_master")
        if self.runner == "dataflow" and "sdk_container_image" not in self.options:
            raise ValueError("Dataflow's workers need options.sdk_container_image, an image that has transloom")


@dataclass(frozen=True)
class VocabularySettings:
    size: int | None = bounded(None, ge=FIRST_TEXT + 26, le=500_000)


@dataclass(frozen=True)
class EmbeddingSettings:
    """The `embeddings` section: where the starting embedding table comes from, and whether it is trained."""

    file: str | None = None
    cbow: bool | None = None  # Without it, Train decides by the size of the corpus.
    monolingual: tuple[str, ...] = ()
    trainable: bool = True

    def __post_init__(self) -> None:
        if self.file and self.cbow:
            raise ValueError("give either `file` or `cbow`")
        if self.monolingual and not self.cbow:
            raise ValueError("`monolingual` text is for CBOW, so set `cbow: true` too")

    @property
    def are_pretrained(self) -> bool:
        return bool(self.file or self.cbow)


@dataclass(frozen=True)
class GateSettings:
    """The `gate` section: what a candidate must achieve to be published."""

    min_bleu: float | None = bounded(None, ge=0)
    tolerance: float = bounded(1.0, ge=0)
    significance: float = bounded(0.05, ge=0.005, le=0.5)
    require: Literal["improvement", "no_regression"] = "improvement"
    publish: Literal["automatic", "manual"] = "automatic"


@dataclass(frozen=True)
class PublishSettings:
    """The `publish` section: where versions are copied to, and which server must then answer."""

    to: str | None = None
    verify_url: str | None = None
    verify_seconds: float = bounded(120.0, gt=0, le=86_400)

    def __post_init__(self) -> None:
        object.__setattr__(self, "verify_url", self.verify_url and Url.parse(self.verify_url))
        if self.verify_url and not re.match("https?://.+/v1/models/.", self.verify_url):
            raise ValueError("verify_url is a model's URL, such as http://127.0.0.1:8501/v1/models/NAME")


@dataclass(frozen=True)
class KeepSettings:
    """The `keep` section: how many versions, and how many runs' files, pruning leaves."""

    versions: int = bounded(5, ge=1)
    runs: int = bounded(5, ge=1)


@dataclass(frozen=True)
class NotifySettings:
    webhook: str | None = None

    def __post_init__(self) -> None:
        if self.webhook and not self.webhook.startswith(("http://", "https://", "$")):
            raise ValueError("webhook is a URL, or $VARIABLE for one in the environment")
        object.__setattr__(self, "webhook", self.webhook and Url.parse(self.webhook, hides_path=True))


@dataclass(frozen=True)
class MySqlSettings:
    host: str
    database: str
    user: str
    port: int = bounded(3306, ge=1, le=65_535)
    password_variable: str = "TRANSLOOM_MYSQL_PASSWORD"  # Not the password itself: every run stores the configuration.


@dataclass(frozen=True)
class MetadataSettings:
    mysql: MySqlSettings | None = None


@dataclass(frozen=True)
class Job:
    """A whole configuration, with absolute paths."""

    name: str = field(metadata={"pattern": r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$"})
    languages: Languages
    data: DataSettings
    vocabulary: VocabularySettings = field(default_factory=VocabularySettings)
    model: ModelSettings = field(default_factory=ModelSettings)
    training: TrainingSettings = field(default_factory=TrainingSettings)
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    gate: GateSettings = field(default_factory=GateSettings)
    publish: PublishSettings = field(default_factory=PublishSettings)
    keep: KeepSettings = field(default_factory=KeepSettings)
    notify: NotifySettings = field(default_factory=NotifySettings)
    metadata: MetadataSettings = field(default_factory=MetadataSettings)
    workspace: str = field(default="workspace", metadata={"min_length": 1})
    embeddings: EmbeddingSettings = field(default_factory=EmbeddingSettings)
    cleaning: CleaningSettings = field(default_factory=CleaningSettings)
    beam: BeamSettings = field(default_factory=BeamSettings)
    memory: MemorySettings = field(default_factory=MemorySettings)
    synthetic: SyntheticSettings = field(default_factory=SyntheticSettings)
    sync: SyncSettings = field(default_factory=SyncSettings)

    def __post_init__(self) -> None:
        for key, text in texts_in(self):  # So a setting that does not seal its URLs cannot hold a secret at all.
            try:
                if not isinstance(text, Sealed) and key != "decoding.protect_patterns":
                    refuse_credentials(text)
            except InputError as error:
                raise ValueError(f"{key}: {str(error).removesuffix('.')}") from None
        if self.publish.to and PurePosixPath(self.publish.to).is_relative_to(self.workspace):
            raise ValueError("publish.to lies inside the workspace; give a place outside it")

    @property
    def vocabulary_ceiling(self) -> int:
        return self.vocabulary.size or PRESETS[self.model.preset].vocabulary_size

    def languages_for(self, kind: Synthesis) -> Languages:
        """Returns the direction in which the second model of that kind translates."""
        return self.languages if kind == "distil" else Languages(self.languages.target, self.languages.source)

    @property
    def needs_pairs(self) -> bool:
        """Whether there would be no model without pairs in `data.train`."""
        return not self.model.pretrained and not (self.synthetic.distil and self.synthetic.distil.text)

    @property
    def has_memory(self) -> bool:
        return bool(self.memory.kinds or self.data.corrections or self.sync.files)


def texts_in(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yields every text in a job or a section of one, with its dotted key."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list | tuple):
        for member in value:
            yield from texts_in(member, key)
    elif isinstance(value, dict) or is_dataclass(value):
        for name, member in (value if isinstance(value, dict) else vars(value)).items():
            yield from texts_in(member, f"{key}.{name}".removeprefix("."))
