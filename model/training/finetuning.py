"""Chooses the steps and learning rate for fine-tuning the served weights, and how much old data to replay."""

import math
from dataclasses import replace

import numpy as np

from model.settings import TrainingSettings
from model.training.recipes import Preset, Recipe

PASSES_OVER_NEW = 15
LARGEST_NEW_SHARE = 0.5
FEWEST_STEPS = 100
PATIENCE = 3


def finetuning_recipe(
    settings: TrainingSettings, preset: Preset, new_tokens: float, old_tokens: float
) -> tuple[Recipe, float]:
    """Returns the recipe, and the share of its target tokens that comes from new pairs."""
    whole = replace(settings, minutes=None).recipe(preset, math.ceil(new_tokens + old_tokens))
    wanted_tokens = PASSES_OVER_NEW * new_tokens
    steps_for_new = max(math.ceil(wanted_tokens / LARGEST_NEW_SHARE / whole.batch_tokens), FEWEST_STEPS)
    steps = settings.finetune_steps or min(steps_for_new, math.ceil(0.75 * whole.steps))

    # Neither a small set of new pairs nor a small earlier corpus is repeated until it is memorised.
    all_tokens = steps * whole.batch_tokens
    natural_share = new_tokens / (new_tokens + old_tokens)
    share = min(max(wanted_tokens / all_tokens, natural_share), LARGEST_NEW_SHARE)
    share = max(share, min(1 - preset.epochs * old_tokens / all_tokens, natural_share))

    # The smaller the share of new data, the lower the learning rate.
    learning_rate = whole.learning_rate * (0.2 + 0.6 * math.sqrt(natural_share))
    warmup_steps = min(whole.warmup_steps, math.ceil(steps / 10))
    recipe = replace(whole, steps=steps, learning_rate=learning_rate, warmup_steps=warmup_steps)
    return replace(recipe, patience=settings.patience or PATIENCE, minutes=settings.minutes), share


def replay_weights(is_new: np.ndarray, new_tokens: float, old_tokens: float, new_share: float) -> np.ndarray:
    """Returns the sampling weights [pairs] that give the new pairs `new_share` of a pass. is_new: bool [pairs]."""
    all_tokens = new_tokens + old_tokens
    of_new = new_share * all_tokens / new_tokens if new_tokens else 0
    of_old = (1 - new_share) * all_tokens / old_tokens if old_tokens else 0
    return np.where(is_new, of_new, of_old)
