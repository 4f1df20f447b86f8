"""The `model` and `training` sections of the configuration, and the presets that fill them in."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

Norm = Literal["pre", "post"]


def bounded(default: Any, **bounds: float) -> Any:
    """A field whose bounds (`ge`, `gt`, `le`, `lt`) are checked when a configuration is loaded."""
    return field(default=default, metadata={**bounds, "strict": True})  # Or `true` would pass for 1.


@dataclass(frozen=True)
class Shape:
    """All that is needed to build a model, apart from its vocabulary."""

    encoder_layers: int
    decoder_layers: int
    width: int
    feed_forward: int
    heads: int
    norm: Norm = "pre"

    def __post_init__(self) -> None:
        if self.width % self.heads or self.width % 2:
            raise ValueError(f"width ({self.width}) must be even and a multiple of heads ({self.heads})")


@dataclass(frozen=True)
class Recipe:
    """All that one training needs to know."""

    steps: int
    batch_tokens: int
    learning_rate: float
    warmup_steps: int
    dropout: float
    label_smoothing: float = 0.1
    seed: int = 1
    patience: int | None = None  # Stop after this many checks without a lower dev loss.


@dataclass(frozen=True)
class Preset:
    shape: Shape
    recipe: Recipe  # Its steps are a ceiling, reached on a large corpus.
    vocabulary_size: int
    epochs: int
    when_repeating: dict[str, Any] = field(default_factory=dict)  # Against overfitting, past MANY_PASSES.


PRESETS = {
    "tiny": Preset(Shape(2, 2, 128, 512, 4), Recipe(4_000, 2_048, 3e-3, 300, 0.1), 6_000, 35, {"dropout": 0.2}),
    "small": Preset(Shape(4, 4, 256, 1_024, 4), Recipe(30_000, 4_096, 2e-3, 1_000, 0.3), 8_000, epochs=60),
    # The paper's peak rate is (width * warmup_steps) ** -0.5.
    "base": Preset(Shape(6, 6, 512, 2_048, 8), Recipe(100_000, 25_000, 7e-4, 4_000, 0.1), 32_000, epochs=60),
    "big": Preset(Shape(6, 6, 1_024, 4_096, 16), Recipe(300_000, 25_000, 5e-4, 4_000, 0.3), 32_000, epochs=60),
}
FEWEST_DEFAULT_STEPS = 300
MANY_PASSES = 25


def _overrides(section: Any, of: Any) -> dict[str, Any]:
    return {key: value for key, value in asdict(section).items() if value is not None and hasattr(of, key)}


@dataclass(frozen=True)
class ModelSettings:
    """A preset, and the fields of it that the user overrides."""

    preset: Literal["tiny", "small", "base", "big"] = "tiny"
    layers: int | None = bounded(None, ge=1, le=64)
    encoder_layers: int | None = bounded(None, ge=1, le=64)
    decoder_layers: int | None = bounded(None, ge=1, le=64)
    width: int | None = bounded(None, ge=2, le=8_192)
    feed_forward: int | None = bounded(None, ge=1, le=65_536)
    heads: int | None = bounded(None, ge=1)
    norm: Norm | None = None
    max_length: int = bounded(256, ge=8, le=1_024)

    def __post_init__(self) -> None:
        self.shape()  # Fails on an impossible one.

    def shape(self) -> Shape:
        shape = PRESETS[self.preset].shape
        if self.layers:
            shape = replace(shape, encoder_layers=self.layers, decoder_layers=self.layers)
        return replace(shape, **_overrides(self, shape))


@dataclass(frozen=True)
class TrainingSettings:
    """The fields of the preset's recipe that the user overrides."""

    steps: int | None = bounded(None, ge=1)
    finetune_steps: int | None = bounded(None, ge=1)
    batch_tokens: int | None = bounded(None, ge=16)
    learning_rate: float | None = bounded(None, gt=0, le=1)
    warmup_steps: int | None = bounded(None, ge=1)
    dropout: float | None = bounded(None, ge=0, lt=1)
    label_smoothing: float | None = bounded(None, ge=0, lt=1)
    seed: int = bounded(1, ge=0, lt=2**31)
    checkpoint_seconds: float = bounded(60.0, ge=0)

    def recipe(self, preset: Preset, target_tokens: int) -> Recipe:
        """The recipe for a corpus with that many target tokens."""
        batch_tokens = self.batch_tokens or preset.recipe.batch_tokens
        steps_for_corpus = max(math.ceil(preset.epochs * target_tokens / batch_tokens), FEWEST_DEFAULT_STEPS)
        steps = self.steps or min(steps_for_corpus, preset.recipe.steps)
        warmup_steps = min(preset.recipe.warmup_steps, math.ceil(steps / 4))
        recipe = replace(preset.recipe, steps=steps, warmup_steps=warmup_steps)
        if steps * batch_tokens > MANY_PASSES * target_tokens:
            recipe = replace(recipe, **preset.when_repeating)
        return replace(recipe, **_overrides(self, recipe))
