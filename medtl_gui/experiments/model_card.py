"""What a run writes on its model's card. The card travels, so nothing on it may identify anyone."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from medtl_gui.base.wording import counted, listed
from medtl_gui.evaluation.intervals import Estimate
from medtl_gui.experiments.recipe import Recipe
from medtl_gui.experiments.result_data import Results
from medtl_gui.models.card import Card, Figure
from medtl_gui.models.model import Model

CARD_KEYS = ("question", "applies_to", "credit", "weaknesses", "chosen_slices_only")
SIBLING_FIGURES = (
    "The final model was trained again on all images, so none was left to test it on. These figures come "
    "from sibling models, made by the same recipe without the test images."
)
_MOST_NAMED_CLASSES = 6
_MOST_OWN_WEAKNESSES = 50
_FEW = 10  # patients in a class
_FEW_TESTED = 5
_WEAK = 0.8  # sensitivity
_POORLY_CALIBRATED = 0.05


def question_of(recipe: Recipe, classes: list[str]) -> str:
    if recipe.question:
        return recipe.question
    if len(classes) > _MOST_NAMED_CLASSES:
        return f"Which of the model’s {len(classes):,} classes does this image look most like?"
    return f"Does this image look most like {', '.join(classes[:-1])} or {classes[-1]}?"


def with_full_card(model: Model, recipe: Recipe, results: Results, *, on_all: bool = False) -> Model:
    """`model` is the run's chosen one or, with `on_all`, the one that was then trained on every image."""
    images = results.images
    learned = np.arange(len(images.labels)) if on_all else results.chosen.only("train").samples
    own = [line.strip() for line in recipe.weaknesses.splitlines() if line.strip()]
    written: dict[str, Any] = {
        "question": question_of(recipe, results.classes),
        "synthetic": results.synthetic,
        "applies_to": recipe.applies_to,
        "credit": recipe.credit,
        "chosen_slices_only": recipe.chosen_slices_only,
        "weaknesses": [*own[:_MOST_OWN_WEAKNESSES], *_of_design(results), *_of_classes(results, learned)],
        "figures": list(_figures(results)),
        "measured_on": _measured_on(results, learned, on_all),
        "training_counts": np.bincount(images.labels[learned], minlength=len(results.classes)).tolist(),
        "recipe": model.card.recipe | recipe.model_dump(include=set(CARD_KEYS)) | {"final_fit": on_all},
    }
    return replace(model, card=Card.model_validate(model.card.model_dump() | written))


def _figures(results: Results) -> Iterator[Figure]:
    overall = results.scores.overall
    named = {
        "Balanced accuracy": overall["balanced_accuracy"],
        "Accuracy": overall["accuracy"],
        "Area under the ROC curve": overall["auc"],
        "Calibration error": Estimate(results.calibration_error),
    }
    for name, measures in zip(results.classes, results.scores.per_class, strict=True):
        if results.positive_class in (None, name):
            named[f"Sensitivity for {name}"] = measures["sensitivity"]
            named[f"Specificity for {name}"] = measures["specificity"]
    for name, estimate in named.items():
        if not math.isnan(estimate.value):
            low, high = (None, None) if math.isnan(estimate.low) else (estimate.low, estimate.high)
            yield Figure(name=name, value=estimate.value, low=low, high=high)


def _measured_on(results: Results, learned: np.ndarray, on_all: bool) -> str:
    def size(samples: np.ndarray) -> str:
        patients = results.images.patients_among(samples)
        whose = counted(patients, "patient") if patients else "unknown patients"
        return f"{counted(len(samples), 'image')} of {whose}"

    design = f"split by {results.unit}"
    if results.pooled:
        design += f", pooled over the models of {len(results.runs)} folds"
    elif len(results.runs) > 1:
        design += f", as the mean of {len(results.runs)} runs"
    text = f"Tested on {size(results.test.samples)}, {design}. This model learned from {size(learned)}."
    return f"{text} {SIBLING_FIGURES}" if on_all else text


def _of_design(results: Results) -> Iterator[str]:
    if results.split_by_image:
        yield "The test was split by image, not by patient, so its figures are optimistic."
    elif (results.images.patient_numbers < 0).any():
        yield "Patients were not all known, so some may have been in both training and test."
    if clues := dict.fromkeys(_shortcuts(results)):
        yield (
            f"In its data, {listed(clues)} could tell the class without the anatomy. It may have learned "
            "that shortcut, and may then fail on images from elsewhere."
        )
    if results.calibration_error > _POORLY_CALIBRATED:
        yield f"Its probabilities were off by {100 * results.calibration_error:.0f} points on average."


def _shortcuts(results: Results) -> Iterator[str]:
    """A sheet's column is named only if the run keeps it, as one that identifies nobody."""
    for finding in results.findings:
        if finding.kind == "shortcut":
            clue = finding.message.rpartition(" alone predicts")[0]
            column = clue.partition('"')[2][:-1]
            private = column and column not in results.images.columns
            yield "a column of the label sheet" if private else clue[:1].lower() + clue[1:]


def _of_classes(results: Results, learned: np.ndarray) -> Iterator[str]:
    images, answers, unit = results.images, results.test.answers, results.unit
    weak, few, dominated, thin = [], [], [], []
    for number, name in enumerate(results.classes):
        if (found := results.scores.per_class[number]["sensitivity"].value) < _WEAK:
            weak.append(f"{found:.0%} of the {name} images")
        sizes = np.unique(images.groups[learned[images.labels[learned] == number]], return_counts=True)[1]
        if len(sizes) < _FEW:
            few.append(f"{name} ({len(sizes)})")
        elif 3 * sizes.max() > sizes.sum():
            dominated.append(name)
        if (tested := answers.patients_among(answers.truth == number)) < _FEW_TESTED:
            thin.append(f"{name} ({tested})")
    if weak:
        yield f"In the test it found only {listed(weak)}."
    if few:
        yield f"It learned from few {unit}s with {listed(few)}."
    if dominated:
        yield f"One {unit} gave over a third of its images of {listed(dominated)}."
    if thin:
        yield f"It was tested on few {unit}s with {listed(thin)}, so those figures are rough."
