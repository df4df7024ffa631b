"""The recipe keys that suit the data, the machine and the effort asked for."""

import math
from typing import Any

from medtl_gui.experiments.recipe import Recipe
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.learning.compute import Compute

_LEAST_STEPS = 150  # a small cohort gets more epochs, until it has about this many steps
_MOST_EPOCHS = 40


def suited_keys(recipe: Recipe, compute: Compute, training_images: int, colour: bool) -> dict[str, Any]:
    """Planning takes those that the recipe leaves unset."""
    backbone = BACKBONES[recipe.backbone]
    suited: dict[str, Any] = {"image_size": backbone.image_size, "learning_rate": backbone.learning_rate}
    if recipe.augmentation != "302-fold":
        needed = math.ceil(_LEAST_STEPS / math.ceil(training_images / recipe.batch_size))
        suited["epochs"] = min(max(recipe.epochs, needed), _MOST_EPOCHS)
    return suited
