"""Tests a saved model on a cohort from elsewhere."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.progress import Progress
from medtl_gui.base.threads import cancelling
from medtl_gui.base.wording import counted, listed
from medtl_gui.cohorts.audit import without_seen
from medtl_gui.cohorts.cohort import AuditedCohort
from medtl_gui.cohorts.options import CohortOptions
from medtl_gui.experiments.outcome import Outcome, Predictions
from medtl_gui.experiments.pictures import load_pictures
from medtl_gui.experiments.practice import is_practice
from medtl_gui.experiments.recipe import Recipe
from medtl_gui.experiments.result_list import remember_run
from medtl_gui.experiments.results import save_results
from medtl_gui.experiments.run_folder import RunFolder
from medtl_gui.learning.compute import available_devices
from medtl_gui.models.answer import Answer
from medtl_gui.models.engine import MANY, Engine
from medtl_gui.models.model import Model

_HELD = 512  # pictures in memory at once


def evaluate(
    model: Model, cohort: AuditedCohort, options: CohortOptions, folder: Path, progress: Progress
) -> None:
    RunFolder(folder).check_free()
    started, classes = time.monotonic(), list(model.classes)
    cohort = without_seen(_in_model_classes(cohort, model), model.seen)
    answers = _answers(model, cohort, progress)
    notes = []
    if cohort.volumes and options.slices != (trained_on := trained_slices(model)):
        notes.append(f"The model was trained on slices “{trained_on}” and tested on “{options.slices}”.")
    if declined := sum(answer.unfamiliar for answer in answers):
        notes.append(
            f"The model would decline {declined:,} of these {counted(len(answers), 'image')} as outside its "
            "experience. They are scored by the class that it would otherwise have given."
        )
    predictions = Predictions(
        run=1,
        samples=np.arange(len(answers)),
        parts=np.full(len(answers), "test"),
        probabilities=np.array([answer.probabilities for answer in answers]),
        predicted=np.array([answer.predicted for answer in answers]),
    )
    positive = model.decision.positive
    outcome = Outcome(
        kind="evaluation",
        recipe=_recipe_of(model).model_copy(update={"slices": options.slices}),
        cohort=cohort,
        classes=classes,
        groups=cohort.groups,
        runs=[predictions],
        chosen_run=1,
        device=available_devices()["cpu"],
        seconds=time.monotonic() - started,
        positive_class=None if positive is None else classes[positive],
        threshold=None if positive is None else model.decision.threshold,
        notes=notes,
        synthetic=model.synthetic or is_practice(cohort),
    )
    save_results(folder, outcome, progress)
    remember_run(folder)


def trained_slices(model: Model) -> str:
    return _recipe_of(model).slices


def _recipe_of(model: Model) -> Recipe:
    """A later release's model may have keys that this one lacks."""
    return Recipe.checked({key: v for key, v in model.card.recipe.items() if key in Recipe.model_fields})


def _in_model_classes(cohort: AuditedCohort, model: Model) -> AuditedCohort:
    spellings = {name.casefold(): name for name in model.classes}
    if not cohort.samples:
        raise MedTLError(f"{cohort.folder} has no usable images.")
    if unknown := [name for name in cohort.classes if name.casefold() not in spellings]:
        raise MedTLError(
            f"{cohort.folder} has images labelled {listed(unknown)}, but the model knows only "
            f"{listed(model.classes)}. Rename those labels, or leave those images out."
        )
    samples = tuple(replace(sample, label=spellings[sample.label.casefold()]) for sample in cohort.samples)
    return replace(cohort, samples=samples)


def _answers(model: Model, cohort: AuditedCohort, progress: Progress) -> list[Answer]:
    answers: list[Answer] = []
    engine = Engine(model, many=len(cohort.samples) >= MANY)
    with reusing_freed_memory():
        for start in range(0, len(cohort.samples), _HELD):
            samples = cohort.samples[start : start + _HELD]
            pictures = load_pictures(samples, model.preparation, cancelling(progress))
            for first in range(0, len(pictures), engine.batch):
                progress.step("Testing the model", len(answers), len(cohort.samples))
                answers += engine.answer(list(pictures[first : first + engine.batch]))
    return answers
