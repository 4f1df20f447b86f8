"""The `languages` and `decoding` sections of the configuration, and the embedded server's settings."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import langcodes

from model.settings import bounded
from serving.text import code_tokens, number_formats, patterns
from serving.urls import sealed

MAX_BEAM_SIZE = 32
SHORT_SENTENCE = 14  # The most pieces that `short_beam_size` is for, with those of a fuzzy match that the model reads.
MAX_TEXT_BYTES = 100_000
MAX_ATTENTION_TOKENS = 256
CAPITALISES_NOUNS = ("de", "lb")
_NO_SPACE_BETWEEN_SENTENCES = {"zh", "yue", "ja"}

type MemoryUse = Literal["none", "exact", "fuzzy"]


@functools.lru_cache(256)
def primary_language(tag: str) -> str:
    """Returns a tag's primary language, such as `zh` for `zh_CN`, `zh-Hans`, `zho` or `cmn`."""
    if not langcodes.tag_is_valid(tag):
        raise ValueError(f"{tag!r} is not a language tag; write one such as en, de or zh-CN")
    return langcodes.Language.get(tag).prefer_macrolanguage().language or tag


@dataclass(frozen=True)
class Languages:
    """The language tags of the source and the target."""

    source: str
    target: str

    def __post_init__(self) -> None:
        for tag in (self.source, self.target):
            primary_language(tag)

    @property
    def target_separator(self) -> str:
        return "" if primary_language(self.target) in _NO_SPACE_BETWEEN_SENTENCES else " "


@dataclass(frozen=True)
class DecodingSettings:
    """How the exported model searches, and which spans of the text it protects."""

    beam_size: int = bounded(5, ge=1, le=MAX_BEAM_SIZE)
    length_penalty: float = bounded(1.0, ge=0, le=5)
    max_output_length: int | None = bounded(None, ge=2, le=2_048)
    protect_numbers: bool = False
    protect_patterns: tuple[str, ...] = ()
    glossary: str | None = None
    shortlist: bool = True
    engine: Literal["graph", "ctranslate2"] = "graph"
    quantization: Literal["int8", "float32"] = "int8"  # Of CTranslate2's weights.
    short_beam_size: int | None = bounded(None, ge=1, le=MAX_BEAM_SIZE)

    def __post_init__(self) -> None:
        object.__setattr__(self, "glossary", self.glossary and sealed(self.glossary))
        together = [patterns.protected(own=self.protect_patterns)] if self.protect_patterns else []
        for pattern in (*self.protect_patterns, *together):
            try:
                matches_nothing = patterns.compiled(pattern).fullmatch("")
            except ValueError as error:
                raise ValueError(f"protect_patterns takes RE2, which has no look-around: {error}") from None
            if matches_nothing or r"\C" in pattern:
                raise ValueError(f"{pattern} in protect_patterns must match at least one whole character")

    @property
    def span_pattern(self) -> str:
        """The RE2 pattern that tells twins in stored keys, on which the splits depend."""
        return patterns.protected(self.protect_numbers, self.protect_patterns, long_numbers=True)

    def served_pattern(self, languages: Languages) -> str:
        """Returns the pattern of the protected spans, which is `span_pattern` with each quantity whole."""
        return number_formats.with_whole_numbers(self.span_pattern, languages.source, self.protect_patterns)

    def hidden_pattern(self, languages: Languages) -> str:
        """Returns the pattern of all that a model is never shown, which is `served_pattern` with the code tokens."""
        code = code_tokens.pattern_for(primary_language(languages.source))
        spans = patterns.protected(self.protect_numbers, self.protect_patterns, True, code)
        return number_formats.with_whole_numbers(spans, languages.source, self.protect_patterns)


@dataclass(frozen=True)
class ServerSettings:
    """The settings of the embedded server."""

    poll_seconds: float = 1  # With 0, it looks for versions only once.
    config_poll_seconds: float = 0
    timeout_ms: int = 300_000
    cors: bool = False
    batch_rows: int = 64
    max_queue: int = 512
    metrics_path: str = "/monitoring/prometheus/metrics"
    playground: bool = True
    api_key_file: Path | None = None
    no_keys: bool = False  # It may go without keys beyond loopback, and answers under any name.
    access_log: bool = False
    corrections: bool = False  # Whether it takes them. It serves the stored ones either way.
    opus_cat: bool = False  # Its plugins cannot send a key.
