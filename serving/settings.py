"""The `languages` and `decoding` sections of the configuration."""

from dataclasses import dataclass

import langcodes

from model.settings import bounded

MAX_BEAM_SIZE = 32
_WRITTEN_WITHOUT_SPACES = {"zh", "yue", "ja", "th", "lo", "km", "my"}


def primary_language(tag: str) -> str:
    """`zh` for `zh_CN`, `zh-Hans`, `zho` or `cmn`."""
    if not langcodes.tag_is_valid(tag):
        raise ValueError(f"{tag!r} is not a language tag; write one such as en, de or zh-CN")
    return langcodes.Language.get(tag).prefer_macrolanguage().language or tag


@dataclass(frozen=True)
class Languages:
    source: str
    target: str

    def __post_init__(self) -> None:
        for tag in (self.source, self.target):
            primary_language(tag)

    @property
    def target_separator(self) -> str:
        return "" if primary_language(self.target) in _WRITTEN_WITHOUT_SPACES else " "


@dataclass(frozen=True)
class DecodingSettings:
    beam_size: int = bounded(5, ge=1, le=MAX_BEAM_SIZE)
    length_penalty: float = bounded(1.0, ge=0, le=5)
