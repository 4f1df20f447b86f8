"""The sections of the configuration that the steps own, and the whole of it as one job."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from model.settings import PRESETS, ModelSettings, TrainingSettings, bounded
from model.tokens import FIRST_TEXT
from serving.settings import DecodingSettings, Languages


@dataclass(frozen=True)
class CorpusEntry:
    """`path` is a file, glob, folder or URL. `source` and `target` are the two sides of aligned text."""

    path: str | None = None
    source: str | None = None
    target: str | None = None
    columns: tuple[int, int] | None = None
    encoding: str = "utf-8"
    weight: float = bounded(1.0, gt=0, le=100)

    def __post_init__(self) -> None:
        if (bool(self.path), bool(self.source), bool(self.target)) not in ((True, False, False), (False, True, True)):
            raise ValueError("give either `path`, or both `source` and `target`")
        if self.columns and (not self.path or min(self.columns) < 1 or self.columns[0] == self.columns[1]):
            raise ValueError("`columns` goes with `path`, and takes two different positions counted from 1")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"{self.encoding!r} is no encoding; write one such as utf-16 or gb18030") from None


@dataclass(frozen=True)
class DataSettings:
    train: tuple[CorpusEntry, ...] = field(metadata={"min_length": 1})
    dev: tuple[CorpusEntry, ...] = ()
    test: tuple[CorpusEntry, ...] = ()
    exclude: tuple[CorpusEntry, ...] = ()
    conflicts: Literal["both", "latest"] = "both"


@dataclass(frozen=True)
class VocabularySettings:
    size: int | None = bounded(None, ge=FIRST_TEXT + 26, le=500_000)


@dataclass(frozen=True)
class GateSettings:
    min_bleu: float | None = bounded(None, ge=0)
    tolerance: float = bounded(1.0, ge=0)
    significance: float = bounded(0.05, ge=0.005, le=0.5)
    require: Literal["improvement", "no_regression"] = "improvement"
    publish: Literal["automatic", "manual"] = "automatic"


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
    workspace: Path = Path("workspace")

    @property
    def vocabulary_ceiling(self) -> int:
        return self.vocabulary.size or PRESETS[self.model.preset].vocabulary_size
