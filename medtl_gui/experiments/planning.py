"""Settles and checks everything before the first step of training, so that nothing fails hours in."""

import os
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.cohort import AuditedCohort
from medtl_gui.cohorts.fingerprints import already_seen
from medtl_gui.cohorts.splits import Split, SplitPlan, plan_splits
from medtl_gui.experiments.effort import suited_recipe
from medtl_gui.experiments.practice import is_practice
from medtl_gui.experiments.recipe import Recipe
from medtl_gui.experiments.spreading.connecting import connect
from medtl_gui.learning.backbones import check_transfer, network_outline
from medtl_gui.learning.classifiers import PAPER_CLASSIFIERS, check_size
from medtl_gui.learning.compute import Compute, Precision, available_devices, choose_compute
from medtl_gui.learning.download import fetch_weights
from medtl_gui.learning.weights import Weights, read_weights
from medtl_gui.models.answer import UNFAMILIAR
from medtl_gui.models.class_names import likely_positive
from medtl_gui.models.model_file import load_model
from medtl_gui.models.names import SUFFIX


@dataclass(frozen=True)
class Reach:
    """Where the evaluation's networks are trained, if not one after the other in this process."""

    device: str  # as asked for: a cluster's worker settles both for itself
    precision: Precision | Literal["auto"]
    devices: tuple[str, ...] = ()  # of this computer, each with a process of its own
    scheduler: str = ""
    workers: int = 1

    def spreads(self, jobs: int) -> bool:
        return jobs > 0 if self.scheduler else min(jobs, len(self.devices)) > 1


@dataclass(frozen=True)
class Job:
    """One network to train."""

    purpose: Literal["setting", "final", "unaugmented", "all"]  # the last is the final fit
    run: int
    split: Split
    seed: int
    setting: str = ""  # empty: the one chosen on validation

    @property
    def key(self) -> str:
        return "-".join(filter(None, (self.purpose, self.setting, str(self.run))))


@dataclass(frozen=True)
class Plan:
    cohort: AuditedCohort
    recipe: Recipe  # with nothing left to resolve
    compute: Compute
    weights: Weights
    inherited: np.ndarray  # fingerprints of the images that the starting weights were fine-tuned on
    groups: np.ndarray
    jobs: list[Job]
    notes: list[str]
    reach: Reach

    @property
    def evaluation_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.purpose != "all"]

    @property
    def final_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.purpose == "final"]

    @property
    def synthetic(self) -> bool:
        return is_practice(self.cohort)

    def labels(self) -> np.ndarray:
        numbers = {name: number for number, name in enumerate(self.cohort.classes)}
        return np.array([numbers[sample.label] for sample in self.cohort.samples], np.int64)


def classifier_names(recipe: Recipe) -> list[str]:
    return list(
        dict.fromkeys([*(PAPER_CLASSIFIERS if recipe.compare_classifiers else ()), recipe.classifier])
    )


def plan_experiment(
    cohort: AuditedCohort,
    recipe: Recipe,
    progress: Progress,
    *,
    scheduler: str = "",
    like: Plan | None = None,
) -> Plan:
    """`scheduler` must come from the user's own hand. The recipe's may be a stranger's, and is never used.

    `like` is a plan for the same cohort, whose weights need not be read again.
    """
    progress.step("Planning")
    comparing = len(recipe.setting) > 1
    splits = plan_splits(
        cohort,
        protocol=recipe.protocol,
        by=recipe.split,
        runs=recipe.runs * (2 if comparing else 1),
        folds=recipe.folds,
        test_share=recipe.test_share,
        validation_share=recipe.validation_share,
        seed=recipe.seed,
    )
    if UNFAMILIAR in cohort.classes:
        raise MedTLError(f'A class cannot be called "{UNFAMILIAR}": that is the answer for a declined image.')
    compute = choose_compute(recipe.device, recipe.precision)
    notes = list(splits.notes)
    if recipe.scheduler and not scheduler:
        progress.note(
            "The recipe names a cluster, which a file cannot choose. No image leaves this computer."
        )
    reach = _reach(recipe, compute, scheduler)
    recipe = _resolved(recipe, cohort, compute, len(splits.splits[0].train))
    if recipe.classifier != "softmax":
        check_size(classifier_names(recipe), max(len(split.train) for split in splits.splits))
    outline = network_outline(recipe.backbone, len(cohort.classes))
    if unknown := recipe.rate_factors.keys() - outline.layers().keys():
        raise MedTLError(
            f"{recipe.backbone} has no layer {min(unknown)}. It has {', '.join(outline.layers())}."
        )
    if like and (like.recipe.backbone, like.recipe.weights) == (recipe.backbone, recipe.weights):
        weights, inherited = like.weights, like.inherited
    else:
        weights, inherited = _starting_weights(recipe, cohort, progress)
    check_transfer(outline, recipe.backbone, recipe.setting, weights)
    if len(inherited):
        _refuse_seen_patients(cohort, splits, inherited, weights.path)
        notes.append(
            "The starting weights were a MedTL model fine-tuned on other images, not ImageNet’s own."
        )
    jobs = _jobs(recipe, splits)
    return Plan(cohort, recipe, compute, weights, inherited, splits.groups, jobs, notes, reach)


def _resolved(recipe: Recipe, cohort: AuditedCohort, compute: Compute, training_images: int) -> Recipe:
    recipe = suited_recipe(recipe, compute, training_images, cohort.colour)
    settled: dict[str, object] = {"device": compute.device, "precision": compute.precision, "scheduler": ""}
    settled["positive_class"] = _positive_class(recipe.positive_class, cohort.classes)
    settled["compare_augmentation"] = (
        recipe.compare_augmentation and recipe.augmentation != "none" and recipe.epochs > 0
    )
    for key in ("weights", "labels"):
        path = Path(os.path.expanduser(getattr(recipe, key)))  # noqa: PTH111 (Path's raises for an unknown user)
        if path.is_file():
            settled[key] = str(path.resolve())
    return recipe.model_copy(update=settled)


def _reach(recipe: Recipe, compute: Compute, scheduler: str) -> Reach:
    here = Reach(recipe.device, recipe.precision)
    if scheduler:
        with closing(connect(scheduler)) as cluster:
            return replace(here, scheduler=scheduler, workers=cluster.count())
    names = available_devices()
    # Cards of another kind would give other results.
    alike = tuple(device for device, name in names.items() if name == names[compute.device])
    return replace(here, devices=alike, workers=len(alike)) if recipe.device == "auto" else here


def _positive_class(asked: str, classes: list[str]) -> str:
    if not asked:
        return likely_positive(classes) if len(classes) == 2 else ""
    if len(classes) != 2:
        raise MedTLError(f"A positive class applies to two classes, and this cohort has {len(classes)}.")
    for name in classes:
        if name.casefold() == asked.casefold():
            return name
    raise MedTLError(f'The positive class "{asked}" is neither {classes[0]} nor {classes[1]}.')


def _starting_weights(
    recipe: Recipe, cohort: AuditedCohort, progress: Progress
) -> tuple[Weights, np.ndarray]:
    path = Path(recipe.weights) if recipe.weights else fetch_weights(recipe.backbone, progress)
    progress.step("Reading the weights")
    if path.suffix.lower() != SUFFIX:
        return read_weights(path), cohort.fingerprints[:0]
    donor = load_model(path)
    return Weights(path, donor.network.state_dict()), donor.seen


def _refuse_seen_patients(cohort: AuditedCohort, splits: SplitPlan, known: np.ndarray, source: Path) -> None:
    seen = np.isin(splits.groups, splits.groups[already_seen(cohort.fingerprints, known)])
    if any(seen[split.test].any() for split in splits.splits):
        raise MedTLError(
            f"{source} was trained on patients who are in this run's test part, so the results would be "
            "too good. Start from pretrained weights, or from a model trained on other patients."
        )


def _jobs(recipe: Recipe, plan: SplitPlan) -> list[Job]:
    seeds = np.random.default_rng(recipe.seed).integers(2**31, size=len(plan.splits)).tolist()
    count = len(plan.splits) // (2 if len(recipe.setting) > 1 else 1)
    finals = [Job("final", n + 1, plan.splits[n], seeds[n]) for n in range(count)]
    # Settings meet on the same splits and seeds; the final runs then get fresh ones.
    trials = [
        Job("setting", n + 1 - count, plan.splits[n], seeds[n], setting)
        for setting in recipe.setting
        for n in range(count, len(plan.splits))
    ]
    unaugmented = [replace(job, purpose="unaugmented") for job in finals if recipe.compare_augmentation]
    rows = np.arange(len(plan.groups))
    final_fit = [Job("all", 1, Split(rows, rows[:0], rows[:0]), seeds[0])] if recipe.final_fit else []
    return trials + finals + unaugmented + final_fit
