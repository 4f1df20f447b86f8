"""The `model` and `training` sections of the configuration, and the presets that fill them in."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

Norm = Literal["pre", "post"]
Positions = Literal["sinusoidal", "learned"]
PresetName = Literal["tiny", "small", "base", "big"]
Backend = Literal["tensorflow", "jax"]
DeviceKind = Literal["cpu", "gpu", "tpu"]
Precision = Literal["float32", "mixed_bfloat16", "mixed_float16"]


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
    positions: Positions = "sinusoidal"

    def __post_init__(self) -> None:
        if self.width % self.heads or self.width % 2:
            raise ValueError(f"width ({self.width}) must be even and a multiple of heads ({self.heads})")

    def training_flops(self, vocabulary_size: int, source_per_target: float = 1.0) -> float:
        """Per target token, forward and backward, in the products with weights. Attention adds about 1%."""
        attention, feed_forward = 4 * self.width**2, 2 * self.width * self.feed_forward
        per_source = self.encoder_layers * (attention + feed_forward) + self.decoder_layers * attention / 2
        per_target = self.decoder_layers * (1.5 * attention + feed_forward) + self.width * vocabulary_size
        return 6 * (source_per_target * per_source + per_target)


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
    patience: int | None = None  # Stop after this many checks without progress on the dev sets.
    rdrop: float = 0.0
    clip_norm: float = 0.0  # 0 for none.
    minutes: float | None = None
    frozen_embeddings: bool = False


@dataclass(frozen=True)
class Hardware:
    """Where and how a training runs. None of it changes what is learnt, beyond rounding and the order of pairs."""

    backend: Backend = "tensorflow"
    device: DeviceKind | Literal["auto"] = "auto"
    precision: Precision | Literal["auto"] = "auto"
    device_tokens: int | None = None


@dataclass(frozen=True)
class Preset:
    shape: Shape
    recipe: Recipe  # Its steps are a ceiling, reached on a large corpus.
    vocabulary_size: int
    epochs: int
    when_repeating: dict[str, Any] = field(default_factory=dict)  # Against overfitting, past MANY_PASSES.
    smallest_batch: int | None = None  # A small corpus gets smaller batches, down to this, and so enough updates.


_STEADY: dict[str, Any] = {"patience": 4, "clip_norm": 1.0}
_REGULARISED = {"dropout": 0.3, "rdrop": 5.0}
PRESETS = {
    "tiny": Preset(
        Shape(2, 2, 128, 512, 4), Recipe(4_000, 2_048, 3e-3, 300, 0.1, **_STEADY), 6_000, 35, {"dropout": 0.2}
    ),
    "small": Preset(
        Shape(4, 4, 256, 1_024, 4), Recipe(30_000, 4_096, 2e-3, 1_000, 0.1, **_STEADY), 8_000, 120, _REGULARISED
    ),
    # The paper's peak rate is (width * warmup_steps) ** -0.5.
    "base": Preset(
        Shape(6, 6, 512, 2_048, 8),
        Recipe(100_000, 25_000, 7e-4, 4_000, 0.1, **_STEADY),
        32_000,
        60,
        _REGULARISED,
        4_096,
    ),
    "big": Preset(
        Shape(6, 6, 1_024, 4_096, 16),
        Recipe(300_000, 25_000, 5e-4, 4_000, 0.3, **_STEADY),
        32_000,
        60,
        _REGULARISED,
        4_096,
    ),
}
ENOUGH_UPDATES = 30_000
ENDLESS = 10**8  # Steps, when only the time counts.
FEWEST_DEFAULT_STEPS = 300
MANY_PASSES = 25


def _overrides(section: Any, of: Any) -> dict[str, Any]:
    return {key: value for key, value in asdict(section).items() if value is not None and hasattr(of, key)}


@dataclass(frozen=True)
class ModelSettings:
    """A preset, and the fields of it that the user overrides."""

    preset: PresetName = "tiny"
    layers: int | None = bounded(None, ge=1, le=64)
    encoder_layers: int | None = bounded(None, ge=1, le=64)
    decoder_layers: int | None = bounded(None, ge=1, le=64)
    width: int | None = bounded(None, ge=2, le=8_192)
    feed_forward: int | None = bounded(None, ge=1, le=65_536)
    heads: int | None = bounded(None, ge=1)
    norm: Norm | None = None
    max_length: int = bounded(256, ge=8, le=1_024)
    positions: Positions | None = None
    choose_preset: bool = False  # A configuration without `preset` sets this, and Plan then fills that in.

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
    rdrop: float | None = bounded(None, ge=0, le=100)
    clip_norm: float | None = bounded(None, ge=0)
    patience: int | None = bounded(None, ge=1)
    minutes: float | None = bounded(None, gt=0, le=1e6)
    backend: Backend = "tensorflow"
    device: DeviceKind | Literal["auto"] = "auto"
    precision: Precision | Literal["auto"] = "auto"
    device_tokens: int | None = bounded(None, ge=16)
    job_folder: str | None = None

    def hardware(self) -> Hardware:
        return Hardware(self.backend, self.device, self.precision, self.device_tokens)

    def recipe(self, preset: Preset, target_tokens: int, tokens_per_second: float = math.inf) -> Recipe:
        """The recipe for a corpus with that many target tokens. tokens_per_second: a guess, for a time budget."""
        largest = preset.recipe.batch_tokens
        fitting = min(max(preset.epochs * target_tokens // ENOUGH_UPDATES, preset.smallest_batch or largest), largest)
        batch_tokens = self.batch_tokens or fitting
        steps_for_corpus = max(math.ceil(preset.epochs * target_tokens / batch_tokens), FEWEST_DEFAULT_STEPS)
        steps = self.steps or (ENDLESS if self.minutes else min(steps_for_corpus, preset.recipe.steps))
        likely_steps = min(steps, 60 * (self.minutes or math.inf) * tokens_per_second / batch_tokens)
        warmup_steps = min(preset.recipe.warmup_steps, math.ceil(likely_steps / 4))
        recipe = replace(preset.recipe, steps=steps, batch_tokens=batch_tokens, warmup_steps=warmup_steps)
        if likely_steps * batch_tokens > MANY_PASSES * target_tokens:
            recipe = replace(recipe, **preset.when_repeating)
        return replace(recipe, **_overrides(self, recipe))
