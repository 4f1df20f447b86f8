"""The recipe for training a pretrained model on a team's pairs. docs/pretrained.md gives the reasons for it."""

import math
from dataclasses import replace

import numpy as np

from model.settings import TrainingSettings
from model.training.recipes import Recipe
from model.weights import Weights

PASSES = 4
BATCH_TOKENS = 512
LARGEST_BATCH_TOKENS = 8_192
FEWEST_STEPS = 20
ENOUGH_STEPS = 5_000  # A larger corpus gets larger batches, and then fewer passes.
WARMUP_STEPS = 60
# Adam moves each weight by about the learning rate, and T5's weights are ten times the size of Marian's.
RATE_PER_WEIGHT_SIZE = 0.002
PULL_BACK = 0.2
NEW_SHARE = 0.5  # Of the tokens of a later training. The rest replays earlier pairs.


def adaptation_recipe(
    settings: TrainingSettings, weights: Weights, new_tokens: float, old_tokens: float = 0.0
) -> tuple[Recipe, float]:
    """Returns the recipe, and the share of its target tokens that comes from new pairs.

    old_tokens: those of the pairs that the weights have learnt already.
    """
    new_share = max(NEW_SHARE, new_tokens / (new_tokens + old_tokens))
    tokens = PASSES * new_tokens / new_share
    batch_tokens = settings.batch_tokens or int(np.clip(tokens / ENOUGH_STEPS, BATCH_TOKENS, LARGEST_BATCH_TOKENS))
    given_steps = settings.finetune_steps if old_tokens else settings.steps
    steps = given_steps or int(np.clip(math.ceil(tokens / batch_tokens), FEWEST_STEPS, ENOUGH_STEPS))
    sizes = [np.sqrt(np.mean(np.square(array))) for name, array in weights.items() if name.endswith("/kernel")]
    recipe = Recipe(
        steps=steps,
        batch_tokens=batch_tokens,
        learning_rate=float(f"{RATE_PER_WEIGHT_SIZE * np.median(sizes):.2g}"),
        warmup_steps=min(WARMUP_STEPS, math.ceil(steps / 4)),
        dropout=0.0,
        label_smoothing=0.0,
        patience=4,
        clip_norm=1.0,
        frozen_embeddings=True,
        pull_back=PULL_BACK,
    )
    return replace(settings.applied_to(recipe), steps=steps), new_share
