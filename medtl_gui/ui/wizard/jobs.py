"""What the Train tab does off the GUI thread. Each job imports its libraries there too."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QImage

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import unused_path
from medtl_gui.base.paths import user_path
from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.cohort import AuditedCohort
from medtl_gui.models.names import model_name
from medtl_gui.ui.importing import preload_torch
from medtl_gui.ui.widgets import to_image

if TYPE_CHECKING:
    from medtl_gui.cohorts.options import CohortOptions
    from medtl_gui.experiments.planning import Plan
    from medtl_gui.experiments.recipe import Recipe
    from medtl_gui.experiments.timing import Timing
    from medtl_gui.experiments.unfinished import UnfinishedRun


_TORCH_IN_USE = threading.Lock()  # a speed trial beside a training would take its random numbers


@dataclass(frozen=True)
class Offer:
    asked: "Recipe"
    plan: "Plan"
    timing: "Timing"
    lines: dict[str, str]


@dataclass(frozen=True)
class Proposal:
    offer: Offer | None = None
    folder: Path | None = None
    problem: str = ""
    usable_setting: str = ""  # a way past the problem


@dataclass(frozen=True)
class Trained:
    folder: Path
    model: Path
    example: Path | None = None


def find_devices(_progress: Progress) -> dict[str, str]:
    preload_torch()
    from medtl_gui.learning.compute import available_devices

    return available_devices()


def preview_augmentation(
    cohort: AuditedCohort, recipe: "Recipe", draw: int, progress: Progress
) -> list[tuple[str, QImage]]:
    preload_torch()
    import numpy as np
    import torch

    from medtl_gui.experiments.effort import suited_recipe
    from medtl_gui.experiments.pictures import load_pictures
    from medtl_gui.imaging.preprocessing import Preparation
    from medtl_gui.learning.augmentation import as_batch, augment
    from medtl_gui.learning.compute import choose_compute
    from medtl_gui.learning.variants import examples_of

    recipe = suited_recipe(recipe, choose_compute(), len(cohort.samples), cohort.colour)
    random = np.random.default_rng(draw)
    sample = cohort.samples[random.integers(len(cohort.samples))]
    picture = load_pictures([sample], recipe.part(Preparation), progress)
    captions, variants = examples_of(recipe.augmentation, recipe.image_size, picture.shape[3] == 3, random)
    batch = augment(as_batch(picture.repeat(len(variants), axis=0)), variants, torch.Generator())
    return list(
        zip(captions, map(to_image, (batch * 255).round().byte().permute(0, 2, 3, 1).numpy()), strict=True)
    )


def propose(
    cohort: AuditedCohort,
    recipe: "Recipe",
    progress: Progress,
    *,
    scheduler: str = "",
    like: "Plan | None" = None,
    timing: "Timing | None" = None,
) -> Proposal:
    preload_torch()
    from medtl_gui.experiments.plan_text import describe_plan
    from medtl_gui.experiments.planning import plan_experiment
    from medtl_gui.experiments.timing import measure_timing
    from medtl_gui.learning.backbones import MissingLayers

    try:
        plan = plan_experiment(cohort, recipe, progress, scheduler=scheduler, like=like)
    except MissingLayers as error:
        return Proposal(problem=str(error), usable_setting=error.usable_setting)
    with _TORCH_IN_USE:
        timing = timing or measure_timing(plan, progress)
    offer = Offer(recipe, plan, timing, describe_plan(plan, timing))
    return Proposal(offer, _new_run(cohort.folder.resolve().name, recipe.name))


def train_offer(offer: Offer, folder: Path, progress: Progress) -> Trained:
    from medtl_gui.experiments.planning import plan_experiment
    from medtl_gui.experiments.run_folder import RunFolder

    plan, recipe = offer.plan, RunFolder(folder).continued(offer.asked)
    if recipe is not offer.asked:
        plan = plan_experiment(plan.cohort, recipe, progress, scheduler=plan.reach.scheduler, like=plan)
    return _train(plan, offer.timing, folder, progress)


def continue_run(run: "UnfinishedRun", progress: Progress) -> Trained:
    progress.step("Getting ready")
    preload_torch()
    from medtl_gui.experiments.resuming import plan_again
    from medtl_gui.experiments.timing import measure_timing

    plan = plan_again(run, progress)
    with _TORCH_IN_USE:
        timing = measure_timing(plan, progress)
    return _train(plan, timing, run.folder, progress)


def _train(plan: "Plan", timing: "Timing", folder: Path, progress: Progress) -> Trained:
    from medtl_gui.experiments.result_format import MODEL
    from medtl_gui.experiments.training import add_to_library, train

    with _TORCH_IN_USE:
        train(plan, timing, folder, progress)
    try:
        return Trained(folder, add_to_library(folder))
    except (MedTLError, OSError):  # the run is whole without it, and Read can use its own model
        return Trained(folder, folder / MODEL)


def practise(progress: Progress) -> Trained:
    progress.step("Getting ready")
    from medtl_gui.cohorts.audit import audit_cohort
    from medtl_gui.cohorts.reading import read_cohort
    from medtl_gui.experiments.practice import RECIPE_CHANGES, make_practice_set
    from medtl_gui.experiments.recipe_files import load_recipe

    data, recipe = user_path("practice-data", "synthetic"), load_recipe("standard", RECIPE_CHANGES)
    make_practice_set(data, progress)
    cohort = audit_cohort(read_cohort(data, recipe, progress), progress)
    progress.note(f"{cohort.summary}, all drawn by MedTL. No real patient is in them.")
    proposal = propose(cohort, recipe, progress)
    offer = proposal.offer
    assert offer and proposal.folder
    trained = train_offer(offer, proposal.folder, progress)
    unseen = (cohort.samples[row] for row in offer.plan.final_jobs[0].split.test)
    return Trained(trained.folder, trained.model, next(s.path for s in unseen if "lesion" in s.label))


def evaluate_model(model: Path, cohort: AuditedCohort, options: "CohortOptions", progress: Progress) -> Path:
    progress.step("Loading the model")
    preload_torch()
    from medtl_gui.experiments.outside_test import evaluate
    from medtl_gui.models.model_file import load_model

    folder = _new_run(model_name(model), "on", cohort.folder.resolve().name)
    evaluate(load_model(model), cohort, options, folder, progress)
    return folder


def _new_run(*words: str) -> Path:
    name = "".join(letter if letter.isalnum() else "-" for letter in "-".join(words))
    return unused_path(user_path("runs"), name[:60])
