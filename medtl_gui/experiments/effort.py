"""The recipe keys that suit the data, the machine and the effort asked for."""

import math
from typing import Any, NamedTuple

from medtl_gui.experiments.recipe import Recipe
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.learning.compute import Compute

_LEAST_STEPS = 150  # a small cohort gets more epochs, until it has about this many steps
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 40
_USUAL_IMAGES = 2000
_EARLY_LAYERS = 4  # they see the most pixels, so cost the most, and need the least change


class _Level(NamedTuple):
    epochs: int  # for the usual number of training images
    image_size: int
    augmentation: str
    mixup: float = 0  # in colour, it cost more in a class of few patients than it gained in the others


_LEVELS = {  # for grey images, and for colour
    "low": (_Level(10, 160, "standard"), _Level(10, 160, "standard")),
    "normal": (_Level(22, 160, "standard", 0.4), _Level(14, 192, "strong")),
    "high": (_Level(36, 224, "standard", 0.4), _Level(32, 224, "strong")),
}
_ON_A_GPU = {"low": "normal", "normal": "high", "high": "high"}


def suited_recipe(recipe: Recipe, compute: Compute, training_images: int, colour: bool) -> Recipe:
    """Keys that the recipe sets stay as they are."""
    suited = suited_keys(recipe, compute, training_images, colour)
    return recipe.model_copy(update={key: suited[key] for key in suited.keys() - recipe.model_fields_set})


def suited_keys(recipe: Recipe, compute: Compute, training_images: int, colour: bool) -> dict[str, Any]:
    backbone = BACKBONES[recipe.backbone]
    suited: dict[str, Any] = {"image_size": backbone.image_size, "learning_rate": backbone.learning_rate}
    if recipe.augmentation == "302-fold":
        return suited
    if recipe.effort != "fixed" and recipe.epochs:
        suited |= _by_effort(recipe, compute, training_images, colour)
    needed = math.ceil(_LEAST_STEPS / math.ceil(training_images / recipe.batch_size))
    return suited | {"epochs": min(max(suited.get("epochs", recipe.epochs), needed), _MOST_EPOCHS)}


def _by_effort(recipe: Recipe, compute: Compute, training_images: int, colour: bool) -> dict[str, Any]:
    level = _LEVELS[recipe.effort if compute.on_cpu else _ON_A_GPU[recipe.effort]][colour]
    light = BACKBONES[recipe.backbone].light
    epochs = level.epochs / (1 if light else 3) * math.sqrt(_USUAL_IMAGES / training_images)
    suited = {
        "epochs": max(round(epochs), _FEWEST_EPOCHS),
        "crop": not colour,
        "sampling": "patients",
    }
    if light:
        suited |= {
            "image_size": level.image_size,
            "learning_rate": 1.5e-3,
            "augmentation": level.augmentation,
            "mixup": 0 if recipe.augmentation in ("none", "flips") else level.mixup,
        }
        suited["frozen_layers"] = 0 if recipe.rate_factors else _EARLY_LAYERS
    return suited
